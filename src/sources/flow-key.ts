import { toCanonical } from "../values/canonical.js";
import type { Schema } from "../values/schema.js";
import { column, type Row } from "../values/value.js";

/** The flow's key as a source sees it: before its `select`, which may rename or compute the key's columns. */
export interface FlowKey {
  /** The source's columns that the key is made from. */
  readonly inputs: readonly string[];
  /** The inputs under every name that `renames` gives them. */
  readonly allNames?: readonly string[];
  /** Text that is equal for typed rows of one key. Undefined if the row has no whole key. */
  of(row: Row, schema: Schema): string | undefined;
}

export function plainKey(columns: readonly string[]): FlowKey {
  return {
    inputs: columns,
    of(row) {
      const values = columns.map((name) => column(row, name));
      return values.includes(null) ? undefined : toCanonical(values);
    },
  };
}
