import type { Table } from "../engine/tables/resolve.js";
import type { Topology } from "../flow/topology/plan.js";
import type { CellRows } from "../formats/parquet/cells.js";
import type { Log, Message } from "../log/log.js";
import type { Logger } from "../logger.js";
import type { Field } from "../values/schema.js";
import type { Row } from "../values/value.js";

/** The column in which a destination that is a table keeps each row's `id`. No other column has this name. */
export const ID_COLUMN = "cupel_key";

/** Rows with the same columns, as Parquet stores their values. */
export interface PackedBlock {
  /** With the id, and without the columns that hold only nulls. */
  readonly fields: readonly Field[];
  /** It takes no more rows afterwards. */
  seal(): CellRows;
  /** What the change would have had, had it not been packed. */
  unpack(index: number): Pick<SinkChange, "row" | "json">;
}

export interface PackedRow {
  readonly block: PackedBlock;
  readonly index: number;
}

export interface SinkChange {
  /** The message key as JSON text. It identifies the row. */
  readonly id: string;
  /** After `select`, with typed values. Null removes the row, which the destination may never have had. */
  readonly row: Row | null;
  /** Only for a sink that `takesPackedRows`. `row` is then empty, `json` is null, and `message` has only its place and time. */
  readonly packed?: PackedRow | undefined;
  /** Set if `select` or `where` failed. `row` is then null, and the destination keeps the reject. */
  readonly failure: string | undefined;
  /** The whole row as it was published, as JSON text. */
  readonly json: string | null;
  readonly partition: number;
  readonly message: Message;
}

/** A row that the destination leaves out of its table, and keeps aside until the row changes again. */
export interface Reject {
  readonly change: SinkChange;
  readonly reason: string;
}

export interface SinkBatch {
  /** True if all that the destination holds goes first, in the same commit. */
  readonly replacesAll: boolean;
  /**
   * All the table's columns as of this batch. Columns come and go, and a type may widen: `fitValue` gives a value, old
   * or new, in its column's type. `any` is JSON. Names are as the rows have them, and may differ in case alone.
   */
  readonly columns: readonly Field[];
  /** In order for each id, which may occur several times: see `lastChanges`. Can be empty. */
  readonly changes: readonly SinkChange[];
  /** Opaque text with the offsets after this batch. */
  readonly checkpoint: string;
}

/** One tenure of a destination. Opening it fences all earlier ones. After any error it is closed and opened anew. */
export interface Sink {
  /** That of the last batch that was written, if any was. */
  readonly checkpoint: string | undefined;
  /** How much to gather for one write: until there are so many changes, or the first has waited so long. */
  readonly batchRows: number;
  readonly batchWaitMs: number;
  /** True if it has no columns. Its batches then list none, and without `select` only `json` holds the row. */
  readonly isSchemaless?: boolean;
  readonly takesPackedRows?: boolean;
  /** How many rows it keeps aside now, those of earlier tenures included. It is read after opening and each write. */
  readonly rejectedRows?: number;
  /**
   * Stores the changes and the checkpoint together, and returns what it kept aside, failures included. Throws
   * `FencedError` if another tenure has begun.
   */
  write(batch: SinkBatch): Promise<Reject[]>;
  /** Called instead of `write` when there is nothing to write, for upkeep that comes due with time. */
  maintain?(): Promise<void>;
  close(): Promise<void>;
}

export interface SinkContext {
  /** `FLOW.SINK`. */
  readonly name: string;
  /** `NAME.FLOW.SINK`. A destination belongs to one owner, and refuses others. */
  readonly owner: string;
  readonly topology: Topology;
  readonly table: Table;
  /** The topology's own log. */
  readonly log: Log;
  readonly logger: Logger;
}

/** A row as it is read back from a destination. */
export interface HeldRow {
  readonly id: string;
  /** Under the names that batches have for the columns, with JSON columns parsed. Null if it is among the rejects. */
  readonly row: Row | null;
}

/** What each kind of destination exports. */
export interface Destination {
  open(): Promise<Sink>;
  /** The last checkpoint, without fencing the instance that runs the sink. */
  peek(): Promise<string | undefined>;
  /**
   * All rows that a reader would find, also a doubled one, and the rejects, in any order and in small chunks. They are
   * as of a commit no older than the last `peek`. It fences nothing and writes nothing.
   */
  rows?(): AsyncIterable<readonly HeldRow[]>;
}

/** Only the last change of each row. */
export function lastChanges(changes: readonly SinkChange[]): SinkChange[] {
  return [...lastChangesById(changes).values()];
}

export function lastChangesById(changes: readonly SinkChange[]): Map<string, SinkChange> {
  const last = new Map<string, SinkChange>();
  for (const change of changes) {
    last.set(change.id, change);
  }
  return last;
}
