import { type ColumnMetaData, type Compressors, parquetSchema, type RowGroup, type SchemaTree } from "hyparquet";
import { BadInputError, CupelError } from "../../errors.js";
import { sumOf } from "../../values/collections.js";
import type { DataType, Field } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import type { Value } from "../../values/value.js";
import { yieldToEvents } from "../../waiting.js";
import type { OpenFile, StoragePath } from "../storage/storage.js";
import { cellsOf } from "./cell-values.js";
import { type CellRows, type Cells, detached, pickCells } from "./cells.js";
import { cellsOfChunk, UnusualChunkError } from "./chunk-cells.js";
import { decompressorsFor } from "./codecs.js";
import { elementsOf } from "./elements.js";
import { nameByIds } from "./field-ids.js";
import { leafType } from "./leaf-types.js";
import { chunksOf, rangeOf, readFooter, readLoaded } from "./read-parquet.js";

/** The wanted columns of a row group are in memory whole. */
const MAX_GROUP_BYTES: number = 32 * 1024 * 1024;
const MAX_GROUP_CELLS = 4_000_000;
/** Up to this, one request fetches them for the whole file. */
const FETCHED_AT_ONCE_BYTES: number = 16 * 1024 * 1024;

export interface CellOptions {
  readonly sizeBytes?: number | undefined;
  /** With it, fields are known by their ids. */
  readonly namesById?: ReadonlyMap<number, string> | undefined;
  /** By name, the values of fields that are not read from the file. */
  readonly constants?: ReadonlyMap<string, Value> | undefined;
  readonly isWanted?: ((position: number) => boolean) | undefined;
}

/**
 * A file's rows as it stores them, for as long as it stores them as Cupel would: with the fields' own types, plainly or by
 * a dictionary, and with nothing in its nested columns. Returns undefined at the end, or else the position from which
 * `readParquet` has to take over. That is also left to say what is wrong with a damaged file.
 */
export async function* readCells(
  path: StoragePath,
  fields: readonly Field[],
  { sizeBytes, namesById, constants = new Map(), isWanted = () => true }: CellOptions,
): AsyncGenerator<CellRows, number | undefined> {
  const file = await path.open(sizeBytes);
  let position = 0;
  try {
    const metadata = await readFooter(file);
    if (namesById !== undefined) {
      nameByIds(metadata, namesById);
    }
    const columns = wantedColumns(
      parquetSchema(metadata),
      fields.filter(({ name }) => !constants.has(name)),
    );
    const chunks = metadata.row_groups.flatMap((group) => columns.map((column) => chunkOf(group, column)));
    const compressors = await decompressorsFor(new Set(chunks.map(({ codec }) => codec)));
    if (sumOf(chunks, (chunk) => Number(chunk.total_compressed_size)) <= FETCHED_AT_ONCE_BYTES) {
      await file.load(chunks.map(rangeOf));
    }
    for (const group of metadata.row_groups) {
      const rows = await readGroup(file, group, columns, compressors, (row) => isWanted(position + row));
      for (const { name, type } of fields.filter(({ name }) => constants.has(name))) {
        rows.columns.set(name, cellsOf(new Array(rows.rowCount).fill(constants.get(name)), type));
      }
      position += Number(group.num_rows);
      yield rows;
      await yieldToEvents();
    }
    return undefined;
  } catch (error) {
    if (error instanceof CupelError && !(error instanceof BadInputError)) {
      throw error;
    }
    return position;
  } finally {
    await file.close();
  }
}

interface WantedColumn extends Field {
  readonly node: SchemaTree;
}

function wantedColumns(root: SchemaTree, fields: readonly Field[]): WantedColumn[] {
  return fields.flatMap(({ name, type }) => {
    const [node, twin] = root.children.filter(({ element }) => element.name === name);
    if (twin !== undefined || (node !== undefined && !isStoredAsUsual(node, type))) {
      throw new UnusualChunkError();
    }
    return node === undefined ? [] : [{ name, type, node }];
  });
}

function isStoredAsUsual({ element, children }: SchemaTree, type: DataType): boolean {
  if (isNested(type)) {
    const isList = element.converted_type === "LIST" && children[0]?.element.repetition_type === "REPEATED";
    return element.repetition_type !== "REPEATED" && children.length > 0 && (isList || type.kind !== "array");
  }
  const [usual] = elementsOf({ name: "", type });
  const found = leafType(element).type;
  const unit = element.logical_type?.type === "TIMESTAMP" ? element.logical_type.unit : element.converted_type;
  return (
    children.length === 0 &&
    element.repetition_type !== "REPEATED" &&
    element.type === usual?.type &&
    found.kind === type.kind &&
    (usual?.type_length === undefined || element.type_length === usual.type_length) &&
    (found.kind !== "decimal" || found.scale === usual?.scale) &&
    (found.kind !== "timestamp" || unit?.endsWith("MICROS") === true)
  );
}

/** Of a nested column the first, which says as well as any other that it is empty. */
function chunkOf(group: RowGroup, { name }: Field): ColumnMetaData {
  const chunk = chunksOf(group).find(({ path_in_schema }) => path_in_schema[0] === name);
  if (chunk === undefined || chunk.num_values !== group.num_rows) {
    throw new UnusualChunkError();
  }
  return chunk;
}

async function readGroup(
  file: OpenFile,
  group: RowGroup,
  columns: readonly WantedColumn[],
  compressors: Compressors,
  isWanted: (row: number) => boolean,
): Promise<{ rowCount: number; columns: Map<string, Cells> }> {
  const chunks = columns.map((column) => chunkOf(group, column));
  const rowCount = Number(group.num_rows);
  const isLarge = sumOf(chunks, (chunk) => Number(chunk.total_uncompressed_size)) > MAX_GROUP_BYTES;
  if (isLarge || rowCount * Math.max(1, columns.length) > MAX_GROUP_CELLS) {
    throw new UnusualChunkError();
  }
  await file.load(chunks.map(rangeOf));
  const rows: number[] = [];
  for (let row = 0; row < rowCount; row++) {
    if (isWanted(row)) {
      rows.push(row);
    }
  }
  const read = columns.map(async ({ name, type, node }, index): Promise<[string, Cells]> => {
    const chunk = chunks[index] as ColumnMetaData;
    const stored = readLoaded(file, rangeOf(chunk).startByte, Number(chunk.total_compressed_size));
    const all = await cellsOfChunk(stored, chunk, node, type, compressors);
    return [name, rows.length === rowCount ? all : detached(pickCells(all, rows))];
  });
  return { rowCount: rows.length, columns: new Map(await Promise.all(read)) };
}
