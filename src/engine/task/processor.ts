import { columnOfRole } from "../../flow/columns/column-set.js";
import { keylessKey, keyOf } from "../../flow/keys.js";
import type { Classified } from "../../flow/records/classifier.js";
import type { ColumnSighting } from "../../flow/records/column-list.js";
import { type Entry, isRepair, REPAIR } from "../../history/entry.js";
import type { Differences } from "../../history/history.js";
import { MAX_ROW_BYTES } from "../../limits.js";
import { type Finding, fatalFinding, hasFatal } from "../../values/finding.js";
import { countLaneExit } from "../counts.js";
import { checkedRecord, Lane } from "../lane/index.js";
import { withBeforeImage } from "./before-images.js";
import { advanceClock, noteCommitTime } from "./clock.js";
import { type Job, JobQueue } from "./job-queue.js";
import { StoredMarkers } from "./markers.js";
import { type OpenKey, OpenKeys, whileCorrecting } from "./open-keys.js";
import { Publisher } from "./publisher.js";
import { SettingsAdvice } from "./settings-advice.js";
import type { Work } from "./work.js";

const TOO_LATE: Finding = fatalFinding(
  "too_late",
  "A record with a later place was received more than late_window before this one. Widen late_window and replay the flow to take it in.",
);

const TOO_LARGE: Finding = fatalFinding(
  "too_large",
  `As JSON, the row has more than ${MAX_ROW_BYTES} bytes. Split it, or leave out its large columns.`,
);

const NOTHING: Differences = [];

/** Applies records to the histories of the keys that this task owns. */
export class Processor {
  readonly publisher: Publisher;
  readonly keys: OpenKeys;
  readonly markers: StoredMarkers;
  /** Undefined if the flow's settings keep all records out of it. */
  readonly lane: Lane | undefined;
  readonly advice: SettingsAdvice;
  private readonly queue: JobQueue;
  private readonly hasStopRule: boolean;

  constructor(private readonly work: Work) {
    const { flow } = work.context.compiled;
    const rules = [...flow.quality, ...flow.silver.flatMap((table) => table.quality)];
    this.publisher = new Publisher(work);
    this.advice = new SettingsAdvice(work);
    this.markers = new StoredMarkers(work);
    this.keys = new OpenKeys(work, this.markers, this.publisher);
    this.lane = showsMissingUpstream(work.context) ? undefined : Lane.open(work, this);
    this.queue = new JobQueue(work.nodes, (jobs) => this.applyGroup(jobs));
    this.hasStopRule = rules.some(({ severity }) => severity === "stop");
  }

  /** It may take effect only at the next `catchUp`, and if it is late, at the next `settle`. */
  applyRecord(classified: Classified, quarantinedAs?: string): void {
    if (!this.isForgotten(classified)) {
      this.queue.add({ classified, quarantinedAs });
    }
    // A stop rule must halt the flow while its record is the one that is being read.
    if (this.hasStopRule) {
      this.queue.drain();
    }
  }

  applyMarker(classified: Classified): void {
    const { load } = classified.delivery.origin;
    this.queue.drain();
    this.markers.add(classified);
    if (classified.kind === "absence" && load !== undefined) {
      this.publisher.staging.complete(load);
    }
  }

  applySighting(sighting: ColumnSighting): void {
    const { columns, revisions, checkpoint } = this.work;
    const { initial } = columns.list;
    // Otherwise the size of a group would decide whether the records before it are padded.
    this.queue.drain();
    columns.add(sighting);
    if (columns.list.initial === initial || !revisions.keepsToInitialColumns) {
      return;
    }
    this.settle();
    revisions.setInitialColumns(columns.list.initial);
    const isPlanned = checkpoint.sweeps.some(({ kind, cursor }) => kind === "reconsider" && cursor === undefined);
    if (checkpoint.census.keys > 0 && !isPlanned) {
      checkpoint.sweeps.push({ kind: "reconsider" });
    }
  }

  /** Applies the records that wait for their keys' state to be read. */
  async catchUp(): Promise<void> {
    await this.queue.untilRead();
    this.queue.drain();
  }

  /** Applies the records that it has been given, but for late ones. */
  drain(): void {
    this.queue.drain();
  }

  /** Applies and publishes all that it has been given. */
  settle(): void {
    this.queue.drain();
    this.keys.settle();
    this.lane?.settle();
  }

  /** Whether a record counts for the flow's columns. That must not depend on its key's other records. */
  passesOwnChecks(classified: Classified): boolean {
    const entry = this.check(classified, true);
    return !hasFatal(entry.findings) && !entry.row.isTooLarge();
  }

  isForgotten({ delivery, shape }: Pick<Classified, "delivery" | "shape">): boolean {
    const { control, manifest } = this.work.context;
    const forgotten = control.forgottenOf(manifest.flow);
    const keyUnder = (columns: readonly string[]): string =>
      columns.length === 0 ? keylessKey(shape.serialise(delivery.row).hash) : keyOf(delivery.row, columns);
    return forgotten.all.length > 0 && forgotten.covers(delivery.origin, keyUnder);
  }

  private applyGroup(jobs: readonly Job[]): void {
    const { lane, work } = this;
    const entries = jobs.map(({ classified }) => this.check(classified));
    if (lane === undefined) {
      countLaneExit(work.batch.counts, "settings", jobs.length);
      this.applyChecked(jobs, entries);
      return;
    }
    for (let first = 0; first < jobs.length; ) {
      const { length, exit } = lane.takeRun(jobs.length - first, (index) =>
        checkedRecord(work, this.advice, jobs[first + index] as Job, entries[first + index] as Entry),
      );
      countLaneExit(work.batch.counts, "decoding", length);
      first += length;
      if (exit !== undefined) {
        countLaneExit(work.batch.counts, exit);
        this.applyChecked([jobs[first] as Job], [entries[first] as Entry]);
        first++;
      }
    }
  }

  /** A record's way through its task. Taking a group through each stage is quicker than each record through all. */
  private applyChecked(jobs: readonly Job[], entries: readonly Entry[]): void {
    const { keys, publisher } = this;
    const opened = new Map<string, OpenKey>();
    for (const { classified } of jobs) {
      if (!opened.has(classified.key)) {
        opened.set(classified.key, keys.open(classified.key, classified.keyColumns));
      }
    }
    const keysOfJobs = jobs.map(({ classified }) => opened.get(classified.key) as OpenKey);

    const differences = jobs.map((job, index) =>
      this.apply(job, entries[index] as Entry, keysOfJobs[index] as OpenKey),
    );

    keysOfJobs.forEach((openKey, index) => {
      keys.close(openKey, (entries[index] as Entry).row.members.length);
    });
    keysOfJobs.forEach(({ key }, index) => {
      publisher.publishBronze(key, differences[index] as Differences);
    });
    keysOfJobs.forEach(({ key }, index) => {
      publisher.publishSilver(key, differences[index] as Differences);
    });
    keys.settleIfMany();
  }

  /** A record on which an expression fails must not put its rivals in conflict, so there that is found out first. */
  private check(classified: Classified, triesExpressions: boolean = false): Entry {
    const { context, revisions, batch } = this.work;
    const { keyColumns, delivery } = classified;
    const runId = isRepair(delivery.origin) ? REPAIR : context.runId;
    const validation = { revision: revisions.current, runId, atMs: batch.validatedAtMs() };
    const entry = context.compiled.entries.record(classified, delivery.origin, validation);
    const mustTry = triesExpressions || revisions.rulesFor(keyColumns).onTie === "conflict";
    const failures = mustTry || this.hasStopRule ? revisions.failuresOf(entry, keyColumns) : [];
    return mustTry && failures.length > 0 ? { ...entry, findings: [...entry.findings, ...failures] } : entry;
  }

  private apply({ classified, quarantinedAs }: Job, checked: Entry, opened: OpenKey): Differences {
    const { quarantine } = this.publisher;
    const { key, history } = opened;
    const entry = withBeforeImage(this.work, checked, classified, opened);
    if (entry.kind === "upsert") {
      this.advice.consider(entry, classified, history);
    }
    if (entry.row.isTooLarge()) {
      if (quarantinedAs === undefined) {
        quarantine.refuse({ at: entry.origin, raw: undefined, part: undefined, key, finding: TOO_LARGE });
      }
      return NOTHING;
    }
    const wasOutsideBronze = quarantinedAs !== undefined && history.earlierSelf(entry) === undefined;
    const edit = (): Differences | undefined => this.edit(opened, entry, classified);
    const differences = history.isSettled ? edit() : whileCorrecting(opened, edit);
    if (differences === undefined) {
      if (quarantinedAs === undefined) {
        quarantine.keepOut(key, entry, TOO_LATE);
      }
      return NOTHING;
    }
    if (wasOutsideBronze) {
      quarantine.retract(quarantinedAs);
    }
    // In a replay a repair comes ahead of its time, and must not have history pruned early.
    if (!isRepair(entry.origin)) {
      advanceClock(this.work, entry.origin.receivedAtMs);
    }
    noteCommitTime(this.work.batch, entry.origin.committedAt);
    return differences;
  }

  private edit({ history }: OpenKey, entry: Entry, { delivery }: Classified): Differences | undefined {
    switch (delivery.mode) {
      case "new":
        return history.add(entry);
      case "withdraw":
        return history.withdraw(entry);
      case "again":
        return history.addAgain(entry);
      case "ensure": {
        const earlier = history.earlierSelf(entry);
        const isAsItWas = earlier?.content === entry.content && hasFatal(earlier.findings) === hasFatal(entry.findings);
        return isAsItWas ? NOTHING : history.addAgain(entry);
      }
    }
  }
}

/** The lane takes every delete for a feed's own, but another flow's bronze also has those that an extract made. */
function showsMissingUpstream({ compiled, manifest }: Work["context"]): boolean {
  const hasColumn = (layer: "bronze" | "silver"): boolean =>
    columnOfRole(manifest.columns, layer, "is_missing") !== undefined;
  const readsBronze = compiled.flow.sources.some(({ flow }) => flow?.endsWith(".bronze"));
  return readsBronze && (hasColumn("bronze") || hasColumn("silver"));
}
