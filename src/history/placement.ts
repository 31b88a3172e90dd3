import type { Draft } from "./draft.js";
import { type Entry, isRecord, isRedelivery } from "./entry.js";
import { type Arrival, followingPlace, NO_ARRIVAL, NO_PLACE, orderOf, placeOfArrival, type Scale } from "./places.js";
import { continuesFrom, findTwin, identityOf, logPosition } from "./redelivery.js";
import type { Arrivals } from "./timeline.js";

export const NO_ARRIVALS: Arrivals = {
  newest: NO_ARRIVAL,
  newestPlace: NO_PLACE,
  newestDependent: NO_ARRIVAL,
  highestPosition: "",
};

/** What placing needs of a record. Only the digest of its row counts. */
export type Placeable = Pick<Entry, "kind" | "origin" | "placing" | "place" | "order" | "original"> & {
  readonly row: { digest(): string };
};

export interface Placement {
  readonly entry: Entry;
  readonly arrivals: Arrivals;
  /** True if it was overtaken by records whose places may depend on it. All must then be placed again. */
  readonly unsettlesOthers: boolean;
}

/** Finds a new record's place among the key's others. */
export function placeRecord(draft: Draft, record: Entry, scale: Scale): Placement {
  const { arrivals } = draft.timeline;
  const { arrival } = record.origin;
  const twin = findTwin(draft, record);
  const entry = place(record, twin, twin && draft.recordBefore(), arrivals, scale);
  const isDependent = twin !== undefined || record.placing === "follows";
  const unsettlesOthers = arrival < (isDependent ? arrivals.newest : arrivals.newestDependent);
  return { entry, arrivals: afterArrivalOf(entry, twin, arrivals), unsettlesOthers };
}

/** Places all of the draft's records again. */
export function placeAllAnew(draft: Draft, scale: Scale): Arrivals {
  const records = [...draft.before()].filter(isRecord);
  const known = draft.timeline.arrivals;
  const { placed, arrivals } = placeInOrderOfArrival(records, scale, known.pruned?.newest);
  for (const [record, moved] of placed) {
    if (moved.order !== record.order && draft.canEdit(record.order) && draft.canEdit(moved.order)) {
      draft.remove(record);
      draft.put(moved);
    }
  }
  const followsPruned = known.pruned !== undefined && arrivals.newestPlace === NO_PLACE;
  return {
    ...known,
    newest: arrivals.newest,
    newestPlace: followsPruned ? known.newestPlace : arrivals.newestPlace,
    newestDependent: arrivals.newestDependent || known.newestDependent,
  };
}

/**
 * The definition of placing: each of a key's records, with itself as it stands if none overtakes another. A delete that
 * follows a pruned record comes out before all others.
 */
export function placeInOrderOfArrival<Item extends Placeable>(
  records: readonly Item[],
  scale: Scale,
  newestPruned: Arrival = NO_ARRIVAL,
): { placed: Map<Item, Item>; arrivals: Arrivals } {
  const placed = new Map<Item, Item>();
  const originals = new Map<string, Item>();
  let arrivals: Arrivals = { ...NO_ARRIVALS, newest: newestPruned };
  let current: Item | undefined;
  for (const record of records.toSorted((left, right) => (left.origin.arrival < right.origin.arrival ? -1 : 1))) {
    const identity = record.origin.position === undefined ? undefined : identityOf(record);
    const twin = identity === undefined ? undefined : originals.get(identity);
    const entry = record.origin.arrival <= newestPruned ? record : place(record, twin, current, arrivals, scale);
    if (identity !== undefined && !isRedelivery(entry)) {
      originals.set(identity, entry);
    }
    current = current === undefined || entry.order > current.order ? entry : current;
    arrivals = afterArrivalOf(entry, twin, arrivals);
    placed.set(record, entry);
  }
  return { placed, arrivals };
}

function place<Item extends Placeable>(
  record: Item,
  twin: Placeable | undefined,
  current: Placeable | undefined,
  arrivals: Arrivals,
  scale: Scale,
): Item {
  const { arrival } = record.origin;
  const at = (place: Entry["place"], original?: Arrival): Item => ({
    ...record,
    place,
    original,
    order: orderOf(place, arrival, original),
  });
  if (twin !== undefined && !continuesFrom(current, record)) {
    return at(twin.place, twin.origin.arrival);
  }
  if (record.placing === "follows") {
    return at(followingPlace(arrivals.newestPlace, arrival));
  }
  if (isRedelivery(record)) {
    // It was taken for one while its original had overtaken it.
    return at(record.placing === "arrival" ? placeOfArrival(arrival, scale) : record.place);
  }
  return record;
}

function afterArrivalOf(entry: Placeable, twin: Placeable | undefined, arrivals: Arrivals): Arrivals {
  const { arrival } = entry.origin;
  const position = logPosition(entry.origin);
  const highestPosition = position > arrivals.highestPosition ? position : arrivals.highestPosition;
  if (arrival < arrivals.newest) {
    return { ...arrivals, highestPosition };
  }
  return {
    newest: arrival,
    newestPlace: isRedelivery(entry) ? arrivals.newestPlace : entry.place,
    newestDependent: entry.placing === "follows" || twin !== undefined ? arrival : arrivals.newestDependent,
    highestPosition,
    pruned: arrivals.pruned,
  };
}
