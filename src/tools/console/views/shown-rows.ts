import { decodeOrigin } from "../../../engine/state/origin-codec.js";
import { type Cell, cellText, NULL_CELL, splitCells } from "../../../engine/tables/cells.js";
import { DELETED_FLAG, DUPLICATE_FLAG, FATAL_FLAG, RAW_FLAG } from "../../../flow/headers.js";
import { millisToText } from "../../../flow/records/times.js";
import type { Flow, Topology } from "../../../flow/topology/plan.js";
import type { Origin } from "../../../history/entry.js";
import { MAX_CONSOLE_CELL_CHARACTERS } from "../../../limits.js";
import { toCanonical } from "../../../values/canonical.js";
import { parseJson } from "../../../values/json-reader.js";
import type { BronzeRecord, Field, Key, Shown } from "../api.js";
import type { IndexedRow } from "../index/rows.js";
import type { Cells, RowReader } from "../row-reader.js";
import { describeOrigin } from "./origins.js";

/** Gives the rows of a flow's bronze or quarantine as the page shows them. */
export class RecordShower {
  constructor(
    private readonly reader: RowReader,
    private readonly flow: Flow,
    private readonly topology: Topology,
  ) {}

  recordOf(row: IndexedRow, previous?: IndexedRow, marks: readonly string[] = []): BronzeRecord {
    const origin = decodeOrigin(row.origin);
    const isDelete = row.flags.includes(DELETED_FLAG);
    // A delete's columns, other than its key, say nothing of what changed.
    const isComparable = previous !== undefined && !isDelete && !previous.flags.includes(DELETED_FLAG);
    return {
      operation: row.flags.includes(RAW_FLAG) ? "unreadable" : operationOf(origin, isDelete),
      receivedAt: millisToText(origin.receivedAtMs),
      origin: describeOrigin(origin, this.flow, this.topology),
      marks: [
        ...(row.flags.includes(FATAL_FLAG) ? ["fatal"] : []),
        ...(marks.length === 0 && row.flags.includes(DUPLICATE_FLAG) ? ["duplicate"] : marks),
      ],
      reasons: this.reader.reasonsOf(row),
      fields: fieldsOf(this.cellsOf(row), isComparable ? this.cellsOf(previous) : undefined),
    };
  }

  private cellsOf(row: IndexedRow): Cells {
    return this.reader.businessCells(splitCells(row.value));
  }
}

/** The columns of both rows. An absent column is null, and 1.0 equals 1. */
export function fieldsOf(cells: Cells, previous?: Cells): Field[] {
  return [...new Set([...cells.keys(), ...(previous?.keys() ?? [])])].map((name) => {
    const cell = cells.get(name) ?? NULL_CELL;
    const before = previous === undefined ? cell : (previous.get(name) ?? NULL_CELL);
    const isSame = before === cell || toCanonical(parseJson(before)) === toCanonical(parseJson(cell));
    return { name, value: shown(cell), ...(isSame ? {} : { before: shown(before) }) };
  });
}

export function describeKey(json: string): Key {
  const cells = [...splitCells(json).values()];
  // A part with a comma keeps its quotes, or it would read as two.
  const parts = cells.map((cell) => (cells.length > 1 && cell.includes(",") ? cell : cellText(cell)));
  return { json, label: parts.join(", ") };
}

function operationOf({ operation, inserts, load }: Origin, isDelete: boolean): string {
  if (operation === "absence") {
    return load === undefined ? "missing from snapshot" : "missing from extract";
  }
  if (operation === "truncate") {
    return operation;
  }
  if (isDelete || operation === "delete") {
    return "delete";
  }
  return inserts ? "insert" : "upsert";
}

function shown(cell: Cell): Shown {
  const text = cellText(cell);
  const omitted = text.length - MAX_CONSOLE_CELL_CHARACTERS;
  const kind = kindOf(cell);
  return omitted > 0 && kind !== "number"
    ? { text: text.slice(0, MAX_CONSOLE_CELL_CHARACTERS), kind, omitted }
    : { text, kind };
}

function kindOf(cell: Cell): Shown["kind"] {
  if (cell === NULL_CELL) {
    return "null";
  }
  if (cell.startsWith('"')) {
    return "text";
  }
  return /^[-\d]/.test(cell) ? "number" : "other";
}
