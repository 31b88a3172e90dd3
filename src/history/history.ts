import { isAlive } from "./advance.js";
import { markConflicts } from "./conflicts.js";
import { Draft } from "./draft.js";
import { type Entry, isRecord, isRedelivery, type Origin } from "./entry.js";
import { LateWindow, needsPruned } from "./lateness.js";
import type { Markers } from "./markers.js";
import { type Placement, placeAllAnew, placeRecord } from "./placement.js";
import { BEFORE_ALL, NO_PLACE, type Order } from "./places.js";
import { RecordFinder } from "./record-finder.js";
import { noteOriginal } from "./redelivery.js";
import { type Difference, revise } from "./revise.js";
import type { Rules } from "./rules.js";
import type { Timeline } from "./timeline.js";

/** What to publish, in this order. */
export type Differences = readonly Difference[];

const NOTHING: Differences = [];

/**
 * One key's history, open for changes. A record in order takes effect at once, so it always has events of its own.
 * Every other edit waits for `settle`, so that a backfill reworks the history once and only its net effect is published.
 */
export class KeyHistory {
  private waiting: Draft;
  private needsPlacing = false;
  private readonly window: LateWindow | undefined;
  private records: RecordFinder | undefined;

  constructor(
    private readonly rules: Rules,
    private readonly timeline: Timeline,
    private readonly markers: Markers,
  ) {
    this.waiting = new Draft(timeline);
    this.window = rules.lateWindowMs === undefined ? undefined : new LateWindow(rules.lateWindowMs);
  }

  get isSettled(): boolean {
    return this.waiting.edits.length === 0 && !this.needsPlacing;
  }

  /** Undefined if the record is too late, and then nothing has changed. */
  add(record: Entry): Differences | undefined {
    const placement = placeRecord(this.waiting, record, this.rules.scale);
    const isPruned = needsPruned(this.waiting, placement, this.rules.scale);
    if (isPruned || this.window?.admits(this.waiting, placement.entry) === false) {
      return undefined;
    }
    // Edits before the last place can go on waiting, since they have no say in where this record and its rivals stand.
    const lastWaiting = this.waiting.edits.at(-1);
    const waitsAtEnd = lastWaiting !== undefined && lastWaiting.place >= (this.timeline.last?.entry.place ?? NO_PLACE);
    if (waitsAtEnd && this.isInOrder(placement)) {
      const earlier = this.settle();
      return [...earlier, ...this.enter(placeRecord(this.waiting, record, this.rules.scale))];
    }
    return this.enter(placement);
  }

  /** The record takes the place of its earlier self, as after a fix to the rule that it failed. */
  addAgain(record: Entry): Differences | undefined {
    const earlier = this.earlierSelf(record);
    if (earlier === undefined) {
      return this.add(record);
    }
    const moves = record.placing === "own" && record.place !== earlier.place;
    const { place, order, original } = moves ? record : earlier;
    if (!this.waiting.canEdit(earlier.order) || !this.waiting.canEdit(order)) {
      return undefined;
    }
    const entry = { ...record, place, order, original };
    if (moves) {
      this.remove(earlier);
    }
    this.records?.remember(entry);
    return this.wait(entry);
  }

  /** Takes a record out again, as when the flow that it came from retracts it. */
  withdraw(record: Entry): Differences {
    const earlier = this.earlierSelf(record);
    if (earlier !== undefined) {
      this.remove(earlier);
    }
    return NOTHING;
  }

  earlierSelf({ order, origin }: Entry): Entry | undefined {
    const atOwnPlace = this.waiting.at(order);
    if (atOwnPlace !== undefined && isRecord(atOwnPlace) && atOwnPlace.origin.recordId === origin.recordId) {
      return atOwnPlace;
    }
    this.records ??= new RecordFinder(this.waiting);
    return this.records.find(origin.recordId);
  }

  /** The key's last entry, if that is the record which arrived last, or a redelivery of it. */
  newestIfLast(): Entry | undefined {
    const [entry] = this.waiting.before();
    return entry?.place === this.timeline.arrivals.newestPlace ? entry : undefined;
  }

  /** True if the record's sequence would put it before a delete that has none, and that the database made earlier. */
  staysDeletedAfter(record: Entry): boolean {
    const [last] = this.waiting.before();
    if (last?.placing !== "follows" || record.placing !== "own" || last.order < record.order) {
      return false;
    }
    const inLog = ({ origin }: Entry): string => `${origin.committedAt ?? ""} ${origin.position ?? ""}`;
    return record.origin.arrival > last.origin.arrival && inLog(record) > inLog(last);
  }

  /** True if the record is no redelivery, and would stand behind all others. */
  isAppended(record: Entry): boolean {
    const placement = placeRecord(this.waiting, record, this.rules.scale);
    return !isRedelivery(placement.entry) && this.isInOrder(placement);
  }

  /** The key must be settled. */
  isMissingFrom(snapshotEnd: Origin): boolean {
    const { last } = this.timeline;
    const snapshots = this.markers.snapshotsOf(snapshotEnd);
    return last !== undefined && isAlive(last.summary) && snapshots.lacks(this.waiting, snapshotEnd);
  }

  /** Brings the key the truncates and complete loads that the flow has gained since it was last opened. */
  meet(added: readonly Entry[]): Differences {
    this.markers.bring(this.waiting, added);
    const first = this.waiting.edits[0];
    return first !== undefined && first.order > this.lastOrder() ? this.settle() : NOTHING;
  }

  /** True if the marker belongs before the horizon, where it can no longer delete the key. */
  hasPrunedPlaceOf(marker: Entry): boolean {
    return this.timeline.horizon !== undefined && !this.markers.followsAnyOf(this.waiting, marker);
  }

  /** Works the whole history out again, for rules that now make something else of old records. */
  reconsider(): Differences {
    for (const entry of this.waiting.after(BEFORE_ALL)) {
      this.waiting.put(entry);
    }
    return this.settle();
  }

  /** Applies the edits that wait. */
  settle(): Differences {
    if (this.isSettled) {
      return NOTHING;
    }
    const draft = this.waiting;
    if (this.needsPlacing) {
      this.timeline.arrivals = placeAllAnew(draft, this.rules.scale);
    }
    this.waiting = new Draft(this.timeline);
    this.needsPlacing = false;
    this.records = undefined;
    return [this.apply(draft)];
  }

  /** Every edit goes this way: first the further edits that it calls for, and then their effect on the tables. */
  private apply(draft: Draft): Difference {
    if (this.rules.onTie === "conflict") {
      markConflicts(draft);
    }
    this.markers.followEdits(draft);
    return revise(this.rules, draft);
  }

  private enter(placement: Placement): Differences {
    const { entry, arrivals, unsettlesOthers } = placement;
    this.timeline.arrivals = arrivals;
    this.needsPlacing ||= unsettlesOthers;
    this.records?.remember(entry);
    if (!this.isInOrder(placement)) {
      return this.wait(entry);
    }
    const draft = new Draft(this.timeline);
    draft.put(entry);
    return [this.apply(draft)];
  }

  private isInOrder({ entry: { order }, unsettlesOthers }: Placement): boolean {
    return !unsettlesOthers && order > this.lastOrder() && order > (this.waiting.edits.at(-1)?.order ?? BEFORE_ALL);
  }

  private wait(entry: Entry): Differences {
    this.waiting.put(entry);
    noteOriginal(this.waiting, entry);
    return NOTHING;
  }

  /** A redelivery may have repeated the record, or a delete followed it, and the next delete would. */
  private remove(record: Entry): void {
    const { newest, newestDependent } = this.timeline.arrivals;
    this.waiting.remove(record);
    this.needsPlacing ||= record.origin.arrival <= newestDependent || record.origin.arrival === newest;
  }

  private lastOrder(): Order {
    return this.timeline.last?.entry.order ?? BEFORE_ALL;
  }
}
