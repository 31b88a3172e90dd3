import { CupelError } from "../../errors.js";
import type { DataType } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import { column, integerValue, type Row, setColumn, type Value } from "../../values/value.js";
import { LATEST_DECODING } from "../decoding.js";
import type { Positions } from "../deletion-vectors/positions.js";
import { conform } from "../delta/conform.js";
import type { CellRows } from "../parquet/cells.js";
import type { FieldIds, ParquetField } from "../parquet/elements.js";
import { readCells } from "../parquet/read-cells.js";
import { readParquet } from "../parquet/read-parquet.js";
import type { StoragePath } from "../storage/storage.js";
import { unreadable } from "./avro-files.js";
import type { ContentFile, Entry } from "./manifests.js";

export const ROW_ID: ParquetField = {
  name: "_row_id",
  type: { kind: "bigint" },
  ids: { id: 2_147_483_540, parts: [] },
};
export const LAST_UPDATED: ParquetField = {
  name: "_last_updated_sequence_number",
  type: { kind: "bigint" },
  ids: { id: 2_147_483_539, parts: [] },
};

/** A file's rows with exactly these fields, which are found by their ids. One that the file lacks is null. */
export async function* readRows(
  root: StoragePath,
  file: ContentFile,
  fields: readonly ParquetField[],
  skipped?: Positions,
): AsyncGenerator<Row[]> {
  const path = root.at(file.file_path);
  if (file.file_format.toUpperCase() !== "PARQUET") {
    throw new CupelError(
      `Cupel reads only Parquet, and another program wrote ${path}. Have it rewrite that as Parquet.`,
    );
  }
  const namesById = new Map(fields.flatMap(({ name, type, ids }) => namesIn(name, type, ids)));
  const names = fields.map(({ name }) => name);
  const blank: Row = Object.fromEntries(names.map((name) => [name, null]));
  const nested = fields.filter(({ type }) => isNested(type));
  const rowOf = (stored: Value): Row => {
    const row = { ...blank, ...(stored as Row) };
    for (const { name, type } of nested) {
      setColumn(row, name, conform(column(row, name), type));
    }
    return row;
  };
  const isWanted = (position: number): boolean => !skipped?.has(position);
  try {
    for await (const rows of readParquet(path, names, LATEST_DECODING, file.file_size_in_bytes, namesById, isWanted)) {
      yield rows.map(({ value }) => rowOf(value));
    }
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The same as far as `readCells` can read them. */
export function readStoredCells(
  root: StoragePath,
  file: ContentFile,
  fields: readonly ParquetField[],
  skipped?: Positions,
): AsyncGenerator<CellRows, number | undefined> {
  return readCells(root.at(file.file_path), fields, {
    sizeBytes: file.file_size_in_bytes,
    namesById: new Map(fields.flatMap(({ name, type, ids }) => namesIn(name, type, ids))),
    isWanted: (position) => !skipped?.has(position),
  });
}

/** Row lineage: fills in what the rows of a data file inherit, so that they keep it when they move to another. */
export async function* withLineage(
  chunks: AsyncIterable<Row[]>,
  entry: Entry,
  skipped?: Positions,
): AsyncGenerator<Row[]> {
  const firstRowId = entry.data_file.first_row_id ?? null;
  let position = 0;
  for await (const rows of chunks) {
    for (const row of rows) {
      while (skipped?.has(position)) {
        position++;
      }
      row[ROW_ID.name] ??= firstRowId === null ? null : integerValue(BigInt(firstRowId) + BigInt(position));
      row[LAST_UPDATED.name] ??= entry.sequence_number;
      position++;
    }
    yield rows;
  }
}

function namesIn(name: string, type: DataType, ids: FieldIds | undefined): [id: number, name: string][] {
  if (ids === undefined) {
    return [];
  }
  const { id, parts = [] } = ids;
  switch (type.kind) {
    case "array":
      return [[id, name], ...namesIn("element", type.element, parts[0])];
    case "map":
      return [[id, name], ...namesIn("value", type.value, parts[1])];
    case "struct":
      return [[id, name], ...type.fields.flatMap((field, index) => namesIn(field.name, field.type, parts[index]))];
    default:
      return [[id, name]];
  }
}
