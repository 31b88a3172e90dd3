import type { Revisions } from "../../flow/records/revisions.js";
import { Outbox } from "../../log/batches/outbox.js";
import { sleep } from "../../waiting.js";
import { lostTopic } from "../deploy.js";
import { FileReader } from "../input/file-reader.js";
import { TopicReader } from "../input/topic-reader.js";
import { Nodes } from "../state/nodes.js";
import type { Overlay } from "../state/overlay.js";
import type { Change } from "../state/store.js";
import { Batch, HeaderCache } from "./batch.js";
import type { Checkpoint } from "./checkpoint.js";
import { Columns } from "./columns.js";
import { type CommitTarget, commit } from "./commit.js";
import { Eraser } from "./eraser.js";
import { Intake } from "./intake.js";
import { Processor } from "./processor.js";
import { Renaming } from "./renaming.js";
import { SnapshotEnds } from "./snapshot-ends.js";
import { Sweeper } from "./sweeper.js";
import { type TableEnds, UNREACHABLE_END } from "./table-ends.js";
import { type FlowContext, HaltError, isBatchFull, type Work } from "./work.js";

const TRIM_INTERVAL_MS = 30_000;
/** With a few reads, little is left to do when the commit is due. Many would bring it no nearer. */
const READS_PER_INTERVAL = 4;
/** How long a commit is put off, for more late records to join those that wait. */
const LONGEST_WAIT_MS = 5000;

/** One partition of one flow, from its take-over on. It computes the next batch while the last one commits. */
export class Task implements Work {
  readonly partition: number;
  readonly nodes: Nodes;
  readonly columns: Columns;
  batch: Batch;
  private readonly headers: HeaderCache;
  private readonly processor: Processor;
  private readonly intake: Intake;
  private readonly sweeper: Sweeper;
  private readonly eraser: Eraser;
  private readonly snapshotEnds: SnapshotEnds;
  private readonly topics: TopicReader;
  private readonly files: FileReader;
  private committing: Promise<void> = Promise.resolve();
  private intervalStartMs = 0;
  /** True while there is more to do without waiting. */
  private isBehind = false;
  /** When the batch's last read began, if that was one to keep up and not to catch up. */
  private polledAtMs: number | undefined;
  private readWhileBusyAtMs = 0;
  private trimmed = { offset: 0, atMs: 0 };
  /** Aborts on a stop, and when a commit fails while the task waits for input. */
  private readonly interruption = new AbortController();

  constructor(
    readonly context: FlowContext,
    readonly state: Overlay,
    readonly checkpoint: Checkpoint,
    readonly revisions: Revisions,
    private readonly tableEnds: TableEnds,
    private readonly target: CommitTarget,
  ) {
    this.partition = target.changelog.partition;
    this.nodes = new Nodes(state, context.control.schemas, checkpoint.census, context.cache);
    this.headers = new HeaderCache(context.control.schemas);
    this.batch = this.newBatch();
    const inControl = context.control.columnsOf(context.manifest.incarnation);
    const followsShrinking = context.compiled.flow.silver.some((table) => table.auto_shrink);
    this.columns = new Columns(state, checkpoint, inControl, followsShrinking, context.compiled.renames.first);
    revisions.setInitialColumns(this.columns.list.initial);
    this.processor = new Processor(this);
    this.sweeper = new Sweeper(this, this.processor);
    this.eraser = new Eraser(this, this.processor.publisher, this.interruption.signal);
    this.intake = new Intake(this, this.processor);
    this.snapshotEnds = new SnapshotEnds(this, this.intake, this.processor.markers);
    this.files = new FileReader(this, this.intake, this.processor);
    this.topics = new TopicReader(this, this.intake, this.processor, {
      scan: () => this.files.requestScan(),
      forget: (key) => this.eraser.request(key),
    });
  }

  /** Returns after the signal aborts and the last batch is committed. After an error the task is spent. */
  async run(stop: AbortSignal): Promise<void> {
    const interrupt = (): void => this.interruption.abort();
    stop.addEventListener("abort", interrupt);
    try {
      // The first commit records today's rules, and sets the group's offsets right if they were lost or reset.
      await this.topics.findPartitions();
      await new Renaming(this, this.intake, this.processor, stop).run();
      this.batch.hasMoved = true;
      while (!stop.aborted && !this.interruption.signal.aborted) {
        if (this.isCommitDue()) {
          await this.startCommit();
          if (this.sweeper.waitsForCommit) {
            await this.committing;
            this.sweeper.begin();
          }
        }
        await this.tableEnds.checkIfDue();
        await this.gather();
        await this.processor.catchUp();
        if (this.checkpoint.isErasing) {
          await this.eraser.advance();
        }
      }
      await this.flush();
      await this.trimInbox(this.checkpoint.inboxOffset);
      this.topics.warnOfOpenLoads();
    } catch (error) {
      if (error instanceof HaltError) {
        // The commit also shows whether this task is a zombie, whose view of the input may be long out of date.
        this.batch.hasMoved = true;
        await this.flush();
      }
      throw error;
    } finally {
      stop.removeEventListener("abort", interrupt);
      interrupt();
      this.nodes.heads.close();
      await Promise.allSettled([this.committing, this.files.close(), this.eraser.close()]);
    }
  }

  async flush(): Promise<void> {
    this.processor.settle();
    if (this.hasWork()) {
      await this.startCommit();
    }
    await this.committing;
  }

  private newBatch(): Batch {
    const { manifest, compiled } = this.context;
    const naming = compiled.renames.isEmpty ? undefined : compiled.renames.current;
    return new Batch(manifest.flow, this.partition, this.headers, naming, this.target.producer.compression);
  }

  private async gather(): Promise<void> {
    const { signal } = this.interruption;
    const isBusy = (await this.sweeper.sweepChunk()) || (await this.files.readChunk());
    await this.snapshotEnds.releaseOldest(isBusy);
    const { commit_interval_ms: intervalMs, partition_poll_ms: idleWaitMs } = this.context.topology.runtime;
    this.polledAtMs = undefined;
    const pauseMs = Math.ceil(intervalMs / READS_PER_INTERVAL);
    if (isBusy || this.topics.isBehind) {
      // A file or a sweep would otherwise wait for the broker after each of its chunks.
      if (this.topics.isBehind || Math.abs(Date.now() - this.readWhileBusyAtMs) >= pauseMs) {
        await (isBusy ? this.topics.readInPassing(signal) : this.topics.read(0, signal));
        this.readWhileBusyAtMs = Date.now();
      }
    } else if (this.hasWork()) {
      await sleep(Math.min(this.untilCommitMs(), pauseMs), signal);
      this.polledAtMs = Date.now();
      await this.topics.read(0, signal);
    } else {
      const untilDueMs = Math.min(
        this.files.untilScanMs(),
        this.snapshotEnds.untilCheckMs(),
        this.eraser.untilCheckMs(),
      );
      await this.topics.read(Math.min(idleWaitMs, untilDueMs), signal);
    }
    this.isBehind = isBusy || this.topics.isBehind;
  }

  private isCommitDue(): boolean {
    const { sweeper, processor, isBehind } = this;
    if (isBatchFull(this) || (sweeper.waitsForCommit && !(isBehind && sweeper.canWait))) {
      return true;
    }
    const awaitsLateRecords = isBehind && !processor.keys.areSettled;
    const isPutOff = awaitsLateRecords && Math.abs(Date.now() - this.intervalStartMs) < LONGEST_WAIT_MS;
    return this.hasWork() && this.untilCommitMs() === 0 && !isPutOff;
  }

  private hasWork(): boolean {
    return this.batch.hasMoved || this.batch.byteLength > 0 || this.state.pendingCount > 0;
  }

  private untilCommitMs(): number {
    const { commit_interval_ms: intervalMs } = this.context.topology.runtime;
    const elapsedMs = Date.now() - this.intervalStartMs;
    return elapsedMs < 0 ? 0 : Math.max(0, intervalMs - elapsedMs);
  }

  /** Waiting for the commit before is what bounds memory under a slow broker. */
  private async startCommit(): Promise<void> {
    this.processor.settle();
    await this.committing;
    const { batch } = this;
    this.batch = this.newBatch();
    // What arrived since the last read has been waiting already.
    this.intervalStartMs = this.polledAtMs ?? Date.now();
    this.nodes.flush(this.context.tasksHere());
    this.committing = this.commitBatch(batch, this.state.seal(), JSON.parse(JSON.stringify(this.checkpoint)));
    this.committing.catch(() => this.interruption.abort());
  }

  private async commitBatch(batch: Batch, changes: Map<string, Change>, committed: Checkpoint): Promise<void> {
    const offsets = this.topics.positions();
    await batch.encode();
    await this.context.control.publishSchemas(batch.forControl);
    this.intake.keyGuard.confirm();
    const { outbox } = batch;
    const tableEnds = this.tableEnds.after(outbox);
    const checkpoint = JSON.stringify({ ...committed, tableEnds });
    const written = await commit({ outbox, changes, checkpoint, offsets }, this.target);
    this.state.release();

    const lost = this.tableEnds.confirm(written, tableEnds);
    if (lost !== undefined) {
      await this.commitCheckpoint({ ...committed, tableEnds: { ...tableEnds, [lost]: UNREACHABLE_END } });
      throw lostTopic(this.context.manifest, lost);
    }
    this.context.onCommit(this.partition, batch, committed);
    if (Date.now() - this.trimmed.atMs >= TRIM_INTERVAL_MS) {
      await this.trimInbox(committed.inboxOffset);
    }
  }

  private async commitCheckpoint(checkpoint: Checkpoint): Promise<void> {
    const outbox = new Outbox(Date.now());
    await commit({ outbox, changes: new Map(), checkpoint: JSON.stringify(checkpoint), offsets: [] }, this.target);
  }

  private async trimInbox(offset: number): Promise<void> {
    const { log, manifest } = this.context;
    if (offset > this.trimmed.offset) {
      this.trimmed = { offset, atMs: Date.now() };
      await log.trim({ topic: manifest.topics.route, partition: this.partition, offset });
    }
  }
}
