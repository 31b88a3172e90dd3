import { isAlive } from "./advance.js";
import { AFTER, type Entry, isMarker, isRecord, orderOf, vacated } from "./entry.js";
import { backwardsFrom, frameAfter, frameAt, frameBefore, type Timeline } from "./timeline.js";

/**
 * The flow's events that touch every key, as markers. A key's timeline holds only those that can matter to it: after
 * each of its records, the next one.
 */
export interface Sweeps {
  /** Complete loads of full extracts, sorted by order. */
  readonly absences: readonly Entry[];
  /** Truncates with a place, sorted by order. */
  readonly truncates: readonly Entry[];
  /** Truncates from a database log, sorted by `rankOf`. Each follows the key's last record that precedes it. */
  readonly logTruncates: readonly Entry[];
}

export function rankOf({ origin }: Entry): string {
  return (origin.position ?? "") + origin.arrival;
}

/** The edits that bring a new truncate or complete load to one key. */
export function markersForSweep(timeline: Timeline, marker: Entry): Entry[] {
  if (marker.placing === "follows") {
    return followingMarker(timeline, marker);
  }
  const previous = frameBefore(timeline, marker.order);
  if (previous === undefined || frameAt(timeline, marker.order) !== undefined) {
    return [];
  }
  const wasDelivered = marker.kind === "absence" && previous.entry.place === marker.place;
  const isGoneAlready = isMarker(previous.entry) && !isAlive(previous.summary);
  return wasDelivered || isGoneAlready ? [] : [marker];
}

/** The edits that bring the truncates and complete loads which lie after a new record to its key. */
export function markersForRecord(timeline: Timeline, record: Entry, sweeps: Sweeps): Entry[] {
  const placed = placedMarkersAfter(timeline, record, sweeps);
  return sweeps.logTruncates.length === 0 ? placed : [...placed, ...moveLogTruncates(timeline, [record], sweeps)];
}

/** Of those, the ones that have a place of their own. */
export function placedMarkersAfter(timeline: Timeline, record: Entry, sweeps: Sweeps): Entry[] {
  const edits: Entry[] = [];
  const nextAbsence = firstWhere(sweeps.absences, (marker) => marker.place > record.place);
  const nextTruncate = firstWhere(sweeps.truncates, (marker) => marker.order > record.order);
  for (const marker of [nextAbsence, nextTruncate]) {
    if (marker !== undefined && !isCovered(timeline, record, marker)) {
      edits.push(marker);
    }
  }
  return edits;
}

/** True if the timeline has the marker, or a record nearer to it that has seen to that. */
function isCovered(timeline: Timeline, record: Entry, marker: Entry): boolean {
  const nearest = timeline.split((frame) => frame.entry.order <= marker.order).before?.entry;
  return nearest !== undefined && nearest.order > record.order && (nearest.order === marker.order || isRecord(nearest));
}

/** By position where both have one from the same log, else by arrival. */
function precedes({ origin: record }: Entry, { origin: truncate }: Entry): boolean {
  if (record.source === truncate.source && record.position !== undefined && truncate.position !== undefined) {
    return record.position < truncate.position;
  }
  return record.arrival < truncate.arrival;
}

function behind(record: Entry, truncate: Entry): Entry {
  const place = record.place + AFTER + AFTER + rankOf(truncate);
  return { ...truncate, place, order: orderOf(place, truncate.origin.arrival) };
}

function followingMarker(timeline: Timeline, truncate: Entry): Entry[] {
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (isRecord(entry) && precedes(entry, truncate)) {
      const marker = behind(entry, truncate);
      const next = frameAfter(timeline, entry.place + AFTER + AFTER)?.entry;
      const isGoneAlready = next?.kind === "truncate" && next.order <= marker.order;
      return isGoneAlready ? [] : [marker];
    }
  }
  return [];
}

/**
 * The truncates that belong after these newly placed records may so far have followed others. The timeline must hold
 * all of the records but the earliest.
 */
export function moveLogTruncates(timeline: Timeline, records: readonly Entry[], sweeps: Sweeps): Entry[] {
  const isAffected = (truncate: Entry): boolean => records.some((record) => precedes(record, truncate));
  const truncates = sweeps.logTruncates.filter(isAffected);
  if (truncates.length === 0) {
    return [];
  }
  const earliest = records.reduce((least, record) => (record.order < least.order ? record : least));
  const existing = new Map<string, Entry>();
  const laterRecords: Entry[] = [];
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (entry.kind === "truncate" && entry.placing === "follows" && isAffected(entry)) {
      existing.set(entry.order, entry);
    } else if (isRecord(entry) && entry.order > earliest.order) {
      laterRecords.push(entry);
    } else if (
      isRecord(entry) &&
      entry.order < earliest.order &&
      truncates.every((truncate) => precedes(entry, truncate))
    ) {
      break;
    }
  }
  const added: Entry[] = [];
  let unplaced = truncates;
  for (const anchor of [...laterRecords, earliest]) {
    const first = unplaced.find((truncate) => precedes(anchor, truncate));
    const marker = first === undefined ? undefined : behind(anchor, first);
    if (marker !== undefined && !existing.delete(marker.order)) {
      added.push(marker);
    }
    unplaced = unplaced.filter((truncate) => !precedes(anchor, truncate));
  }
  return [...[...existing.values()].map(vacated), ...added];
}

function firstWhere(sorted: readonly Entry[], isLater: (marker: Entry) => boolean): Entry | undefined {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isLater(sorted[middle] as Entry)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return sorted[low];
}
