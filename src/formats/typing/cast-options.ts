import type { Value } from "../../values/value.js";
import type { TimeUnit } from "./logical-types.js";
import type { Misfit, Spelling } from "./spelling.js";

/** Gives a value that is not null a declared type. It never changes its argument. */
export type Cast = (value: Value) => Value | Misfit;

/** How one column's values are written. */
export interface CastOptions extends Spelling {
  /** True if they are Kafka Connect's JSON without a schema: dates are days, and timestamps are counts. */
  readonly connect: boolean;
  readonly base64Decimals: boolean;
  readonly timestampUnit: TimeUnit | undefined;
  readonly dateNumbers: "unix" | "spreadsheet" | undefined;
}
