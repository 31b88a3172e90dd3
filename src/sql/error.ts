import { CupelError } from "../errors.js";
import { MAX_SQL_RESULT_SIZE } from "../limits.js";

const EXCERPT_CHARACTERS = 60;

/** An expression is wrong, or fails on a row. */
export class SqlError extends CupelError {
  override readonly name: string = "SqlError";

  constructor(
    /** Spark's name for the condition, such as `DIVIDE_BY_ZERO`. */
    readonly errorClass: string,
    readonly reason: string,
    /** `offset` counts from 0. */
    readonly place?: { readonly text: string; readonly offset: number },
  ) {
    super(`[${errorClass}] ${reason}${place === undefined ? "" : describePlace(place.text, place.offset)}`);
  }
}

function describePlace(text: string, offset: number): string {
  const start = Math.max(0, offset - EXCERPT_CHARACTERS);
  const end = offset + EXCERPT_CHARACTERS;
  const excerpt = `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
  return ` At position ${offset + 1} of: ${excerpt.replace(/\p{Cc}/gu, " ")}`;
}

/** Gives an error its place, unless an inner part of the expression already did. */
export function locate(error: unknown, text: string, offset: number): unknown {
  if (error instanceof SqlError) {
    return error.place === undefined ? new SqlError(error.errorClass, error.reason, { text, offset }) : error;
  }
  // The limits of Cupel's values, and the engine's own limits on strings, integers and dates.
  if (error instanceof CupelError || error instanceof RangeError) {
    return new SqlError("LIMIT_EXCEEDED", error.message, { text, offset });
  }
  return error;
}

/** Null where `compute` fails on its data. */
export function orNull<Result>(compute: () => Result): Result | null {
  try {
    return compute();
  } catch (error) {
    if (error instanceof CupelError || error instanceof RangeError) {
      return null;
    }
    throw error;
  }
}

/** A piece of data, short and without control characters, for a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > EXCERPT_CHARACTERS ? `${text.slice(0, EXCERPT_CHARACTERS)}…` : text);
}

export function invalidArgument(reason: string): SqlError {
  return new SqlError("INVALID_PARAMETER_VALUE", reason);
}

export function mismatch(reason: string): SqlError {
  return new SqlError("DATATYPE_MISMATCH", reason);
}

export function checkSize(size: number): void {
  if (size > MAX_SQL_RESULT_SIZE) {
    throw new SqlError("LIMIT_EXCEEDED", `The result would have over ${MAX_SQL_RESULT_SIZE} characters or elements.`);
  }
}
