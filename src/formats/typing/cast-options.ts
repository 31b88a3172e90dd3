import type { Value } from "../../values/value.js";
import type { TimeUnit } from "./logical-types.js";
import type { Misfit, Spelling } from "./spelling.js";

/** Gives a value that is not null a declared type. It never changes its argument. */
export type Cast = (value: Value) => Value | Misfit;

/** How one column's values are written. */
export interface CastOptions extends Spelling {
  /** True if they are Kafka Connect's JSON without a schema: dates are days, and timestamps are counts. */
  readonly connect: boolean;
  /** True if they may be Debezium's infinities, or its other spellings of times. */
  readonly readsDebeziumValues: boolean;
  /** What text in a decimal column is. If nothing says, it is read as base64. */
  readonly decimals: "base64" | "string" | undefined;
  /** Told where a value can be read in two ways, with the rest of a sentence about the column. */
  readonly doubt: (problem: string) => void;
  readonly timestampUnit: TimeUnit | undefined;
  readonly dateNumbers: "unix" | "spreadsheet" | undefined;
}
