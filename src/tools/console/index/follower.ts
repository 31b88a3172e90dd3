import type { Manifest } from "../../../engine/control/manifest.js";
import { deployedTopic, readEvents } from "../../../engine/tables/events.js";
import type { Table } from "../../../engine/tables/resolve.js";
import { partitionsOf } from "../../../engine/topics.js";
import type { Topology } from "../../../flow/topology/plan.js";
import type { Bounds, Log } from "../../../log/log.js";
import type { TableIndex } from "./table-index.js";

/** Well within the time for which compaction keeps a retraction. After a longer gap one may have been missed. */
const LONGEST_GAP_MS: number = 6 * 60 * 60 * 1000;

/** Feeds an index the events that it has not had yet. */
export class Follower {
  private readonly offsets = new Map<number, number>();
  private readonly stopper = new AbortController();
  private bounds: readonly Bounds[] = [];
  private running: Promise<void> = Promise.resolve();
  private waiting: Promise<void> | undefined;
  private readAtMs = Date.now();

  constructor(
    private readonly log: Log,
    private readonly topology: Topology,
    readonly table: Table,
    readonly manifest: Manifest,
    readonly index: TableIndex,
  ) {}

  /** False if the index must be built anew. */
  fits({ incarnation, generation, columnsVersion }: Manifest): boolean {
    const own = this.manifest;
    const isSameFlow = incarnation === own.incarnation && generation === own.generation;
    return isSameFlow && columnsVersion === own.columnsVersion && Date.now() - this.readAtMs < LONGEST_GAP_MS;
  }

  /** Resolves once the index has all that was committed before the call. Callers share the next pass. */
  catchUp(): Promise<void> {
    this.waiting ??= this.running.then(() => {
      this.waiting = undefined;
      return this.readToEnd();
    });
    // A failure goes to the callers of its own pass.
    this.running = this.waiting.catch(() => undefined);
    return this.waiting;
  }

  get percent(): number {
    let [read, all] = [0, 0];
    for (const [partition, { start, end }] of this.bounds.entries()) {
      read += Math.max(0, (this.offsets.get(partition) ?? 0) - start);
      all += end - start;
    }
    return Math.min(99, Math.floor((100 * read) / Math.max(1, all)));
  }

  stop(): Promise<void> {
    this.stopper.abort();
    return this.running;
  }

  private async readToEnd(): Promise<void> {
    const { log, table, manifest, offsets } = this;
    const { signal } = this.stopper;
    if (signal.aborted) {
      return;
    }
    this.bounds = await log.bounds(partitionsOf(deployedTopic(table, manifest), manifest.tasks));
    if (this.bounds.some(({ end }, partition) => end > (offsets.get(partition) ?? 0))) {
      for await (const events of readEvents(log, this.topology, table, { from: new Map(offsets), signal })) {
        await this.index.apply(events);
        for (const { partition, offset } of events) {
          offsets.set(partition, offset + 1);
        }
        this.readAtMs = Date.now();
      }
    }
    // Transaction markers and filtered rows may lie between the last event and the end.
    for (const [partition, { end }] of this.bounds.entries()) {
      offsets.set(partition, Math.max(end, offsets.get(partition) ?? 0));
    }
    this.readAtMs = Date.now();
  }
}
