import { sortableInteger } from "../values/sortable.js";
import type { Draft } from "./draft.js";
import { type Entry, isRecord, isRedelivery, type Origin } from "./entry.js";
import { NO_ARRIVAL, startOf } from "./places.js";
import type { Frame, Timeline } from "./timeline.js";

// A record's twin is the latest original with its position, commit time, operation and row. Most originals can be
// found by a search: the first at a place of its own, or one that raised the key's highest position. The rest get a note.

type Sent = Pick<Entry, "kind" | "origin"> & { readonly row: { digest(): string } };

/** A position that is unique across the flow's sources. Empty where the source gives none. */
export function logPosition({ source, position }: Origin): string {
  return position === undefined ? "" : sortableInteger(source) + position;
}

/** True if no record that the key has had can be this one's twin. */
export function isPastAllPositions({ arrivals }: Timeline, origin: Origin): boolean {
  return origin.position === undefined || logPosition(origin) > arrivals.highestPosition;
}

/** What a redelivery shares with its original. */
export function identityOf({ origin, row, kind }: Sent): string {
  return `sent ${logPosition(origin)} ${origin.committedAt} ${origin.code} ${kind === "upsert" ? row.digest() : ""}`;
}

export function findTwin(draft: Draft, record: Entry): Entry | undefined {
  if (isPastAllPositions(draft.timeline, record.origin)) {
    return undefined;
  }
  const identity = identityOf(record);
  const position = logPosition(record.origin);
  const twin = notedOriginal(draft, identity);
  if (twin !== undefined) {
    return twin;
  }
  const raiser = draft.timeline.split((frame) => frame.summary.highestPosition < position).after?.entry;
  const firstAtPlace =
    record.placing === "own" ? draft.timeline.split(isBeforePlaceOf(record)).after?.entry : undefined;
  return originalAt(draft, raiser, identity) ?? originalAt(draft, firstAtPlace, identity);
}

/** A whole transaction can share one position, so there a record that goes on from the current row is new. */
export function continuesFrom(current: Sent | undefined, { origin }: Sent): boolean {
  if (current === undefined || logPosition(current.origin) !== logPosition(origin)) {
    return false;
  }
  return current.kind === "delete" ? origin.inserts : origin.before === current.row.digest();
}

/** For an entry that now stands after `previous`. */
export function noteUnlessFound(draft: Draft, previous: Frame | undefined, entry: Entry): void {
  const raisesPosition =
    entry.placing === "arrival" && logPosition(entry.origin) > (previous?.summary.highestPosition ?? "");
  const isFirstAtPlace = entry.placing === "own" && previous?.entry.place !== entry.place;
  if (!raisesPosition && !isFirstAtPlace) {
    noteOriginal(draft, entry);
  }
}

export function noteOriginal(draft: Draft, entry: Entry): void {
  if (entry.origin.position === undefined || !isRecord(entry) || isRedelivery(entry)) {
    return;
  }
  const identity = identityOf(entry);
  // An earlier record comes here again when its frame is reworked, and must not displace a later twin.
  if ((notedOriginal(draft, identity)?.origin.arrival ?? NO_ARRIVAL) < entry.origin.arrival) {
    draft.timeline.note(identity, entry.order);
  }
}

function notedOriginal(draft: Draft, identity: string): Entry | undefined {
  const order = draft.timeline.recall(identity);
  return order === undefined ? undefined : originalAt(draft, { order }, identity);
}

function originalAt(draft: Draft, where: Pick<Entry, "order"> | undefined, identity: string): Entry | undefined {
  const entry = where && draft.at(where.order);
  const isOriginal = entry !== undefined && isRecord(entry) && !isRedelivery(entry) && identityOf(entry) === identity;
  return isOriginal ? entry : undefined;
}

function isBeforePlaceOf({ place }: Entry): (frame: Frame) => boolean {
  const start = startOf(place);
  return (frame) => frame.entry.order < start;
}
