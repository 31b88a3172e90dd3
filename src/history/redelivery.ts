import { sortableInteger } from "../values/sortable.js";
import { type Entry, isRecord, isRedelivery, type Origin } from "./entry.js";
import { type Frame, frameAt, type Timeline } from "./timeline.js";

/** A position that is unique across the flow's sources. Empty where the source gives none. */
export function logPosition({ source, position }: Origin): string {
  return position === undefined ? "" : sortableInteger(source) + position;
}

/** True if no earlier record of the key can be this one's original. */
export function isPastAllPositions(timeline: Timeline, origin: Origin): boolean {
  return origin.position === undefined || logPosition(origin) > (timeline.last?.summary.highestPosition ?? "");
}

/** What a redelivery shares with its original. */
export function identityOf({ origin, row, kind }: Entry): string {
  return `sent ${logPosition(origin)} ${origin.committedAt} ${origin.code} ${kind === "upsert" ? row.digest() : ""}`;
}

/** Most records raise the key's highest position, so a search finds them. The others need a note. */
export function noteIfOutOfPosition(timeline: Timeline, previous: Frame | undefined, entry: Entry): void {
  const hasPosition = isRecord(entry) && entry.origin.position !== undefined && !isRedelivery(entry);
  if (!hasPosition || previous === undefined || logPosition(entry.origin) > previous.summary.highestPosition) {
    return;
  }
  const identity = identityOf(entry);
  // An earlier record comes here again when its frame is reworked, and must not displace a later twin.
  if ((notedOriginal(timeline, identity)?.origin.arrival ?? "") < entry.origin.arrival) {
    timeline.note(identity, entry.order);
  }
}

function notedOriginal(timeline: Timeline, identity: string): Entry | undefined {
  const order = timeline.recall(identity);
  return ifOriginal(order === undefined ? undefined : frameAt(timeline, order)?.entry, identity);
}

function ifOriginal(entry: Entry | undefined, identity: string): Entry | undefined {
  const isOriginal = entry !== undefined && isRecord(entry) && !isRedelivery(entry) && identityOf(entry) === identity;
  return isOriginal ? entry : undefined;
}

/** The record that first reached the entry's position, if one raised the key's highest position to just that. */
export function firstAtPosition(timeline: Timeline, entry: Entry): Entry | undefined {
  const position = logPosition(entry.origin);
  const first = timeline.split((frame) => frame.summary.highestPosition < position).after?.entry;
  return first !== undefined && isRecord(first) && logPosition(first.origin) === position ? first : undefined;
}

/** The key's latest record with the entry's position, source time, operation and row. */
export function findTwin(timeline: Timeline, entry: Entry): Entry | undefined {
  if (isPastAllPositions(timeline, entry.origin)) {
    return undefined;
  }
  const identity = identityOf(entry);
  return notedOriginal(timeline, identity) ?? ifOriginal(firstAtPosition(timeline, entry), identity);
}

/** A whole transaction can share one position, so there a record that goes on from the current row is new. */
export function continuesFrom(current: Entry | undefined, { origin }: Entry): boolean {
  if (current === undefined || logPosition(current.origin) !== logPosition(origin)) {
    return false;
  }
  return current.kind === "delete" ? origin.inserts : origin.before === current.row.digest();
}
