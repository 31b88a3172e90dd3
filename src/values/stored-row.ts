import { toCanonical } from "./canonical.js";
import { xxh64 } from "./hash.js";
import { parseJson } from "./json-reader.js";
import { toJsonMembers } from "./json-writer.js";
import { reviveRow } from "./revive.js";
import { type Schema, UNKNOWN_SCHEMA } from "./schema.js";
import type { Row } from "./value.js";

/** A row that is serialised once. State, bronze and silver all reuse its text, and it is parsed only on demand. */
export class StoredRow {
  constructor(
    /** JSON without the braces. */
    readonly members: string,
    readonly schema: Schema,
    private parsed?: Row,
  ) {}

  static of(row: Row, schema: Schema): StoredRow {
    return new StoredRow(toJsonMembers(row), schema, row);
  }

  /** Shared between callers: copy before changing. */
  values(): Row {
    this.parsed ??= reviveRow(parseJson(`{${this.members}}`) as Row, this.schema.fields);
    return this.parsed;
  }

  digest(): string {
    return digestOf(this.values());
  }
}

/** A hash of all columns, whatever the flow counts as content. */
export function digestOf(row: Row): string {
  return xxh64(toCanonical(row));
}

export const EMPTY_ROW: StoredRow = new StoredRow("", UNKNOWN_SCHEMA);
