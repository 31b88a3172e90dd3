import type { Schema } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { RowFacts } from "./facts.js";
import type { ColumnSet, SystemColumn } from "./model.js";
import type { Layer } from "./roles.js";

/** What the system columns need to know of their flow and table. */
export interface LayoutContext {
  readonly sources: readonly { readonly name: string }[];
  readonly strategy?: string | undefined;
  /** Gives renamed columns the names that an expression calls them by. */
  asCalledIn?(names: readonly string[]): { row(row: Row): Row; schema(schema: Schema): Schema };
  /** Picks the content from a row's column names. */
  contentColumns(names: string[]): string[];
  /** Picks the tracked columns from a row's column names. By default all content. */
  trackedColumns?(names: string[]): string[];
}

export interface Table {
  readonly columnSet: ColumnSet;
  readonly layer: Layer;
  readonly columns: readonly SystemColumn[];
  readonly context: LayoutContext;
}

/** Gives one system column's value as JSON. */
export type Cell = (facts: RowFacts) => string;

/**
 * A `repeating` cell has few values, or long stretches of rows share one. A `text` cell gives what goes between quotes,
 * and never needs an escape.
 */
export type CompiledCell =
  | { readonly kind: "constant"; readonly json: string }
  | { readonly kind: "repeating" | "text" | "json"; readonly cell: Cell };
