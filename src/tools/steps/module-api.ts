import type { Row } from "../../values/value.js";
import type { Period } from "./period.js";

/** What the function of a module step is given. */
export interface StepContext {
  /** Undefined if the run has none. */
  readonly period: Period | undefined;
  /** All the rows of a query. The period's parameters are bound, and so are these. */
  query(sql: string, parameters?: Readonly<Record<string, unknown>>): Promise<Row[]>;
  /** The same, a row at a time. */
  stream(sql: string, parameters?: Readonly<Record<string, unknown>>): AsyncIterable<Row>;
}

/** A query, or rows. A step with neither `table` nor `temp_view` need not return anything. */
export type StepOutput = string | Iterable<object> | AsyncIterable<object> | undefined;

/** The default export of a module step. */
export type StepFunction = (context: StepContext) => StepOutput | Promise<StepOutput>;
