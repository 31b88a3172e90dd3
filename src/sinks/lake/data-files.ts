import { randomUUID } from "node:crypto";
import {
  ANY_WIDTH,
  type CellRows,
  LENGTH_BYTES,
  NULL_CELL,
  pickRows,
  sizeAt,
  sliceRows,
} from "../../formats/parquet/cells.js";
import { ParquetEncoder } from "../../formats/parquet/write-parquet.js";
import { MAX_LAKE_FILE_BYTES, MAX_LAKE_FILE_ROWS } from "../../limits.js";
import { groupBy } from "../../values/collections.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { isRow, type Row, type Value } from "../../values/value.js";
import type { FileIds, RowIndex } from "./row-index.js";
import { rowAt, sortRows } from "./stored-rows.js";
import type { DataFile, Layout, TableFormat, WrittenFile } from "./table-format.js";

/** The number says how full the file is, in millionths. Its size does not, since rows compress so differently. */
export const DATA_FILE_NAME: RegExp = /(?:^|\/)part-[\da-f-]{36}(?:-\d+)?\.cupel\.parquet$/;

/** A format may put something before the name. */
const STATED_FULLNESS = /part-[\da-f-]{36}-(\d+)\.cupel\.parquet$/;
const MILLION = 1_000_000;
const BYTES_PER_VALUE = 16;
/** Unless they must be sorted, rows are passed on so many at a time. */
const ROWS_PER_RUN = 1000;
/** Cells take some memory for each column however few they are, and a run of the index. */
const FEWEST_ROWS_AS_CELLS = 64;

interface Draft {
  readonly partition: Row;
  readonly encoder: ParquetEncoder;
  readonly ids: FileIds;
  /** Those that are not encoded yet. */
  rows: Row[];
  rowCount: number;
  fullness: number;
}

/** From 0 to 1, or more for another engine's file. */
export function fullnessOf({ path, rowCount = 0, sizeBytes }: DataFile): number {
  const stated = STATED_FULLNESS.exec(path)?.[1];
  return stated === undefined
    ? Math.max(rowCount / MAX_LAKE_FILE_ROWS, sizeBytes / MAX_LAKE_FILE_BYTES)
    : Number(stated) / MILLION;
}

/** Throws `UnfitError`. */
export function partitionAt(layout: Layout, rows: CellRows, row: number): Row {
  return layout.partitionOf(rowAt(rows, row, layout.partitionedBy));
}

/** Sorts stored rows into new data files. Over all partitions it holds as much as one full file. */
export class DataFiles {
  private readonly written: WrittenFile[] = [];
  private readonly drafts = new Map<string, Draft>();
  private fullness = 0;

  constructor(
    private readonly format: TableFormat,
    private readonly layout: Layout,
    private readonly index: RowIndex,
  ) {}

  async add(rows: Row[] | CellRows): Promise<void> {
    if (Array.isArray(rows)) {
      return this.addRows(rows);
    }
    const { layout } = this;
    if (layout.partitionedBy.length + layout.sortedBy.length === 0) {
      return this.addCells(rows, layout.partitionOf({}));
    }
    const all = Array.from({ length: rows.rowCount }, (_, row) => row);
    const columns = [...new Set([...layout.columns, ...layout.fileColumns])];
    const partitions = all.map((row) => partitionAt(layout, rows, row));
    for (const group of groupBy(all, (row) => toJson(partitions[row] as Row)).values()) {
      await (layout.sortedBy.length > 0 || group.length < FEWEST_ROWS_AS_CELLS
        ? this.addRows(group.map((row) => rowAt(rows, row, columns)))
        : this.addCells(pickRows(rows, group), partitions[group[0] as number] as Row));
    }
  }

  async finish(): Promise<WrittenFile[]> {
    await this.writeFullest(Number.NEGATIVE_INFINITY);
    return this.written;
  }

  private async addRows(rows: readonly Row[]): Promise<void> {
    for (const row of rows) {
      const draft = this.draftFor(this.layout.partitionOf(row));
      const share = shareOf(roughBytes(row));
      draft.rows.push(row);
      draft.fullness += share;
      this.fullness += share;
      if (this.fullness >= 1) {
        await this.writeFullest(0.5);
      } else if (draft.rows.length === ROWS_PER_RUN && this.layout.sortedBy.length === 0) {
        await this.encode(draft);
      }
    }
  }

  private async addCells(rows: CellRows, partition: Row): Promise<void> {
    const sizes = roughBytesOfCells(rows, this.layout.columns.length);
    for (let first = 0, end = 0; first < rows.rowCount; first = end) {
      const draft = this.draftFor(partition);
      while (end < rows.rowCount && this.fullness < 1) {
        const share = shareOf(sizes[end++] as number);
        draft.fullness += share;
        this.fullness += share;
      }
      const some = sliceRows(rows, first, end);
      await this.encode(draft);
      draft.rowCount += some.rowCount;
      this.index.noteIds(draft.ids, some, this.layout.columns);
      await draft.encoder.addCells(some);
      if (this.fullness >= 1) {
        await this.writeFullest(0.5);
      }
    }
  }

  private draftFor(partition: Row): Draft {
    const key = toJson(partition);
    let draft = this.drafts.get(key);
    if (draft === undefined) {
      const encoder = new ParquetEncoder(this.layout.fileColumns);
      draft = { partition, encoder, ids: [], rows: [], rowCount: 0, fullness: 0 };
      this.drafts.set(key, draft);
    }
    return draft;
  }

  private async writeFullest(untilFullness: number): Promise<void> {
    for (const [key, draft] of [...this.drafts].sort(([, left], [, right]) => right.fullness - left.fullness)) {
      if (this.fullness > untilFullness) {
        await this.write(draft);
        this.drafts.delete(key);
        this.fullness -= draft.fullness;
      }
    }
  }

  private async encode(draft: Draft): Promise<void> {
    const { rows } = draft;
    if (rows.length === 0) {
      return;
    }
    draft.rows = [];
    draft.rowCount += rows.length;
    sortRows(rows, this.layout.sortedBy);
    this.index.noteIds(draft.ids, rows, this.layout.columns);
    await draft.encoder.add(rows);
  }

  private async write(draft: Draft): Promise<void> {
    await this.encode(draft);
    const { partition, encoder, rowCount } = draft;
    const bytes = encoder.finish();
    const name = `part-${randomUUID()}-${Math.round(draft.fullness * MILLION)}.cupel.parquet`;
    const path = await this.format.writeFile(name, bytes, partition, this.layout);
    this.index.noteFile(path, draft.ids);
    this.written.push({ path, partition, rowCount, sizeBytes: bytes.length, statistics: encoder.statistics });
  }
}

/** Of a full file. */
function shareOf(rowBytes: number): number {
  return Math.max(1 / MAX_LAKE_FILE_ROWS, rowBytes / MAX_LAKE_FILE_BYTES);
}

/** By row, about as `roughBytes` counts. */
function roughBytesOfCells({ rowCount, columns }: CellRows, columnCount: number): Int32Array {
  const sizes = new Int32Array(rowCount).fill(BYTES_PER_VALUE * (columnCount + 1));
  for (const cells of columns.values()) {
    for (let row = 0; cells.width === ANY_WIDTH && row < rowCount; row++) {
      const start = cells.starts[row] as number;
      sizes[row] = (sizes[row] as number) + (start === NULL_CELL ? 0 : sizeAt(cells, start) - LENGTH_BYTES);
    }
  }
  return sizes;
}

function roughBytes(value: Value): number {
  if (typeof value === "string") {
    return BYTES_PER_VALUE + value.length;
  }
  return typeof value === "object" && value !== null ? roughBytesOfObject(value) : BYTES_PER_VALUE;
}

function roughBytesOfObject(value: object): number {
  let bytes = BYTES_PER_VALUE;
  if (value instanceof Uint8Array) {
    bytes += value.length;
  } else if (Array.isArray(value)) {
    bytes += value.reduce((sum: number, item: Value) => sum + roughBytes(item), 0);
  } else if (!(value instanceof Instant) && isRow(value)) {
    for (const name in value) {
      bytes += roughBytes(value[name] ?? null);
    }
  }
  return bytes;
}
