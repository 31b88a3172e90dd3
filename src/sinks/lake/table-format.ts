import type { Positions } from "../../formats/deletion-vectors/positions.js";
import type { CellRows } from "../../formats/parquet/cells.js";
import type { ColumnStatistics } from "../../formats/parquet/statistics.js";
import type { Field } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { Column } from "./columns.js";

/**
 * One table in a lake, as the shared sink needs it. The sink finds where each row lies, encodes the data files and
 * decides what to compact. The format keeps the metadata and the deletes, and says where files go.
 *
 * Calls never overlap. A store that is away is waited for below this interface. Any error ends the tenure.
 */
export interface TableFormat<File extends DataFile = DataFile, Plan extends Layout = Layout> {
  /** For messages, such as `the Delta table lake/orders`. */
  readonly title: string;
  /** False if a file that loses a row must be written anew. `Commit.deleted` is then always empty. */
  readonly marksDeletedRows: boolean;
  /** As of the last `refresh` or `commit`. Both are empty until the table exists. */
  readonly columns: readonly Column[];
  readonly files: ReadonlyMap<string, File>;

  /** Loads the newest version, and writes nothing. It refuses another owner's table, and accepts a missing one. */
  refresh(): Promise<void>;
  /** That of the last commit which had one, as of the last `refresh`. */
  readCheckpoint(): Promise<string | undefined>;
  /**
   * Begins a tenure, after a `refresh`. From then on `refresh` and `commit` throw `FencedError` once another writer
   * has claimed the table or has committed a checkpoint. The table of rejected rows is never claimed.
   */
  claim(): Promise<void>;
  /** Throws as `refresh` would, but leaves the loaded version alone. It precedes a commit of rejected rows. */
  checkClaim(): Promise<void>;

  /** How rows with these columns are to be written. It changes nothing. */
  plan(wanted: Wanted): Plan;
  /** That of the loaded version, for a compaction. Asked only of a table that has files. */
  presentLayout(): Plan;
  /**
   * A file's rows in their order, deleted or not, but for the `skipped` ones. They have exactly these of `columns`.
   * Each value is of its column's present type, and a column that the file lacks is null. A compaction asks for the columns
   * and the file columns of `presentLayout`.
   */
  readRows(file: File, columns: readonly Column[], skipped?: Positions): AsyncIterable<Row[]>;
  /** The same without decoding them. It returns the position from which only `readRows` can go on, if there is one. */
  readCells(file: File, columns: readonly Column[], skipped?: Positions): AsyncGenerator<CellRows, number | undefined>;
  /** Asked only of a file that has a `deletesId`. The sink does not change the result. */
  readDeleted(file: File): Promise<Positions>;
  /** Stores a data file that no version names yet, and returns its `path`, which must end in the name. */
  writeFile(name: string, bytes: Uint8Array, partition: Row, layout: Plan): Promise<string>;

  /**
   * Makes one version on top of the one that is loaded, creates the table if need be, and moves `columns` and `files`
   * to that version. False if another program committed first and nothing of this counts: the sink then refreshes
   * and prepares it again. An outcome that is unknown is looked up, and never guessed.
   */
  commit(commit: Commit<File, Plan>): Promise<boolean>;
  /**
   * Upkeep that changes no data file: checkpoints, merging manifests or delete files, and deleting the versions, the
   * replaced files and the orphans from before the cut-off. It is called after every commit, and about once a minute
   * while nothing is written, so it must be cheap when nothing is due. An erased row's bytes leave the store here, so
   * it must get there on a table that has no further commits.
   */
  clean(cutOffMs: number): Promise<void>;
}

export interface DataFile {
  /** Its key in `files`. The same path always has the same bytes. */
  readonly path: string;
  /** With the deleted ones. Undefined if its writer did not say. */
  readonly rowCount: number | undefined;
  readonly sizeBytes: number;
  /** Equal for files of one partition. */
  readonly partitionKey: string;
  /** When it entered the table. Zero will do for a time before the cut-off of `clean`. */
  readonly writtenAtMs: number;
  /** Any text that changes whenever its deleted rows do. Undefined if it has none. */
  readonly deletesId: string | undefined;
}

export interface Wanted {
  /** As `SinkBatch.columns` has them, and then the id column. `planColumns` gives them names and stored types. */
  readonly fields: readonly Field[];
  /** True if no present file stays, so that the present columns need not be kept. */
  readonly replacesAll: boolean;
  /** Until there are rows, a column that the settings name may be unknown: see `namedColumn`. */
  readonly hasRows: boolean;
}

/** How rows are laid out in one version. A format adds what its `commit` needs, such as the new schema. */
export interface Layout {
  readonly columns: readonly Column[];
  /** Those that the data files hold. One that is not among `columns` is null in new rows. */
  readonly fileColumns: readonly Column[];
  readonly sortedBy: readonly Column[];
  /** Those that `partitionOf` reads. */
  readonly partitionedBy: readonly Column[];
  /** True if the present files can stay under it. Otherwise the sink converts them all, in the same commit. */
  readonly keepsFiles: boolean;
  /**
   * The partition of a row as it is stored, under any names, and `{}` without partitions. Rows share a file only if
   * this is the same as JSON. Throws `UnfitError` to have the row kept aside.
   */
  partitionOf(stored: Row): Row;
}

export interface Commit<File extends DataFile = DataFile, Plan extends Layout = Layout> {
  /** A compaction changes no row. */
  readonly operation: "merge" | "compaction";
  readonly layout: Plan;
  readonly added: readonly WrittenFile[];
  /** Their deletes go with them. */
  readonly removed: readonly File[];
  /** Files that stay, and lose rows. None loses all: it is then removed. */
  readonly deleted: readonly Deletion<File>[];
  /** To be stored with the version. Where it is undefined, the last one still counts. */
  readonly checkpoint: string | undefined;
}

export interface WrittenFile {
  readonly path: string;
  readonly partition: Row;
  readonly rowCount: number;
  readonly sizeBytes: number;
  /** For each of `fileColumns` that is not nested, by name. */
  readonly statistics: ReadonlyMap<string, ColumnStatistics>;
}

export interface Deletion<File extends DataFile = DataFile> {
  readonly file: File;
  /** The file's, with the deleted ones. */
  readonly rowCount: number;
  /** The positions that this commit deletes, ascending. */
  readonly fresh: readonly number[];
  /** Those, and all that were deleted before. */
  readonly all: Positions;
}
