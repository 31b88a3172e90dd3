import { MAX_ROW_BYTES } from "../limits.js";
import { toCanonical } from "./canonical.js";
import { xxh64 } from "./hash.js";
import { parseJson } from "./json-reader.js";
import { toJsonMembers } from "./json-writer.js";
import { reviveRow } from "./revive.js";
import { type Schema, UNKNOWN_SCHEMA } from "./schema.js";
import type { Row } from "./value.js";

const QUOTE = 0x22;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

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

  /** Counts without parsing, since most rows are only passed on. */
  countColumns(): number {
    const { members } = this;
    let count = 0;
    let depth = 0;
    let isInText = false;
    for (let at = 0; at < members.length; at++) {
      const code = members.charCodeAt(at);
      if (isInText) {
        isInText = code !== QUOTE;
        at += code === BACKSLASH ? 1 : 0;
      } else {
        isInText = code === QUOTE;
        depth += code === OPEN_BRACE ? 1 : code === CLOSE_BRACE ? -1 : 0;
        count += code === COLON && depth === 0 ? 1 : 0;
      }
    }
    return count;
  }

  isTooLarge(): boolean {
    return this.members.length > MAX_ROW_BYTES / 3 && Buffer.byteLength(this.members) > MAX_ROW_BYTES;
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
