import { CupelError, messageOf, UsageError } from "../../errors.js";
import { MAX_NESTING_DEPTH, MAX_NUMBER_DIGITS, MAX_SQL_RESULT_SIZE } from "../../limits.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { integerValue, isRow, type Row, setColumn, type Value } from "../../values/value.js";

/** The default export of a user's TypeScript or JavaScript module. */
export async function importDefault(file: string, kind: "transform" | "step"): Promise<unknown> {
  const { createJiti } = await import("jiti");
  try {
    return await createJiti(import.meta.url, { fsCache: false }).import(file, { default: true });
  } catch (error) {
    throw new UsageError(`Cannot load the ${kind} ${file}: ${messageOf(error).split("\nRequire stack")[0]}`);
  }
}

/** A deep copy of what a user's code made, in Cupel's values. Throws if a part has no such form. */
export function toValue(input: unknown): Value {
  let remaining = MAX_SQL_RESULT_SIZE;
  const copy = (part: unknown, path: string, depth: number): Value => {
    if (depth > MAX_NESTING_DEPTH || --remaining < 0) {
      throw new CupelError(`The row is circular, too large, or nests more than ${MAX_NESTING_DEPTH} deep.`);
    }
    if (Array.isArray(part)) {
      return Array.from(part, (item) => copy(item, path, depth + 1));
    }
    if (!isRow(part)) {
      return toScalar(part, path);
    }
    const row: Row = {};
    for (const [name, item] of Object.entries(part)) {
      setColumn(row, name, copy(item, path === "" ? name : path, depth + 1));
    }
    return row;
  };
  return copy(input, "", 0);
}

function toScalar(input: unknown, columnName: string): Value {
  if (input === null || input === undefined) {
    return null;
  }
  if (typeof input === "string" || typeof input === "number" || typeof input === "boolean") {
    return input;
  }
  if (typeof input === "bigint" && String(input).length <= MAX_NUMBER_DIGITS) {
    return integerValue(input);
  }
  if (input instanceof Uint8Array) {
    return Buffer.from(input);
  }
  if (input instanceof Date && !Number.isNaN(input.getTime())) {
    return new Instant(input.getTime());
  }
  const exact = toExact(input as object);
  if (exact === undefined) {
    throw new CupelError(
      `The column ${JSON.stringify(columnName)} holds an invalid or unsupported ${input.constructor?.name}. ` +
        "Use text, a number, a boolean, a Date, bytes, an array or a plain object.",
    );
  }
  return exact;
}

/** Goes by the members, since the module may have loaded its own copy of Cupel's classes. */
function toExact(
  input: Partial<Record<keyof Decimal | keyof Instant | keyof CalendarDate, unknown>>,
): Value | undefined {
  const isWhole = (part: unknown): part is number => typeof part === "number" && Math.trunc(part) === part;
  const { unscaled, scale, epochMillis, nanosOfMilli, epochDays } = input;
  if (typeof unscaled === "bigint" && isWhole(scale)) {
    return new Decimal(unscaled, scale);
  }
  if (isWhole(epochMillis) && isWhole(nanosOfMilli) && nanosOfMilli >= 0 && nanosOfMilli < 1_000_000) {
    return new Instant(epochMillis, nanosOfMilli);
  }
  return isWhole(epochDays) ? new CalendarDate(epochDays) : undefined;
}
