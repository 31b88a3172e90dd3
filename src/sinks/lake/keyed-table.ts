import { compareText } from "../../values/collections.js";
import type { Field } from "../../values/schema.js";
import { STRING } from "../../values/types.js";
import { type HeldRow, ID_COLUMN } from "../sink.js";
import { type FileUse, liveRowsOf, overdueFiles, wastefulFiles } from "./compaction.js";
import { DataFiles } from "./data-files.js";
import { Fitter, type NewRow, type UnfitRow } from "./fitter.js";
import { readStored } from "./read-stored.js";
import type { RowIndex } from "./row-index.js";
import { idsOf, StoredRows } from "./stored-rows.js";
import type { Commit, DataFile, Deletion, TableFormat } from "./table-format.js";

const ID_FIELD: Field = { name: ID_COLUMN, type: STRING };
/** The files of a first load all come of age together, and new changes must not wait for them all. */
const OVERDUE_WORK_MS = 5000;

export interface Merge {
  readonly replacesAll: boolean;
  readonly columns: readonly Field[];
  /** By id. One whose row is null removes it. */
  readonly rows: ReadonlyMap<string, NewRow>;
  readonly checkpoint: string | undefined;
}

/** A lake's table whose rows are replaced and removed by their ids. It has one writer, but others may maintain it. */
export class KeyedTable {
  constructor(
    readonly format: TableFormat,
    private readonly index: RowIndex,
  ) {}

  /** Writes the data files, and returns the commit that makes them count. Rows that do not fit are left out. */
  async prepare({ replacesAll, columns, rows, checkpoint }: Merge): Promise<{ commit: Commit; unfit: UnfitRow[] }> {
    const { format, index } = this;
    const hasRows = [...rows.values()].some(({ row }) => row !== null);
    const layout = format.plan({ fields: [...columns, ID_FIELD], replacesAll, hasRows });
    const keepsFiles = layout.keepsFiles && !replacesAll;
    const deletions = keepsFiles ? await index.find(format, rows) : [];
    const isMarked = ({ all, rowCount }: Deletion): boolean => format.marksDeletedRows && all.size < rowCount;
    const rewritten = deletions.filter((deletion) => !isMarked(deletion));
    const removed = keepsFiles ? rewritten.map(({ file }) => file) : [...format.files.values()];

    const files = new DataFiles(format, layout, index);
    const fitter = new Fitter(layout, files);
    await fitter.addAll(rows);
    for (const { file, all, rowCount } of rewritten.sort((left, right) => byPartition(left.file, right.file))) {
      for await (const kept of all.size < rowCount ? readStored(format, file, format.columns, all) : []) {
        await files.add(kept);
      }
    }
    if (!keepsFiles && !replacesAll) {
      for await (const held of this.rows()) {
        const unchanged = held.filter(({ id }) => !rows.has(id));
        await fitter.addAll(unchanged.map((row) => [row.id, row]));
      }
    }
    const [added, deleted] = [await files.finish(), deletions.filter(isMarked)];
    return { commit: { operation: "merge", layout, added, removed, deleted, checkpoint }, unfit: fitter.unfit };
  }

  /** False if another program was first. */
  async commit(commit: Commit): Promise<boolean> {
    const isFirst = await this.format.commit(commit);
    for (const { file, all } of isFirst ? commit.deleted : []) {
      this.index.noteDeleted(this.format.files.get(file.path) as DataFile, all);
    }
    return isFirst;
  }

  /** Changes no row. False if something is left for the next time, for lack of time or since another program committed. */
  async maintain(retentionMs: number): Promise<boolean> {
    const cutOffMs = Date.now() - retentionMs;
    const deadlineMs = performance.now() + OVERDUE_WORK_MS;
    if (!(await this.compact(wastefulFiles(await this.uses())))) {
      return false;
    }
    let overdue = overdueFiles(await this.uses(), cutOffMs);
    for (let hasTime = true; overdue.length > 0 && hasTime; hasTime = performance.now() < deadlineMs) {
      if (!(await this.compact(overdue))) {
        return false;
      }
      overdue = overdueFiles(await this.uses(), cutOffMs);
    }
    await this.format.clean(Date.now() - retentionMs);
    return overdue.length === 0;
  }

  async countRows(): Promise<number> {
    return liveRowsOf(await this.uses());
  }

  /** As a reader of the loaded version finds them, a partition at a time. */
  async *rows(): AsyncGenerator<HeldRow[]> {
    const { format, index } = this;
    const stored = new StoredRows(format.columns);
    for (const file of [...format.files.values()].sort(byPartition)) {
      for await (const rows of format.readRows(file, format.columns, await index.deletedIn(format, file))) {
        const ids = idsOf(rows, format.columns);
        yield rows.map((row, index) => ({ id: ids[index] as string, row: stored.load(row) }));
      }
    }
  }

  /** In a version of its own, which those who stream from the table can skip. */
  private async compact(removed: DataFile[]): Promise<boolean> {
    if (removed.length === 0) {
      return true;
    }
    const { format, index } = this;
    const layout = format.presentLayout();
    const files = new DataFiles(format, layout, index);
    const columns = [...new Set([...layout.columns, ...layout.fileColumns])];
    for (const file of removed.sort(byPartition)) {
      for await (const rows of readStored(format, file, columns, await index.deletedIn(format, file))) {
        await files.add(rows);
      }
    }
    const added = await files.finish();
    return this.commit({ operation: "compaction", layout, added, removed, deleted: [], checkpoint: undefined });
  }

  private async uses(): Promise<FileUse[]> {
    const { format, index } = this;
    const uses: FileUse[] = [];
    for (const file of format.files.values()) {
      const deletedRows = (await index.deletedIn(format, file)).size;
      uses.push({ file, deletedRows, liveRows: (await index.rowCountOf(format, file)) - deletedRows });
    }
    return uses;
  }
}

function byPartition({ partitionKey: left }: DataFile, { partitionKey: right }: DataFile): number {
  return compareText(left, right);
}
