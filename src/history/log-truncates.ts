import { firstIndex } from "../values/search.js";
import type { Draft } from "./draft.js";
import { type Entry, isMarker, isRecord, isRedelivery, type Origin } from "./entry.js";
import { AFTER_ALL, type Arrival, NO_ARRIVAL, type Order, orderOf, truncatePlace } from "./places.js";

/**
 * The truncates in one source's database log, in the log's order. Each stands behind the key's last record that
 * precedes it, and of several behind one record only the first can matter.
 */
export class TruncateLog {
  private readonly truncates: Entry[] = [];
  /** For each truncate, the latest arrival among it and those before it. */
  private readonly latestArrivals: Arrival[] = [];

  constructor(private readonly source: number) {}

  /** True if it is the last so far. */
  add(truncate: Entry): boolean {
    const { truncates, latestArrivals } = this;
    const index = this.indexOf(truncate);
    truncates.splice(index, 0, truncate);
    latestArrivals.length = index;
    for (const { origin } of truncates.slice(index)) {
      const latest = latestArrivals.at(-1) ?? NO_ARRIVAL;
      // A copy that overtook its original stays in the list, right after it, and no longer counts.
      const previous = truncates[latestArrivals.length - 1]?.origin;
      const isCopy = previous !== undefined && identityOfMarker(previous) === identityOfMarker(origin);
      latestArrivals.push(origin.arrival > latest && !isCopy ? origin.arrival : latest);
    }
    return index === truncates.length - 1;
  }

  bring(draft: Draft, added: readonly Entry[]): void {
    const indexes = added.filter((marker) => this.holds(marker)).map((truncate) => this.indexOf(truncate));
    this.place(draft, indexes, AFTER_ALL);
  }

  followEdits(draft: Draft): void {
    const edits = draft.edits.filter((edit) => this.holds(edit) || !(isMarker(edit) || isRedelivery(edit)));
    const indexes = edits.map((edit) => (this.holds(edit) ? this.indexOf(edit) : this.firstAfter(edit)));
    this.place(draft, indexes, edits[0]?.order ?? AFTER_ALL);
  }

  followsAnyOf(draft: Draft, truncate: Entry): boolean {
    const index = this.indexOf(truncate);
    for (const entry of draft.before()) {
      if (isRecord(entry) && this.firstAfter(entry) <= index) {
        return true;
      }
    }
    return false;
  }

  /** Places the truncates from the lowest of these indexes on. The key's records before `earliest` are as they were. */
  private place(draft: Draft, indexes: readonly number[], earliest: Order): void {
    const { truncates } = this;
    const from = indexes.reduce((lowest, index) => Math.min(lowest, index), truncates.length);
    if (from === truncates.length) {
      return;
    }
    const standing = new Map<Order, Entry>();
    let placedFrom = truncates.length;
    for (const entry of draft.before()) {
      if (this.holds(entry)) {
        standing.set(entry.order, entry);
      } else if (isRecord(entry) && !(isRedelivery(entry) && draft.canEdit(entry.order))) {
        // At the horizon, a redelivery stands in for its pruned original.
        const first = this.firstAfter(entry);
        const marker = first < placedFrom ? behind(entry, truncates[first] as Entry) : undefined;
        if (marker !== undefined && !standing.delete(marker.order)) {
          draft.put(marker);
        }
        placedFrom = Math.min(placedFrom, first);
        if (entry.order < earliest && first <= from) {
          break;
        }
      }
    }
    for (const marker of standing.values()) {
      // The others stand behind records that the walk has not reached.
      if (this.indexOf(marker) >= Math.min(from, placedFrom)) {
        draft.remove(marker);
      }
    }
  }

  /** The index of the first truncate that a record precedes: by position if it is of this log, else by arrival. */
  private firstAfter({ origin: { source, position, arrival } }: Entry): number {
    if (source === this.source && position !== undefined && this.truncates[0]?.origin.position !== undefined) {
      return firstIndex(this.truncates, ({ origin }) => (origin.position ?? "") > position);
    }
    return firstIndex(this.latestArrivals, (latest) => latest > arrival);
  }

  private holds({ kind, placing, origin }: Entry): boolean {
    return kind === "truncate" && placing === "follows" && origin.source === this.source;
  }

  private indexOf(truncate: Entry): number {
    const rank = rankOf(truncate);
    return firstIndex(this.truncates, (other) => rankOf(other) >= rank);
  }
}

/** What a redelivered marker shares with its original. */
export function identityOfMarker({ recordId, source, position, committedAt }: Origin): string {
  return position === undefined ? recordId : `${source} ${position} ${committedAt}`;
}

function rankOf({ origin }: Entry): string {
  return (origin.position ?? "") + origin.arrival;
}

function behind(record: Entry, truncate: Entry): Entry {
  const { position, arrival } = truncate.origin;
  const place = truncatePlace(record.place, position, arrival);
  return { ...truncate, place, order: orderOf(place, arrival) };
}
