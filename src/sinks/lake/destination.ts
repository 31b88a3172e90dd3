import { RetriableError } from "../../errors.js";
import { parseDuration } from "../../flow/topology/duration.js";
import { LONE_SURROGATE } from "../../values/cast.js";
import { parseDdl } from "../../values/ddl.js";
import { toJson } from "../../values/json-writer.js";
import {
  type Destination,
  type HeldRow,
  lastChangesById,
  type Reject,
  type Sink,
  type SinkBatch,
  type SinkContext,
} from "../sink.js";
import type { NewRow, UnfitRow } from "./fitter.js";
import { KeyedTable, type Merge } from "./keyed-table.js";
import { RowIndex } from "./row-index.js";
import type { TableFormat } from "./table-format.js";

/** Two batches are in memory at a time. Where each one rewrites files, larger ones are worth that. */
const BATCH_ROWS = { marking: 40_000, rewriting: 50_000 };
const REJECT_COLUMNS = parseDdl("reason STRING, json STRING");
const REMOVAL: NewRow = { row: null };
const COMMIT_ATTEMPTS = 5;
const IDLE_UPKEEP_MS = 60_000;
/** How long an index waits for the store to come back. */
const INDEX_KEPT_MS = 3_600_000;

export interface Lake {
  readonly context: SinkContext;
  /** Durations, as the settings have them. */
  readonly commitInterval: string;
  readonly retention: string;
  /** Each call gives one that has loaded nothing yet. */
  table(): TableFormat;
  /** The table of the rows that are kept aside. It has no partitions and no checkpoint. */
  rejected(): TableFormat;
}

/** A sink that keeps a table in a lake, in any format. */
export function lakeDestination(lake: Lake): Destination {
  const spare = new SpareIndex();
  return {
    open: () => LakeSink.open(lake, spare),
    async peek(): Promise<string | undefined> {
      const table = lake.table();
      await table.refresh();
      return table.readCheckpoint();
    },
    async *rows(): AsyncGenerator<HeldRow[]> {
      yield* rowsOf(lake.table());
      for await (const rejects of rowsOf(lake.rejected())) {
        yield rejects.map(({ id }) => ({ id, row: null }));
      }
    },
  };
}

async function* rowsOf(format: TableFormat): AsyncGenerator<HeldRow[]> {
  await format.refresh();
  yield* new KeyedTable(format, new RowIndex()).rows();
}

class LakeSink implements Sink {
  checkpoint: string | undefined;
  rejectedRows = 0;
  readonly takesPackedRows = true;
  readonly batchRows: number;
  readonly batchWaitMs: number;
  private readonly retentionMs: number;
  private readonly table: KeyedTable;
  private readonly rejected: KeyedTable;
  private readonly rejectedIndex = new RowIndex();
  private upkeepDueAtMs = 0;
  /** Settles when the present write ends. True if an outage ended it. */
  private wasCutOff = Promise.resolve(false);

  private constructor(
    private readonly lake: Lake,
    private readonly index: RowIndex,
    private readonly spare: SpareIndex,
  ) {
    this.batchWaitMs = parseDuration(lake.commitInterval) as number;
    this.retentionMs = parseDuration(lake.retention) as number;
    this.table = new KeyedTable(lake.table(), index);
    this.batchRows = this.table.format.marksDeletedRows ? BATCH_ROWS.marking : BATCH_ROWS.rewriting;
    this.rejected = new KeyedTable(lake.rejected(), this.rejectedIndex);
  }

  static async open(lake: Lake, spare: SpareIndex): Promise<Sink> {
    const sink = new LakeSink(lake, spare.take(), spare);
    try {
      return await sink.watch(sink.begin());
    } catch (error) {
      await sink.close();
      throw error;
    }
  }

  write(batch: SinkBatch): Promise<Reject[]> {
    return this.watch(this.store(batch));
  }

  async maintain(): Promise<void> {
    if (performance.now() >= this.upkeepDueAtMs) {
      await this.watch(this.refresh().then(() => this.maintainBoth()));
    }
  }

  /** It does not wait for a write that hangs. */
  async close(): Promise<void> {
    void this.wasCutOff.then((wasCutOff) => {
      this.rejectedIndex.close();
      return wasCutOff ? this.spare.keep(this.index) : this.index.close();
    });
  }

  private watch<Result>(work: Promise<Result>): Promise<Result> {
    this.wasCutOff = work.then(
      () => false,
      (error: unknown) => error instanceof RetriableError,
    );
    return work;
  }

  private async begin(): Promise<Sink> {
    const { format } = this.table;
    // Nothing is written into a table that is not this sink's.
    await format.refresh();
    await format.claim();
    await this.refresh();
    this.checkpoint = await format.readCheckpoint();
    this.rejectedRows = await this.rejected.countRows();
    return this;
  }

  private async refresh(): Promise<void> {
    await this.rejected.format.refresh();
    await this.table.format.refresh();
  }

  private async store({ replacesAll, columns, changes, checkpoint }: SinkBatch): Promise<Reject[]> {
    const last = lastChangesById(changes);
    const merge = { replacesAll, columns, checkpoint, rows: last };
    for (let attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
      await this.refresh();
      const { commit, unfit } = await this.table.prepare(merge);
      const failed = changes.filter((change) => change.failure !== undefined && last.get(change.id) === change);
      const rejects = [...failed.map(({ id, failure = "" }) => ({ id, reason: failure })), ...unfit].flatMap(
        ({ id, reason }): Reject[] => {
          const change = last.get(id);
          return change === undefined ? [] : [{ change, reason }];
        },
      );
      const evicted = unfit.filter(({ id }) => !merge.rows.has(id));
      // First, so that a crash between the two commits loses nothing: the batch is then written again.
      if ((await this.keepAside(merge, rejects, evicted)) && (await this.table.commit(commit))) {
        this.checkpoint = checkpoint;
        this.rejectedRows = await this.rejected.countRows();
        await this.maintainBoth();
        return rejects;
      }
    }
    const { title } = this.table.format;
    throw new RetriableError(`Another program keeps committing to ${title} first. Let it run less often.`);
  }

  private async maintainBoth(): Promise<void> {
    const isDone = await this.table.maintain(this.retentionMs);
    await this.rejected.maintain(this.retentionMs);
    this.upkeepDueAtMs = isDone ? performance.now() + Math.min(IDLE_UPKEEP_MS, this.retentionMs) : 0;
  }

  /** `evicted` are older rows that no longer fit, since a column's type or the partitioning changed. */
  private async keepAside(merge: Merge, rejects: readonly Reject[], evicted: readonly UnfitRow[]): Promise<boolean> {
    const { rejected } = this;
    if (rejects.length + evicted.length + rejected.format.files.size === 0) {
      return true;
    }
    const rows = new Map<string, NewRow>(Array.from(merge.rows.keys(), (id) => [id, REMOVAL]));
    for (const { change, reason } of rejects) {
      const { json } = change.packed?.block.unpack(change.packed.index) ?? change;
      rows.set(change.id, rejectedRow(reason, json));
    }
    for (const { id, row, reason } of evicted) {
      rows.set(id, rejectedRow(reason, toJson(row)));
    }
    if (evicted[0] !== undefined) {
      const { name, logger } = this.lake.context;
      const message = `${name}: ${evicted.length} older rows no longer fit, and go to ${rejected.format.title}.`;
      logger.warn({ sink: name }, `${message} ${evicted[0].reason}`);
    }
    const { commit } = await rejected.prepare({ ...merge, columns: REJECT_COLUMNS, rows, checkpoint: undefined });
    if (commit.added.length + commit.removed.length + commit.deleted.length === 0) {
      return true;
    }
    await this.table.format.checkClaim();
    return rejected.commit(commit);
  }
}

/** Carries an index over an outage, since building a large one takes a while. */
class SpareIndex {
  private kept: { readonly index: RowIndex; readonly timer: NodeJS.Timeout } | undefined;

  take(): RowIndex {
    const { kept } = this;
    this.kept = undefined;
    clearTimeout(kept?.timer);
    return kept?.index ?? new RowIndex();
  }

  keep(index: RowIndex): void {
    this.take().close();
    this.kept = { index, timer: setTimeout(() => this.take().close(), INDEX_KEPT_MS).unref() };
  }
}

/** A reason may quote text that is not Unicode. JSON has escaped it already. */
function rejectedRow(reason: string, json: string | null): NewRow {
  return { row: { reason: LONE_SURROGATE.test(reason) ? JSON.stringify(reason) : reason, json } };
}
