import { withConflictOf, withConflicts } from "./conflicts.js";
import { type Entry, isRecord, vacated } from "./entry.js";
import { isTooLate } from "./lateness.js";
import { markersForRecord, markersForSweep, moveLogTruncates, placedMarkersAfter, type Sweeps } from "./markers.js";
import { placeRecord } from "./placement.js";
import { type Difference, revise } from "./revise.js";
import type { Rules } from "./rules.js";
import { backwardsFrom, frameAt, type Timeline } from "./timeline.js";

/** Adds a record to its key's timeline. Undefined if it is too late, and then nothing has changed. */
export function addRecord(rules: Rules, timeline: Timeline, record: Entry, sweeps: Sweeps): Difference | undefined {
  const { entry, moves, arrivals } = placeRecord(timeline, record);
  if (rules.lateWindowMs !== undefined && isTooLate(timeline, entry, rules.lateWindowMs)) {
    return undefined;
  }
  timeline.arrivals = arrivals;
  if (moves.length > 0) {
    return addWithMoves(rules, timeline, entry, moves, sweeps);
  }
  return revise(rules, timeline, [
    ...withConflicts(rules, timeline, entry),
    ...markersForRecord(timeline, entry, sweeps),
  ]);
}

/** The record takes the place of its earlier self, as after a fix to the rule that it failed. */
export function addRecordAgain(
  rules: Rules,
  timeline: Timeline,
  record: Entry,
  sweeps: Sweeps,
): Difference | undefined {
  const earlier = findEarlierSelf(timeline, record);
  if (earlier === undefined) {
    return addRecord(rules, timeline, record, sweeps);
  }
  if (isHorizon(timeline, earlier)) {
    return undefined;
  }
  if (record.placing === "own" && record.place !== earlier.place) {
    return addWithMoves(rules, timeline, record, [vacated(earlier)], sweeps);
  }
  const { place, order, conflicted } = earlier;
  return revise(rules, timeline, withConflicts(rules, timeline, { ...record, place, order, conflicted }));
}

/** Takes a record out again, as when the flow that it came from retracts it. */
export function withdrawRecord(rules: Rules, timeline: Timeline, recordId: string): Difference {
  const earlier = findRecord(timeline, recordId);
  return revise(rules, timeline, earlier === undefined || isHorizon(timeline, earlier) ? [] : [vacated(earlier)]);
}

/** Brings a truncate or a complete load to one key. */
export function applySweep(rules: Rules, timeline: Timeline, marker: Entry): Difference {
  return revise(rules, timeline, markersForSweep(timeline, marker));
}

function addWithMoves(
  rules: Rules,
  timeline: Timeline,
  entry: Entry,
  moves: readonly Entry[],
  sweeps: Sweeps,
): Difference {
  const added = withConflicts(rules, timeline, entry);
  const moved = moves.map((move) => withConflictOf(added, move));
  const edits = new Map([...added, ...moved].map((edit) => [edit.order, edit]));
  const differences = [revise(rules, timeline, [...edits.values()])];
  // A marker that followed a moved record must find its place again, which it can only do once all have moved.
  const records = [entry, ...moves.filter(isRecord)];
  for (const record of records) {
    differences.push(revise(rules, timeline, placedMarkersAfter(timeline, record, sweeps)));
  }
  differences.push(revise(rules, timeline, moveLogTruncates(timeline, records, sweeps)));
  return {
    bronze: differences.flatMap((difference) => difference.bronze),
    silver: rules.silver.map((_, index) => differences.flatMap((difference) => difference.silver[index] ?? [])),
  };
}

/** What came before the horizon is pruned, so the horizon's own frame cannot be made again. */
function isHorizon(timeline: Timeline, entry: Entry): boolean {
  return entry.order === timeline.horizon?.entry.order;
}

export function findEarlierSelf(timeline: Timeline, { order, origin }: Entry): Entry | undefined {
  const atOwnPlace = frameAt(timeline, order)?.entry;
  const isSelf = atOwnPlace !== undefined && isRecord(atOwnPlace) && atOwnPlace.origin.recordId === origin.recordId;
  return isSelf ? atOwnPlace : findRecord(timeline, origin.recordId);
}

function findRecord(timeline: Timeline, recordId: string): Entry | undefined {
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (isRecord(entry) && entry.origin.recordId === recordId) {
      return entry;
    }
  }
  return undefined;
}
