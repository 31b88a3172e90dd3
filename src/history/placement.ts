import { AFTER, type Entry, isRecord, isRedelivery, orderOf, vacated } from "./entry.js";
import { arrivalBeside } from "./places.js";
import { continuesFrom, findTwin, firstAtPosition, identityOf, isPastAllPositions } from "./redelivery.js";
import { type Arrivals, backwardsFrom, type Timeline } from "./timeline.js";

export const NO_ARRIVALS: Arrivals = { newest: "", newestPlace: "", newestDependent: "" };

export interface Placement {
  readonly entry: Entry;
  /** Edits for the records that had to move because this one arrived before them. */
  readonly moves: readonly Entry[];
  readonly arrivals: Arrivals;
}

/** Finds a new record's place among the key's others. */
export function placeRecord(timeline: Timeline, record: Entry): Placement {
  const twin = findTwin(timeline, record);
  if (record.origin.arrival < timeline.arrivals.newest && mayMoveOthers(timeline, record, twin)) {
    return placeAllAnew(timeline, record);
  }
  const current = twin === undefined ? undefined : currentRecord(timeline);
  const entry = place(record, twin, current, timeline.arrivals);
  return { entry, moves: [], arrivals: afterArrivalOf(entry, twin, timeline.arrivals) };
}

function place(record: Entry, twin: Entry | undefined, current: Entry | undefined, arrivals: Arrivals): Entry {
  const { arrival } = record.origin;
  if (twin !== undefined && !continuesFrom(current, record)) {
    // Right behind its original, so that it cannot win a tie which its original lost.
    return at(record, twin.place, twin.origin.arrival + arrival);
  }
  if (record.placing === "follows") {
    const [followed = ""] = arrivals.newestPlace.split(AFTER);
    return at(record, (followed || "!") + AFTER + arrival, arrival);
  }
  const hasOthersPlace = record.placing === "arrival" && record.place !== arrival && !record.place.endsWith(arrival);
  return hasOthersPlace ? at(record, arrivalBeside(record.place, arrival), arrival) : record;
}

function at(record: Entry, newPlace: string, tieBreak: string): Entry {
  return { ...record, place: newPlace, order: orderOf(newPlace, tieBreak) };
}

function afterArrivalOf(entry: Entry, twin: Entry | undefined, arrivals: Arrivals): Arrivals {
  const { arrival } = entry.origin;
  if (arrival < arrivals.newest) {
    return arrivals;
  }
  return {
    newest: arrival,
    newestPlace: isRedelivery(entry) ? arrivals.newestPlace : entry.place,
    newestDependent: entry.placing === "follows" || twin !== undefined ? arrival : arrivals.newestDependent,
  };
}

function currentRecord(timeline: Timeline): Entry | undefined {
  for (const { entry } of backwardsFrom(timeline, timeline.last)) {
    if (isRecord(entry)) {
      return entry;
    }
  }
  return undefined;
}

/**
 * A record that was overtaken on its way here may be the original of another, or the one that a delete follows. It may
 * also decide whether a later record with a twin is a redelivery.
 */
function mayMoveOthers(timeline: Timeline, record: Entry, twin: Entry | undefined): boolean {
  if (record.placing === "follows" || record.origin.arrival < timeline.arrivals.newestDependent) {
    return true;
  }
  const mayShare = !isPastAllPositions(timeline, record.origin);
  return mayShare && (twin !== undefined || firstAtPosition(timeline, record) !== undefined);
}

/** Places all of the key's records again, in the order of their arrival. */
function placeAllAnew(timeline: Timeline, overtaken: Entry): Placement {
  const stored = [...backwardsFrom(timeline, timeline.last)].map((frame) => frame.entry).filter(isRecord);
  const records = [...stored, overtaken].sort((left, right) => (left.origin.arrival < right.origin.arrival ? -1 : 1));
  const horizon = timeline.horizon?.entry.order ?? "";
  const originals = new Map<string, Entry>();
  const moves: Entry[] = [];
  let arrivals = NO_ARRIVALS;
  let current: Entry | undefined;
  let entry = overtaken;
  for (const record of records) {
    const identity = record.origin.position === undefined ? undefined : identityOf(record);
    const twin = identity === undefined ? undefined : originals.get(identity);
    const placed = place(at(record, record.place, record.origin.arrival), twin, current, arrivals);
    if (identity !== undefined && !isRedelivery(placed)) {
      originals.set(identity, placed);
    }
    current = current === undefined || placed.order > current.order ? placed : current;
    arrivals = afterArrivalOf(placed, twin, arrivals);
    if (record === overtaken) {
      entry = placed;
    } else if (placed.order !== record.order && record.order > horizon && placed.order > horizon) {
      moves.push(vacated(record), placed);
    }
  }
  return { entry, moves, arrivals };
}
