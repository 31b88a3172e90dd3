import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { isNested } from "../../values/types.js";
import { column, type Row, type Value } from "../../values/value.js";
import { yieldToEvents } from "../../waiting.js";
import { cellsOf } from "./cell-values.js";
import { type CellRows, type Cells, NO_WORDS, NULL_CELL, nullCells, sliceCells } from "./cells.js";
import {
  type ColumnChunk,
  compressPage,
  ROWS_PER_GROUP,
  type RowGroup,
  writeEmptyChunks,
  writeFlatChunk,
} from "./chunks.js";
import { elementsOf, type ParquetField, widthOf } from "./elements.js";
import { physical } from "./physical.js";
import { type ColumnStatistics, joinStatistics } from "./statistics.js";

/** Some rows of a column. Only nested ones that hold something stay values. */
type Part = Cells | readonly Value[];

/** Without this, Spark 3 suspects Spark 2's calendar, and refuses dates before 1582 and timestamps before 1900. */
const GREGORIAN_MARK = { key: "org.apache.spark.version", value: "3.1.0" };

/** Gathers a Parquet file in memory. Each value must be exactly of its field's type, and each decimal of its scale. */
export class ParquetEncoder {
  /** For each field that is not nested. Complete after `finish`. */
  readonly statistics = new Map<string, ColumnStatistics>();
  private readonly bytes = new ByteWriter();
  private readonly writer: ParquetWriter;
  /** The next group's. */
  private readonly pending: { readonly field: ParquetField; parts: Part[] }[];
  private pendingRows = 0;

  constructor(fields: readonly ParquetField[]) {
    this.pending = fields.map((field) => ({ field, parts: [] }));
    this.writer = new ParquetWriter({
      writer: this.bytes,
      schema: [{ name: "row", num_children: fields.length }, ...fields.flatMap(elementsOf)],
      compressors: { SNAPPY: compressPage },
      kvMetadata: [GREGORIAN_MARK],
    });
  }

  add(rows: readonly Row[]): Promise<void> {
    return this.addParts(rows.length, (field, first, end) => partOf(rows.slice(first, end), field));
  }

  addCells({ rowCount, columns }: CellRows): Promise<void> {
    return this.addParts(rowCount, ({ name, type }, first, end) => {
      const cells = columns.get(name);
      return cells === undefined ? nullCells(end - first, widthOf(type)) : sliceCells(cells, first, end);
    });
  }

  finish(): Uint8Array {
    if (this.pendingRows > 0) {
      this.writeGroup();
    }
    this.writer.finish();
    return this.bytes.getBytes();
  }

  private async addParts(
    rowCount: number,
    partFor: (field: ParquetField, first: number, end: number) => Part,
  ): Promise<void> {
    for (let first = 0; first < rowCount; ) {
      const end = Math.min(rowCount, first + ROWS_PER_GROUP - this.pendingRows);
      for (const { field, parts } of this.pending) {
        parts.push(partFor(field, first, end));
      }
      this.pendingRows += end - first;
      first = end;
      if (this.pendingRows === ROWS_PER_GROUP) {
        this.writeGroup();
        await yieldToEvents();
      }
    }
  }

  private writeGroup(): void {
    const columns = this.pending.flatMap(({ field, parts }) =>
      isNested(field.type) ? this.writeNested(field, parts) : this.writeFlat(field, parts as Cells[]),
    );
    const num_rows = BigInt(this.pendingRows);
    const total_byte_size = columns.reduce(
      (sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0n),
      0n,
    );
    this.writer.row_groups.push({ columns, num_rows, total_byte_size });
    this.writer.num_rows += num_rows;
    this.pendingRows = 0;
    for (const pending of this.pending) {
      pending.parts = [];
    }
  }

  private writeFlat(field: ParquetField, parts: readonly Cells[]): ColumnChunk {
    const { name, type } = field;
    const { chunk, statistics } = writeFlatChunk(this.bytes, elementsOf(field)[0] as SchemaElement, type, parts);
    this.statistics.set(name, joinStatistics(this.statistics.get(name), statistics));
    return chunk;
  }

  /** The library makes a group of this column alone, whose chunks are then taken out of it. */
  private writeNested(field: ParquetField, parts: readonly Part[]): ColumnChunk[] {
    const { writer } = this;
    const { name, type } = field;
    if (parts.every((part) => "starts" in part)) {
      return writeEmptyChunks(this.bytes, elementsOf(field), parts);
    }
    const data = parts.flatMap(valuesOf).map((value) => physical(value, type));
    writer.write({ columnData: [{ name, data }], rowGroupSize: ROWS_PER_GROUP });
    const group = writer.row_groups.pop() as RowGroup;
    writer.num_rows -= group.num_rows;
    return group.columns;
  }
}

function partOf(rows: readonly Row[], { name, type, isRequired }: ParquetField): Part {
  // Only a name that every object has needs the slower look-up.
  const isInherited = name in Object.prototype;
  const values = rows.map((row) => (isInherited ? column(row, name) : (row[name] ?? null)));
  if (!isNested(type)) {
    return cellsOf(values, type);
  }
  if (isRequired || !values.every((value) => value === null || (Array.isArray(value) && value.length === 0))) {
    return values;
  }
  return { words: NO_WORDS, starts: new Int32Array(values.map((value) => (value === null ? NULL_CELL : 0))), width: 0 };
}

function valuesOf(part: Part): readonly Value[] {
  return "starts" in part ? Array.from(part.starts, (start) => (start === NULL_CELL ? null : [])) : part;
}

export async function encodeParquet(fields: readonly ParquetField[], rows: readonly Row[]): Promise<Uint8Array> {
  const encoder = new ParquetEncoder(fields);
  await encoder.add(rows);
  return encoder.finish();
}
