import { type Entry, isRecord, isRedelivery } from "./entry.js";
import { logPosition } from "./redelivery.js";
import { backwardsFrom, type Frame, forwardsFrom, frameBefore, type Timeline } from "./timeline.js";

/** True if a record with a later place was received more than the window before this one. */
export function isTooLate(timeline: Timeline, record: Entry, windowMs: number): boolean {
  if (timeline.horizon !== undefined && isBehind(timeline.horizon, record)) {
    return true;
  }
  const firstLater = timeline.split((frame) => frame.entry.place <= record.place).after;
  for (const { entry } of forwardsFrom(timeline, firstLater)) {
    if (isRecord(entry) && entry.origin.receivedAtMs < record.origin.receivedAtMs - windowMs) {
      return true;
    }
  }
  return false;
}

function isBehind(horizon: Frame, record: Entry): boolean {
  // The original of a redelivery may be pruned. Its position and time still tell it from a new change.
  const { position, committedAt } = record.origin;
  const repeatsPruned =
    position !== undefined &&
    !isRedelivery(record) &&
    record.origin.source === horizon.entry.origin.source &&
    logPosition(record.origin) <= horizon.summary.highestPosition &&
    (committedAt ?? "") <= (horizon.entry.origin.committedAt ?? "");
  return repeatsPruned || record.place <= horizon.entry.place;
}

/**
 * The oldest frame that a record received from now on can need: the one before the last place that was reached before
 * the cut-off. Whatever belongs earlier than that place is too late.
 */
export function horizonAt(timeline: Timeline, cutOffMs: number): Frame | undefined {
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (isRecord(entry) && entry.origin.receivedAtMs < cutOffMs) {
      return frameBefore(timeline, `${entry.place} `);
    }
  }
  return undefined;
}
