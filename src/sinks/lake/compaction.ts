import { MAX_LAKE_FILE_ROWS } from "../../limits.js";
import { getOrCreate, sumOf } from "../../values/collections.js";
import { fullnessOf } from "./data-files.js";
import type { DataFile } from "./table-format.js";

/** A file is rewritten once it has two deleted rows for each live one, so a change moves half a row at most. */
const DELETED_PER_LIVE_ROW = 2;
/** Such files wait for each other until they make a large file, or until this share of the table is waste. */
const TOLERATED_WASTE = 0.05;
/** Fewer are not worth a version. */
const FEWEST_DELETED_ROWS = 1000;
const FILES_PER_MERGE = 8;
/** A file that is at least so full is not merged. That of a whole batch is. */
const FULL_ENOUGH = 0.18;
/** How many rows one compaction moves for each of its reasons, so that new changes need not wait for long. */
const ROWS_PER_COMPACTION: number = MAX_LAKE_FILE_ROWS;

export interface FileUse {
  readonly file: DataFile;
  readonly liveRows: number;
  readonly deletedRows: number;
}

/**
 * The next of the files whose deleted rows must go now. When a row was deleted is stored nowhere, but it cannot have
 * been before its file was written.
 */
export function overdueFiles(uses: readonly FileUse[], cutOffMs: number): DataFile[] {
  const overdue = uses.filter(({ file, deletedRows }) => deletedRows > 0 && file.writtenAtMs <= cutOffMs);
  overdue.sort((left, right) => left.file.writtenAtMs - right.file.writtenAtMs);
  return firstGroups(overdue.map((use) => [use]));
}

/** The next of the files that are mostly deleted, or that are small and many. */
export function wastefulFiles(uses: readonly FileUse[]): DataFile[] {
  const small = smallGroups(uses).sort((left, right) => right.length - left.length);
  return [...new Set([sparseGroups(uses), small].flatMap(firstGroups))];
}

function sparseGroups(uses: readonly FileUse[]): FileUse[][] {
  const sparse = uses.filter(
    ({ liveRows, deletedRows }) => deletedRows >= Math.max(FEWEST_DELETED_ROWS, DELETED_PER_LIVE_ROW * liveRows),
  );
  const isDue =
    liveRowsOf(sparse) >= ROWS_PER_COMPACTION ||
    sumOf(sparse, ({ deletedRows }) => deletedRows) >= TOLERATED_WASTE * liveRowsOf(uses);
  sparse.sort((left, right) => liveShare(left) - liveShare(right));
  return isDue ? sparse.map((use) => [use]) : [];
}

/** Only files of like size merge, so a row moves a few times. */
function smallGroups(uses: readonly FileUse[]): FileUse[][] {
  const groups = new Map<string, FileUse[]>();
  for (const use of uses) {
    const fullness = fullnessOf(use.file);
    if (fullness < FULL_ENOUGH) {
      const tier = Math.floor(Math.log(fullness / FULL_ENOUGH) / Math.log(FILES_PER_MERGE));
      getOrCreate(groups, `${tier} ${use.file.partitionKey}`, () => []).push(use);
    }
  }
  return [...groups.values()].filter((group) => group.length >= FILES_PER_MERGE);
}

/** Whole groups, until they have the rows of one compaction. */
function firstGroups(groups: readonly (readonly FileUse[])[]): DataFile[] {
  const files: DataFile[] = [];
  let rows = 0;
  for (const group of groups) {
    if (rows >= ROWS_PER_COMPACTION) {
      break;
    }
    for (const { file, liveRows } of group) {
      files.push(file);
      rows += liveRows;
    }
  }
  return files;
}

export function liveRowsOf(uses: readonly FileUse[]): number {
  return sumOf(uses, ({ liveRows }) => liveRows);
}

function liveShare({ liveRows, deletedRows }: FileUse): number {
  return liveRows / (liveRows + deletedRows);
}
