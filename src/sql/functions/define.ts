import type { CalendarDate } from "../../values/calendar-date.js";
import type { Instant } from "../../values/instant.js";
import type { Value } from "../../values/value.js";
import { mismatch } from "../error.js";
import { coerce, combine, NULL, nullOnFailure, type Term } from "../term.js";
import type { Integer } from "../values/numbers.js";
import type { SqlType } from "../values/types.js";

export interface SqlFunction {
  readonly fewestInputs: number;
  readonly mostInputs: number;
  readonly takesLambda?: boolean;
  readonly build: (inputs: readonly Term[]) => Term;
}

/** By name. Several names for one function are separated by commas. */
export type Family = Readonly<Record<string, SqlFunction>>;

interface Natives {
  string: string;
  int: number;
  bigint: Integer;
  double: number;
  boolean: boolean;
  date: CalendarDate;
  timestamp: Instant;
  binary: Uint8Array;
}

/** A function of fixed types that gives null if any argument is null. Arguments past `fewestInputs` are optional. */
export function scalar<const Kinds extends readonly (keyof Natives)[]>(
  kinds: Kinds,
  type: SqlType,
  apply: (...values: { -readonly [Index in keyof Kinds]: Natives[Kinds[Index]] }) => Value,
  fewestInputs: number = kinds.length,
): SqlFunction {
  const build = (inputs: readonly Term[]): Term => {
    const coerced = inputs.map((input, index) => coerce(input, { kind: kinds[index] ?? "any" }));
    return combine(coerced, type, apply as (...values: unknown[]) => Value);
  };
  return { fewestInputs, mostInputs: kinds.length, build };
}

/** A function that looks at its arguments' types. */
export function generic(fewestInputs: number, mostInputs: number, build: (...inputs: Term[]) => Term): SqlFunction {
  return { fewestInputs, mostInputs, build: (inputs) => build(...inputs) };
}

export function variadic(fewestInputs: number, build: (inputs: readonly Term[]) => Term): SqlFunction {
  return { fewestInputs, mostInputs: Number.POSITIVE_INFINITY, build };
}

/** The try_ form of a function. */
export function attempting(definition: SqlFunction): SqlFunction {
  return { ...definition, build: (inputs) => nullOnFailure(inputs, (...guarded) => definition.build(guarded)) };
}

/** Reports a constant pattern or name that is wrong when the expression is compiled, not on each row. */
export function checking(position: number, check: (text: string) => unknown, definition: SqlFunction): SqlFunction {
  const build = (inputs: readonly Term[]): Term => {
    const text = inputs[position]?.constant;
    if (typeof text === "string") {
      check(text);
    }
    return definition.build(inputs);
  };
  return { ...definition, build };
}

export function constantText(input: Term, role: string): string {
  if (typeof input.constant !== "string") {
    throw mismatch(`${role} must be constant text.`);
  }
  return input.constant;
}

/** The first and second, the third and fourth, and so on. An odd one at the end is left out. */
export function pairsOf(inputs: readonly Term[]): [Term, Term][] {
  const count = Math.floor(inputs.length / 2);
  return Array.from({ length: count }, (_, index) => [inputs[2 * index] ?? NULL, inputs[2 * index + 1] ?? NULL]);
}
