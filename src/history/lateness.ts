import type { Draft } from "./draft.js";
import { type Entry, isRecord, isRedelivery } from "./entry.js";
import { AFTER_ALL, endOf, type Order, startOf } from "./places.js";
import { logPosition } from "./redelivery.js";
import { backwardsFrom, type Frame, frameBefore, type Timeline } from "./timeline.js";

/** Tells which of one key's records `late_window` keeps out. */
export class LateWindow {
  /** No record past this order was received before `oldestMs`. It spares a backfill one search for each record. */
  private searchedFrom: Order = AFTER_ALL;
  private oldestMs: number = Number.POSITIVE_INFINITY;

  constructor(private readonly windowMs: number) {}

  /** False if a record with a later place was received more than the window before this one. */
  admits(draft: Draft, record: Entry): boolean {
    const { horizon } = draft.timeline;
    if (horizon !== undefined && isBehind(horizon, record)) {
      return false;
    }
    const cutOffMs = record.origin.receivedAtMs - this.windowMs;
    const from = endOf(record.place);
    const until = this.oldestMs >= cutOffMs ? this.searchedFrom : AFTER_ALL;
    let oldestMs = Math.min(record.origin.receivedAtMs, until === AFTER_ALL ? Infinity : this.oldestMs);
    for (const entry of from < until ? draft.after(from) : []) {
      if (entry.order > until) {
        break;
      }
      oldestMs = isRecord(entry) ? Math.min(oldestMs, entry.origin.receivedAtMs) : oldestMs;
      if (oldestMs < cutOffMs) {
        return false;
      }
    }
    this.searchedFrom = from < until ? from : until;
    this.oldestMs = oldestMs;
    return true;
  }
}

function isBehind({ entry, summary }: Frame, record: Entry): boolean {
  // The original of a redelivery may be pruned. Its position and time still tell it from a new change.
  const { position, committedAt, source } = record.origin;
  const reached = [summary.highestPosition, logPosition(entry.origin)];
  const repeatsPruned =
    position !== undefined &&
    !isRedelivery(record) &&
    source === entry.origin.source &&
    reached.some((highest) => logPosition(record.origin) <= highest) &&
    (committedAt ?? "") <= (entry.origin.committedAt ?? "");
  return repeatsPruned || record.place <= entry.place;
}

/**
 * The oldest frame that a record received from now on can need: the one before the last place that was reached before
 * the cut-off. Whatever belongs earlier than that place is too late.
 */
export function horizonAt(timeline: Timeline, cutOffMs: number): Frame | undefined {
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (isRecord(entry) && entry.origin.receivedAtMs < cutOffMs) {
      return frameBefore(timeline, startOf(entry.place));
    }
  }
  return undefined;
}
