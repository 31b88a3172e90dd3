import { Positions } from "../../formats/deletion-vectors/positions.js";
import { cellsOf } from "../../formats/parquet/cell-values.js";
import { type CellRows, type Cells, hashAt, NULL_CELL } from "../../formats/parquet/cells.js";
import { sumOf } from "../../values/collections.js";
import { STRING } from "../../values/types.js";
import type { Row } from "../../values/value.js";
import { yieldToEvents } from "../../waiting.js";
import { ID_COLUMN } from "../sink.js";
import type { Column } from "./columns.js";
import { HashFilter } from "./hash-filter.js";
import { IdFile, type IdRun } from "./id-file.js";
import { readStored } from "./read-stored.js";
import { idNameIn, idsOf, rowAt } from "./stored-rows.js";
import type { DataFile, Deletion, TableFormat } from "./table-format.js";

/*
 * Memory holds a 32-bit hash of each row's id, in the order of its file: little more than four bytes a row. A batch
 * passes once over all hashes. A hash only nominates a row. What decides is the id itself, which is kept in a
 * temporary file.
 *
 * Ids are known by a file's path, and deleted rows by its `deletesId`. Neither ever changes its meaning, so the index
 * cannot be out of date, whoever has committed. What it lacks it reads from the table.
 */

/** A few milliseconds. With shorter turns the next batch would be read now, and not while the store is waited for. */
const ROWS_PER_TURN = 1_000_000;
const NONE_DELETED = new Positions();

/** The ids of some neighbouring rows. */
interface Run {
  readonly hashes: Int32Array;
  readonly ids: IdRun;
}

/** Ids that are noted before their file has a path. */
export type FileIds = Run[];

type Table<File extends DataFile> = Pick<
  TableFormat<File>,
  "columns" | "files" | "readRows" | "readCells" | "readDeleted"
>;

/** Knows where each row of a table lies. */
export class RowIndex {
  private readonly idFile = new IdFile();
  private readonly idsByPath = new Map<string, FileIds>();
  private readonly deletedByPath = new Map<string, { deletesId: string | undefined; positions: Positions }>();
  /** Those of files that a failure may have left unfinished. */
  private readonly unfiled = new Set<FileIds>();

  constructor(private readonly hash: (ids: Cells, start: number) => number = hashAt) {}

  /** What it takes to delete the rows that have these ids. */
  async find<File extends DataFile>(table: Table<File>, ids: ReadonlyMap<string, unknown>): Promise<Deletion<File>[]> {
    await this.dropAllBut(table.files);
    const wanted = new HashFilter(this.hashesOf(cellsOf([...ids.keys()], STRING)));
    const deletions: Deletion<File>[] = [];
    let passedRows = 0;
    for (const file of ids.size === 0 ? [] : table.files.values()) {
      const runs = this.idsByPath.get(file.path) ?? (await this.readIds(table, file));
      const deleted = await this.deletedIn(table, file);
      const fresh: number[] = [];
      let rowCount = 0;
      for (const run of runs) {
        for (const index of wanted.matches(run.hashes)) {
          if (!deleted.has(rowCount + index) && ids.has(this.idFile.idAt(run.ids, index))) {
            fresh.push(rowCount + index);
          }
        }
        rowCount += run.hashes.length;
      }
      if (fresh.length > 0) {
        deletions.push({ file, rowCount, fresh, all: deleted.with(fresh) });
      }
      passedRows += rowCount;
      if (passedRows >= ROWS_PER_TURN) {
        passedRows = 0;
        await yieldToEvents();
      }
    }
    return deletions;
  }

  async deletedIn<File extends DataFile>(table: Table<File>, file: File): Promise<Positions> {
    if (file.deletesId === undefined) {
      return NONE_DELETED;
    }
    const known = this.deletedByPath.get(file.path);
    const positions = known?.deletesId === file.deletesId ? known.positions : await table.readDeleted(file);
    this.noteDeleted(file, positions);
    return positions;
  }

  /** With the deleted ones. */
  async rowCountOf<File extends DataFile>(table: Table<File>, file: File): Promise<number> {
    if (file.rowCount !== undefined) {
      return file.rowCount;
    }
    const runs = this.idsByPath.get(file.path) ?? (await this.readIds(table, file));
    return sumOf(runs, ({ hashes }) => hashes.length);
  }

  noteDeleted({ path, deletesId }: DataFile, positions: Positions): void {
    this.deletedByPath.set(path, { deletesId, positions });
  }

  /** Adds the ids of a file's next rows. */
  noteIds(runs: FileIds, rows: readonly Row[] | CellRows, columns: readonly Column[]): void {
    const ids = idCellsOf(rows, columns);
    this.unfiled.add(runs);
    runs.push({ hashes: this.hashesOf(ids), ids: this.idFile.append(ids) });
  }

  noteFile(path: string, runs: FileIds): void {
    this.unfiled.delete(runs);
    this.idsByPath.set(path, runs);
  }

  close(): void {
    this.idFile.close();
  }

  private hashesOf(ids: Cells): Int32Array {
    const hashes = new Int32Array(ids.starts.length);
    for (let index = 0; index < hashes.length; index++) {
      hashes[index] = this.hash(ids, ids.starts[index] as number);
    }
    return hashes;
  }

  private async readIds<File extends DataFile>(table: Table<File>, file: File): Promise<FileIds> {
    const runs: FileIds = [];
    const idColumn = table.columns.filter(({ source }) => source === ID_COLUMN);
    for await (const rows of readStored(table, file, idColumn)) {
      this.noteIds(runs, rows, idColumn);
    }
    this.noteFile(file.path, runs);
    return runs;
  }

  private async dropAllBut(files: ReadonlyMap<string, DataFile>): Promise<void> {
    const dropped = [...this.unfiled];
    this.unfiled.clear();
    for (const [path, runs] of this.idsByPath) {
      if (!files.has(path)) {
        this.idsByPath.delete(path);
        dropped.push(runs);
      }
    }
    for (const path of this.deletedByPath.keys()) {
      if (!files.has(path)) {
        this.deletedByPath.delete(path);
      }
    }
    for (const { ids } of dropped.flat()) {
      this.idFile.free(ids);
    }
    await this.idFile.shrink();
  }
}

function idCellsOf(rows: readonly Row[] | CellRows, columns: readonly Column[]): Cells {
  if (!("rowCount" in rows)) {
    return cellsOf(idsOf(rows, columns), STRING);
  }
  const cells = rows.columns.get(idNameIn(columns));
  if (cells !== undefined && !cells.starts.includes(NULL_CELL)) {
    return cells;
  }
  return idCellsOf(
    Array.from({ length: rows.rowCount }, (_, row) => rowAt(rows, row, columns)),
    columns,
  );
}
