import { valueAt } from "../../formats/parquet/cell-values.js";
import { type CellRows, NULL_CELL } from "../../formats/parquet/cells.js";
import { compareValues } from "../../sql/values/compare.js";
import { Decimal } from "../../values/decimal.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { isNested } from "../../values/types.js";
import { blankRow, column, type Row, setColumn, type Value } from "../../values/value.js";
import { ID_COLUMN } from "../sink.js";
import type { Column } from "./columns.js";
import { storedValue, UnfitError } from "./stored-values.js";

/** Turns a sink's rows into those that a table with these columns stores, and back. */
export class StoredRows {
  private readonly blank: Row;

  constructor(private readonly columns: readonly Column[]) {
    this.blank = blankRow(columns.map(({ name }) => name));
  }

  /** Throws `UnfitError`. */
  store(id: string, row: Row): Row {
    const stored: Row = { ...this.blank };
    for (const field of this.columns) {
      try {
        setColumn(stored, field.name, field.source === ID_COLUMN ? id : toStored(column(row, field.source), field));
      } catch (error) {
        throw error instanceof UnfitError
          ? new UnfitError(`In ${JSON.stringify(field.source)}, ${error.message}.`)
          : error;
      }
    }
    return stored;
  }

  /** The row that a stored one stands for. */
  load(stored: Row): Row {
    const fields = this.columns.filter(({ source }) => source !== ID_COLUMN);
    return Object.fromEntries(fields.map((field) => [field.source, fromStored(column(stored, field.name), field)]));
  }
}

/** A row that another program has put in may have no id. */
export function idsOf(rows: readonly Row[], columns: readonly Column[]): string[] {
  const name = idNameIn(columns);
  return rows.map((stored) => (stored[name] as string | null) ?? "");
}

export function idNameIn(columns: readonly Column[]): string {
  return columns.find(({ source }) => source === ID_COLUMN)?.name ?? ID_COLUMN;
}

/** The stored row with these of its columns. */
export function rowAt(rows: CellRows, index: number, columns: readonly Column[]): Row {
  const row: Row = {};
  for (const { name, type } of columns) {
    const cells = rows.columns.get(name);
    const start = cells?.starts[index] ?? NULL_CELL;
    if (cells === undefined || start === NULL_CELL) {
      setColumn(row, name, null);
    } else {
      setColumn(row, name, isNested(type) ? [] : valueAt(cells, start, type));
    }
  }
  return row;
}

/** Sorts in place. */
export function sortRows(rows: Row[], sortedBy: readonly Column[]): void {
  if (sortedBy.length > 0) {
    rows.sort((left, right) => compareRows(left, right, sortedBy));
  }
}

function compareRows(left: Row, right: Row, sortedBy: readonly Column[]): number {
  for (const { name } of sortedBy) {
    const order = compareValues(column(left, name), column(right, name));
    if (order !== 0) {
      return order;
    }
  }
  return 0;
}

function toStored(value: Value, { type, form }: Column): Value {
  return form === "json" && value !== null ? toJson(value) : storedValue(value, type);
}

function fromStored(value: Value, { form }: Column): Value {
  if (form === "padded" && value instanceof Decimal) {
    return Decimal.parse(value.toCanonical()) ?? value;
  }
  return form === "json" && typeof value === "string" ? parseJson(value) : value;
}
