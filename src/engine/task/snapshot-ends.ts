import { RAW_FLAG } from "../../flow/headers.js";
import { millisToText } from "../../flow/records/times.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import type { Origin } from "../../history/entry.js";
import { untilStable } from "../../log/until-stable.js";
import { positionName } from "../../sources/addresses.js";
import { readerOf } from "../input/topic-reader.js";
import { decodeOrigin } from "../state/origin-codec.js";
import { readUnfilteredEvents } from "../tables/events.js";
import { foldEvents } from "../tables/fold.js";
import { ownTable } from "../tables/resolve.js";
import { partitionsOf } from "../topics.js";
import { readCheckpoint } from "./checkpoint.js";
import type { Intake } from "./intake.js";
import type { StoredMarkers } from "./markers.js";
import type { Work } from "./work.js";

/** How long a connector's rows may take to reach the other partitions, after its last has reached one. */
const GRACE_MS = 5000;
const CHECK_INTERVAL_MS = 100;

/**
 * Holds back the end of a snapshot that this task has read, since it can overtake rows in other partitions, whose keys
 * it would delete for a moment. It goes out once all that the source had by then has been read, and so routed.
 */
export class SnapshotEnds {
  private oldest: { readonly dueAtMs: number; endOffsets?: readonly number[] } | undefined;
  private checkedAtMs = 0;

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
    private readonly markers: StoredMarkers,
  ) {}

  untilCheckMs(): number {
    const { checkpoint, context } = this.work;
    return checkpoint.snapshotEnds?.length && context.readsSources ? CHECK_INTERVAL_MS : Number.POSITIVE_INFINITY;
  }

  /** Any file may hold more of a snapshot, so one from files waits until they are all read. */
  async releaseOldest(isReadingFiles: boolean): Promise<void> {
    const { checkpoint, context } = this.work;
    const text = context.readsSources ? checkpoint.snapshotEnds?.[0] : undefined;
    if (text === undefined || Math.abs(Date.now() - this.checkedAtMs) < CHECK_INTERVAL_MS) {
      return;
    }
    const end = decodeOrigin(text);
    const source = context.compiled.flow.sources[end.source] as FlowSource;
    if (source.topic === undefined ? isReadingFiles : !(await this.isReadThrough(end, source, source.topic))) {
      return;
    }
    if (await this.hasUnreadMessage(end)) {
      const { flow } = context.manifest;
      const flaw = "one of its messages is in quarantine, unread. Mend that and take a new snapshot";
      context.logger.warn({ flow }, `${flow}: no key is deleted or counted as missing from a snapshot, since ${flaw}.`);
    } else {
      this.intake.announce(end);
    }
    checkpoint.snapshotEnds?.shift();
    this.work.batch.hasMoved = true;
    this.oldest = undefined;
  }

  private async isReadThrough(end: Origin, source: FlowSource, topic: string): Promise<boolean> {
    const { context, checkpoint, partition: own } = this.work;
    const { log, manifest } = context;
    const partitions = partitionsOf(topic, context.partitionCount(topic));
    if (partitions.length === 1) {
      return true;
    }
    this.checkedAtMs = Date.now();
    this.oldest ??= { dueAtMs: Math.min(end.receivedAtMs, Date.now()) + GRACE_MS };
    if (Date.now() < this.oldest.dueAtMs) {
      return false;
    }
    this.oldest.endOffsets ??= (await log.bounds(partitions)).map(({ written }) => written);
    for (const [partition, endOffset] of this.oldest.endOffsets.entries()) {
      const task = readerOf(source, partition, manifest.tasks);
      const positions = (task === own ? checkpoint : await readCheckpoint(log, manifest, task))?.positions;
      if ((positions?.[positionName(end.source, partition)]?.offset ?? 0) < endOffset) {
        return false;
      }
    }
    return true;
  }

  /** Such a message may be the row of a key that would seem to be missing. */
  private async hasUnreadMessage(end: Origin): Promise<boolean> {
    const { log, topology, compiled, manifest } = this.work.context;
    const quarantine = ownTable(compiled.flow, "quarantine");
    const start = this.markers.snapshotsOf(end).startOf(end) ?? "";
    const isInSnapshot = ({ source, arrival, receivedAtMs }: Origin): boolean =>
      source === end.source && arrival < end.arrival && millisToText(receivedAtMs) >= start;
    await this.work.flush();
    await untilStable(log, partitionsOf(quarantine.topic, manifest.tasks));
    for await (const rows of foldEvents(readUnfilteredEvents(log, topology, quarantine))) {
      if (rows.some(({ flags, origin }) => flags.includes(RAW_FLAG) && isInSnapshot(decodeOrigin(origin)))) {
        return true;
      }
    }
    return false;
  }
}
