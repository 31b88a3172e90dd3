import { rethrowUnless } from "../../errors.js";
import { type CellRows, type Cells, pickRows } from "../../formats/parquet/cells.js";
import { getOrCreate } from "../../values/collections.js";
import type { DataType } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import { yieldToEvents } from "../../waiting.js";
import type { PackedBlock, PackedRow, SinkChange } from "../sink.js";
import type { Column } from "./columns.js";
import { type DataFiles, partitionAt } from "./data-files.js";
import { StoredRows, sortRows } from "./stored-rows.js";
import { UnfitError } from "./stored-values.js";
import type { Layout } from "./table-format.js";

const ROWS_PER_TURN = 1000;

/** What a table needs of a change. */
export type NewRow = Pick<SinkChange, "row" | "packed">;

export interface UnfitRow {
  readonly id: string;
  readonly row: Row;
  readonly reason: string;
}

/** The rows of one block that go to the files as they are. */
interface Selection {
  readonly cells: CellRows;
  readonly rows: number[];
}

/** Adds a sink's rows to the files as they are stored, and collects those that do not fit. */
export class Fitter {
  readonly unfit: UnfitRow[] = [];
  private readonly stored: StoredRows;

  constructor(
    private readonly layout: Layout,
    private readonly files: DataFiles,
  ) {
    this.stored = new StoredRows(layout.columns);
  }

  /** With a sort order all are sorted first, so that the files of a large batch do not overlap. */
  async addAll(rows: Iterable<readonly [string, NewRow]>): Promise<void> {
    const { sortedBy } = this.layout;
    const selections = new Map<PackedBlock, Selection | null>();
    const fitted: Row[] = [];
    for (const [id, { row: given, packed }] of rows) {
      if (packed !== undefined && this.select(packed, selections)) {
        continue;
      }
      const row = packed?.block.unpack(packed.index).row ?? given;
      const stored = row === null ? undefined : this.fit(id, row);
      if (stored !== undefined && fitted.push(stored) % ROWS_PER_TURN === 0) {
        await this.files.add(sortedBy.length === 0 ? fitted.splice(0) : []);
        await yieldToEvents();
      }
    }
    sortRows(fitted, sortedBy);
    await this.files.add(fitted);
    for (const selection of selections.values()) {
      await this.files.add(selection === null ? [] : pickRows(selection.cells, selection.rows));
    }
  }

  /** False if the row has to be fitted value by value. */
  private select(packed: PackedRow, selections: Map<PackedBlock, Selection | null>): boolean {
    const selection = getOrCreate(selections, packed.block, () => this.selectionOf(packed.block));
    if (selection === null || !this.hasPartition(selection.cells, packed.index)) {
      return false;
    }
    selection.rows.push(packed.index);
    return true;
  }

  /** Null if the table is sorted, or a column has changed its type since the block was packed. */
  private selectionOf(block: PackedBlock): Selection | null {
    const { columns, sortedBy } = this.layout;
    const { rowCount, columns: bySource } = block.seal();
    const types = new Map(block.fields.map(({ name, type }) => [name, type]));
    const packed = columns.filter(({ source }) => types.has(source));
    const isAsPacked = packed.every((column) => storesAsPacked(column, types.get(column.source) as DataType));
    if (sortedBy.length > 0 || !isAsPacked) {
      return null;
    }
    const byName = new Map(packed.map(({ name, source }) => [name, bySource.get(source) as Cells]));
    return { cells: { rowCount, columns: byName }, rows: [] };
  }

  /** Asked before the files are given the row, since they could not set one row aside. */
  private hasPartition(cells: CellRows, row: number): boolean {
    try {
      partitionAt(this.layout, cells, row);
      return true;
    } catch (error) {
      rethrowUnless(error, UnfitError);
      return false;
    }
  }

  private fit(id: string, row: Row): Row | undefined {
    try {
      const stored = this.stored.store(id, row);
      this.layout.partitionOf(stored);
      return stored;
    } catch (error) {
      rethrowUnless(error, UnfitError);
      this.unfit.push({ id, row, reason: error.message });
      return undefined;
    }
  }
}

function storesAsPacked({ type, form }: Column, packed: DataType): boolean {
  if (type.kind === "decimal" && packed.kind === "decimal") {
    return type.precision === packed.precision && type.scale === packed.scale;
  }
  // Iceberg has no integers of less than 32 bits.
  const isWidened = type.kind === "int" && (packed.kind === "tinyint" || packed.kind === "smallint");
  return form === "plain" && (type.kind === packed.kind || isWidened);
}
