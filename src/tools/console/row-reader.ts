import { decodeOrigin } from "../../engine/state/origin-codec.js";
import { type Cell, cellText, NULL_CELL, splitCells } from "../../engine/tables/cells.js";
import type { Table } from "../../engine/tables/resolve.js";
import { describeCoordinates } from "../../engine/task/raw-row.js";
import type { ColumnSet, Role } from "../../flow/columns/column-set.js";
import { tableColumns } from "../../flow/columns/layout.js";
import type { SystemColumn } from "../../flow/columns/model.js";
import { DELETED_FLAG, DUPLICATE_FLAG, FATAL_FLAG, RAW_FLAG } from "../../flow/headers.js";
import { millisToText } from "../../flow/records/times.js";
import type { Origin } from "../../history/entry.js";
import { MAX_CONSOLE_CELL_CHARACTERS } from "../../limits.js";
import { toCanonical } from "../../values/canonical.js";
import type { Finding } from "../../values/finding.js";
import { parseJson } from "../../values/json-reader.js";
import type { BronzeRecord, Field, Key, Reason, Shown } from "./api.js";
import type { IndexedRow } from "./index/rows.js";

export type Cells = ReadonlyMap<string, Cell>;

/** Takes a table's rows apart by role, so that no view depends on a preset's names. */
export class RowReader {
  private readonly system: ReadonlyMap<string, SystemColumn>;

  constructor(table: Table, catalog: ColumnSet) {
    const columns = tableColumns(catalog, table.kind, table.silver?.strategy);
    this.system = new Map(columns.map((column) => [column.name, column]));
  }

  nameOf(role: Role): string | undefined {
    return [...this.system.values()].find((column) => column.role === role)?.name;
  }

  cellOf(cells: Cells, role: Role): Cell | undefined {
    const name = this.nameOf(role);
    const cell = name === undefined ? undefined : cells.get(name);
    return cell === NULL_CELL ? undefined : cell;
  }

  businessCells(cells: Cells): Cells {
    return new Map([...cells].filter(([name]) => !this.system.has(name)));
  }

  systemCells(cells: Cells): Cells {
    return new Map([...cells].filter(([name]) => this.system.has(name)));
  }

  reasonsOf(row: IndexedRow): Reason[] {
    // A convention may keep the list as JSON text.
    const findings: Finding[] = JSON.parse(cellText(this.cellOf(splitCells(row.value), "dq_messages") ?? "[]"));
    return findings.map(({ error_code, error_message, error_severity }) => ({
      code: error_code,
      message: error_message,
      severity: error_severity,
    }));
  }

  /** For a row of bronze or quarantine. */
  recordOf(row: IndexedRow, previous: IndexedRow | undefined, marks: readonly string[] = []): BronzeRecord {
    const origin = decodeOrigin(row.origin);
    const cells = splitCells(row.value);
    const isDelete = row.flags.includes(DELETED_FLAG);
    // A delete's columns, other than its key, say nothing of what changed.
    const isComparable = previous !== undefined && !isDelete && !previous.flags.includes(DELETED_FLAG);
    return {
      operation: row.flags.includes(RAW_FLAG) ? "unreadable" : operationOf(origin, isDelete),
      receivedAt: millisToText(origin.receivedAtMs),
      origin: describeCoordinates(origin),
      marks: [
        ...(row.flags.includes(FATAL_FLAG) ? ["fatal"] : []),
        ...(marks.length === 0 && row.flags.includes(DUPLICATE_FLAG) ? ["duplicate"] : marks),
      ],
      reasons: this.reasonsOf(row),
      fields: fieldsOf(
        this.businessCells(cells),
        isComparable ? this.businessCells(splitCells(previous.value)) : undefined,
      ),
    };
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
  return { json, label: [...splitCells(json).values()].map(cellText).join(", ") };
}

function operationOf({ operation, inserts }: Origin, isDelete: boolean): string {
  if (operation === "absence" || operation === "truncate") {
    return operation === "absence" ? "missing from extract" : operation;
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
