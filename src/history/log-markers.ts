import type { Draft } from "./draft.js";
import { type Entry, isMarker, isRecord, isRedelivery, type Origin } from "./entry.js";
import { AFTER_ALL, logMarkerPlace, type Order, orderOf } from "./places.js";

/** Tells apart the lists of markers that come from databases' logs. */
export function logNameOf({ operation, source, table }: Origin): string {
  return `${operation} ${source} ${table ?? ""}`;
}

/** What a redelivered marker shares with its original. */
export function identityOfMarker(origin: Origin): string {
  const { position, committedAt, recordId } = origin;
  return position === undefined ? recordId : `${logNameOf(origin)} ${position} ${committedAt}`;
}

/**
 * The markers of one kind that a database's log has for one table, in the log's order. They have no place of their
 * own: each stands behind the key's last record that precedes it. Of several behind one record only the first matters.
 */
export abstract class LogMarkers {
  protected readonly markers: Entry[] = [];
  /** By record id. */
  private readonly indexes = new Map<string, number>();

  constructor(protected readonly like: Origin) {}

  /** True if it is the last so far. */
  abstract add(marker: Entry): boolean;

  /** The index of the first marker that a record precedes. It is taken to precede all later ones too. */
  protected abstract firstAfter(record: Origin): number;

  /** True if a marker leaves a key alone whose last record before it is this one. */
  protected abstract spares(draft: Draft, record: Entry, marker: Origin): boolean;

  bring(draft: Draft, added: readonly Entry[]): void {
    const indexes = added.filter((marker) => this.holds(marker)).map((marker) => this.indexOf(marker));
    this.place(draft, indexes, AFTER_ALL);
  }

  followEdits(draft: Draft): void {
    if (this.markers.length === 0) {
      return;
    }
    const edits = draft.edits.filter((edit) => this.holds(edit) || !(isMarker(edit) || isRedelivery(edit)));
    const indexes = edits.map((edit) => (this.holds(edit) ? this.indexOf(edit) : this.firstAfter(edit.origin)));
    this.place(draft, indexes, edits[0]?.order ?? AFTER_ALL);
  }

  followsAnyOf(draft: Draft, marker: Entry): boolean {
    const index = this.indexOf(marker);
    for (const entry of draft.before()) {
      if (isRecord(entry) && this.firstAfter(entry.origin) <= index) {
        return true;
      }
    }
    return false;
  }

  protected insert(marker: Entry, index: number): boolean {
    const { markers, indexes } = this;
    markers.splice(index, 0, marker);
    for (let at = index; at < markers.length; at++) {
      indexes.set((markers[at] as Entry).origin.recordId, at);
    }
    return index === markers.length - 1;
  }

  /** A truncate that is parsed from a statement can lack its database, or have the statement's letter case. */
  protected isOfOtherTable({ table }: Origin): boolean {
    const own = this.like.table;
    if (table === undefined || own === undefined || table === own) {
      return false;
    }
    return !`.${table}`.toLowerCase().endsWith(`.${own}`.toLowerCase());
  }

  /** Places the markers from the lowest of these indexes on. The key's records before `earliest` are as they were. */
  private place(draft: Draft, indexes: readonly number[], earliest: Order): void {
    const from = indexes.reduce((lowest, index) => Math.min(lowest, index), this.markers.length);
    if (from === this.markers.length) {
      return;
    }
    const standing = new Map<Order, Entry>();
    let placedFrom = this.markers.length;
    for (const entry of draft.before()) {
      if (this.holds(entry)) {
        standing.set(entry.order, entry);
      } else if (isRecord(entry) && !(isRedelivery(entry) && draft.canEdit(entry.order))) {
        // At the horizon, a redelivery stands in for its pruned original.
        const first = this.firstAfter(entry.origin);
        const marker = this.firstToDelete(draft, entry, first, placedFrom);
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

  /** Of the markers between two indexes, the first that does not spare the record, standing behind it. */
  private firstToDelete(draft: Draft, record: Entry, from: number, until: number): Entry | undefined {
    for (let index = from; index < until && !this.isOfOtherTable(record.origin); index++) {
      const marker = this.markers[index] as Entry;
      if (!this.spares(draft, record, marker.origin)) {
        const { position, arrival } = marker.origin;
        const place = logMarkerPlace(record.place, position, arrival);
        return { ...marker, place, order: orderOf(place, arrival) };
      }
    }
    return undefined;
  }

  private holds(entry: Entry): boolean {
    return isMarker(entry) && this.indexes.has(entry.origin.recordId);
  }

  private indexOf({ origin }: Entry): number {
    return this.indexes.get(origin.recordId) as number;
  }
}
