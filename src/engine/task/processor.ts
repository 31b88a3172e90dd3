import { columnsOfKey, keylessKey, keyOf } from "../../flow/keys.js";
import type { Classified } from "../../flow/records/classifier.js";
import type { Entry } from "../../history/entry.js";
import { addRecord, addRecordAgain, applySweep, findEarlierSelf, withdrawRecord } from "../../history/history.js";
import { horizonAt } from "../../history/lateness.js";
import { isPastAllPositions } from "../../history/redelivery.js";
import { type Difference, NO_DIFFERENCE, restate } from "../../history/revise.js";
import type { Rules } from "../../history/rules.js";
import { MAX_ROW_BYTES } from "../../limits.js";
import { type Finding, fatalFinding, hasFatal } from "../../values/finding.js";
import { digestOf } from "../../values/stored-row.js";
import { changeOrigin } from "../state/origin-codec.js";
import { StoredTimeline } from "../state/stored-timeline.js";
import type { Sweep } from "./checkpoint.js";
import { type Job, JobQueue } from "./job-queue.js";
import { Markers } from "./markers.js";
import { Publisher } from "./publisher.js";
import type { Work } from "./work.js";

const TOO_LATE: Finding = fatalFinding(
  "too_late",
  "A record with a later place was received more than late_window before this one. Widen late_window and replay the flow to take it in.",
);

const TOO_LARGE: Finding = fatalFinding(
  "too_large",
  `As JSON, the row has more than ${MAX_ROW_BYTES} bytes. Split it, or leave out its large columns.`,
);

/** Applies records to the histories of the keys that this task owns. */
export class Processor {
  readonly publisher: Publisher;
  private readonly markers: Markers;
  private readonly queue: JobQueue;
  private readonly hasStopRule: boolean;

  constructor(private readonly work: Work) {
    const { flow } = work.context.compiled;
    const rules = [...flow.quality, ...flow.silver.flatMap((table) => table.quality)];
    this.publisher = new Publisher(work);
    this.markers = new Markers(work);
    this.queue = new JobQueue(work.nodes, (jobs) => this.applyGroup(jobs));
    this.hasStopRule = rules.some(({ severity }) => severity === "stop");
  }

  /** It may take effect only at the next `catchUp`. */
  applyRecord(classified: Classified, quarantinedAs?: string): void {
    if (quarantinedAs !== undefined) {
      this.catchUp();
    }
    if (!this.isForgotten(classified)) {
      this.queue.add({ classified, quarantinedAs });
    }
    // A stop rule must halt the flow while its record is the one that is being read.
    if (this.hasStopRule || quarantinedAs !== undefined) {
      this.catchUp();
    }
  }

  /** Applies the records that are waiting. Must come before a commit, and before anything else touches the keys. */
  catchUp(): void {
    this.queue.drain();
  }

  /** `catchUp` is quicker after this, because it need not repeat the reads that are under way. */
  untilRead(): Promise<unknown> {
    return this.queue.untilRead();
  }

  private applyGroup(jobs: readonly Job[]): void {
    const entries = jobs.map(({ classified }) => this.entryOf(classified));
    const timelines = new Map<string, StoredTimeline>();
    for (const { classified } of jobs) {
      if (!timelines.has(classified.key)) {
        timelines.set(classified.key, this.open(classified));
      }
    }
    const differences = jobs.map((job, index) =>
      this.revise(job, entries[index] as Entry, timelines.get(job.classified.key) as StoredTimeline),
    );
    for (const timeline of timelines.values()) {
      timeline.save();
    }
    jobs.forEach(({ classified }, index) => {
      this.publisher.publishBronze(classified.key, differences[index] as Difference);
    });
    jobs.forEach(({ classified }, index) => {
      this.publisher.publishSilver(classified.key, differences[index] as Difference);
    });
  }

  applyMarker(classified: Classified): void {
    const { load } = classified.delivery.origin;
    this.catchUp();
    this.markers.add(classified);
    if (classified.kind === "absence" && load !== undefined) {
      this.publisher.staging.complete(load);
    }
  }

  /** One key's part in a sweep. */
  sweepKey(sweep: Exclude<Sweep, { kind: "swap" }>, key: string): void {
    const rules = this.work.revisions.rulesFor(columnsOfKey(key));
    const timeline = new StoredTimeline(this.work.nodes, key);
    if (sweep.kind === "marker") {
      this.publisher.publish(key, applySweep(rules, timeline, this.markers.at(sweep.index)));
    } else if (sweep.kind === "restate") {
      this.publisher.publish(key, restate(rules, timeline));
    } else {
      const horizon = horizonAt(timeline, sweep.cutOffMs);
      if (horizon !== undefined) {
        timeline.pruneBefore(horizon);
      }
    }
    timeline.save();
  }

  isForgotten({ delivery, shape }: Pick<Classified, "delivery" | "shape">): boolean {
    const { control, manifest } = this.work.context;
    const forgotten = control.forgottenOf(manifest.flow);
    const keyUnder = (columns: readonly string[]): string =>
      columns.length === 0 ? keylessKey(shape.serialise(delivery.row).hash) : keyOf(delivery.row, columns);
    return forgotten.all.length > 0 && forgotten.covers(delivery.origin, keyUnder);
  }

  /** A sweep that has not reached the key goes first, so that its events come in the order of the input. */
  private open({ key, keyColumns }: Classified): StoredTimeline {
    const timeline = new StoredTimeline(this.work.nodes, key);
    for (const sweep of this.work.checkpoint.sweeps) {
      if (sweep.kind === "marker") {
        const rules = this.work.revisions.rulesFor(keyColumns);
        this.publisher.publish(key, applySweep(rules, timeline, this.markers.at(sweep.index)));
        timeline.save();
      }
    }
    return timeline;
  }

  private entryOf(classified: Classified): Entry {
    const { context, revisions, batch } = this.work;
    const { keyColumns, delivery } = classified;
    const validation = { revision: revisions.current, runId: context.runId, atMs: batch.validatedAtMs() };
    const entry = context.compiled.entries.record(classified, delivery.origin, validation);
    const failures = revisions.rulesFor(keyColumns).onTie === "conflict" ? revisions.failuresOf(entry, keyColumns) : [];
    return failures.length === 0 ? entry : { ...entry, findings: [...entry.findings, ...failures] };
  }

  private revise({ classified, quarantinedAs }: Job, checked: Entry, timeline: StoredTimeline): Difference {
    const { quarantine } = this.publisher;
    const { key, keyColumns } = classified;
    const entry = withBefore(checked, classified, timeline);
    if (isTooLarge(entry.row.members)) {
      if (quarantinedAs === undefined) {
        quarantine.refuse({ at: entry.origin, raw: undefined, part: undefined, key, finding: TOO_LARGE });
      }
      return NO_DIFFERENCE;
    }
    const wasOutsideBronze = quarantinedAs !== undefined && findEarlierSelf(timeline, entry) === undefined;
    const difference = this.change(this.work.revisions.rulesFor(keyColumns), timeline, entry, classified);
    if (difference === undefined) {
      if (quarantinedAs === undefined) {
        quarantine.keepOut(key, entry, TOO_LATE);
      }
      return NO_DIFFERENCE;
    }
    if (wasOutsideBronze) {
      quarantine.retract(quarantinedAs);
    }
    this.advanceClock(entry.origin.receivedAtMs);
    return difference;
  }

  private change(
    rules: Rules,
    timeline: StoredTimeline,
    entry: Entry,
    { delivery }: Classified,
  ): Difference | undefined {
    switch (delivery.mode) {
      case "new":
        return addRecord(rules, timeline, entry, this.markers);
      case "withdraw":
        return withdrawRecord(rules, timeline, entry.origin.recordId);
      case "again":
        return addRecordAgain(rules, timeline, entry, this.markers);
      case "ensure": {
        const earlier = findEarlierSelf(timeline, entry);
        const isAsItWas = earlier !== undefined && hasFatal(earlier.findings) === hasFatal(entry.findings);
        return isAsItWas ? NO_DIFFERENCE : addRecordAgain(rules, timeline, entry, this.markers);
      }
    }
  }

  private advanceClock(receivedAtMs: number): void {
    const { checkpoint, context, batch } = this.work;
    const windowMs = context.compiled.flow.lateWindowMs;
    // One record from the far future must not prune everything.
    checkpoint.streamTimeMs = Math.max(checkpoint.streamTimeMs, Math.min(receivedAtMs, batch.validatedAtMs()));
    if (windowMs === undefined || checkpoint.streamTimeMs - checkpoint.prunedAtMs <= windowMs / 2) {
      return;
    }
    checkpoint.prunedAtMs = checkpoint.streamTimeMs;
    // One that has not begun is overtaken by this one.
    const waiting = checkpoint.sweeps.findIndex(({ kind, cursor }) => kind === "prune" && cursor === undefined);
    const prune: Sweep = { kind: "prune", cutOffMs: checkpoint.streamTimeMs - windowMs };
    checkpoint.sweeps[waiting < 0 ? checkpoint.sweeps.length : waiting] = prune;
  }
}

function isTooLarge(json: string): boolean {
  return json.length > MAX_ROW_BYTES / 3 && Buffer.byteLength(json) > MAX_ROW_BYTES;
}

/** The row before the change is only worth hashing where the record could be taken for a redelivery. */
function withBefore(entry: Entry, { delivery: { before } }: Classified, timeline: StoredTimeline): Entry {
  const needsBefore = before !== undefined && !isPastAllPositions(timeline, entry.origin);
  return needsBefore ? { ...entry, origin: changeOrigin(entry.origin, { before: digestOf(before()) }) } : entry;
}
