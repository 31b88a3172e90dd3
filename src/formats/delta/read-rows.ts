import { BadInputError, CupelError } from "../../errors.js";
import { blankRow, column, type Row, setColumn } from "../../values/value.js";
import { LATEST_DECODING } from "../decoding.js";
import type { CellRows } from "../parquet/cells.js";
import { readCells } from "../parquet/read-cells.js";
import { readParquet } from "../parquet/read-parquet.js";
import type { StoragePath } from "../storage/storage.js";
import type { DataFile } from "./actions.js";
import { conform } from "./conform.js";
import { locate } from "./locate.js";
import { partitionValue } from "./partitions.js";
import type { RowShape } from "./shape.js";

/**
 * A file's rows with exactly the shape's columns. A column that was added after the file was written is null. Unless
 * `isWanted` leaves them out by their positions, they include those that a deletion vector has deleted.
 */
export async function* readRows(
  folder: StoragePath,
  file: DataFile,
  { fields, partitionColumns, namesById }: RowShape,
  isWanted?: (position: number) => boolean,
): AsyncGenerator<Row[]> {
  const path = locate(folder, file);
  const constants = fields.map((field) =>
    partitionColumns.includes(field.name) ? partitionValue(file.partitionValues ?? {}, field) : undefined,
  );
  const blank = blankRow(fields.map(({ name }) => name));
  const rowOf = (stored: Row): Row => {
    const row = { ...blank };
    fields.forEach(({ name, storedName = name, type }, index) => {
      const constant = constants[index];
      setColumn(row, name, constant === undefined ? conform(column(stored, storedName), type) : constant);
    });
    return row;
  };
  const names = fields.map(({ name, storedName = name }) => storedName);
  let hasRows = false;
  try {
    for await (const rows of readParquet(path, names, LATEST_DECODING, undefined, namesById, isWanted)) {
      hasRows = true;
      yield rows.map(({ value }) => rowOf(value as Row));
    }
    if (!hasRows && (await path.status())?.sizeBytes === 0) {
      throw new CupelError(`Cannot read ${path}. The file is empty. Restore it from a copy of the table.`);
    }
  } catch (error) {
    // A version with rows missing is not that version, so this is more than one bad input.
    throw error instanceof BadInputError ? new CupelError(`Cannot read ${path}. ${error.message}`) : error;
  }
}

/** The same as far as `readCells` can read them, for a table without column mapping. */
export function readStoredCells(
  folder: StoragePath,
  file: DataFile,
  { fields, partitionColumns }: RowShape,
  isWanted: (position: number) => boolean,
): AsyncGenerator<CellRows, number | undefined> {
  const partitions = fields.filter(({ name }) => partitionColumns.includes(name));
  const constants = new Map(partitions.map((field) => [field.name, partitionValue(file.partitionValues ?? {}, field)]));
  return readCells(locate(folder, file), fields, { isWanted, constants });
}
