import { firstIndex } from "../values/search.js";
import { type Entry, isSnapshotRow, type Origin, SNAPSHOT_START } from "./entry.js";
import { LogMarkers } from "./log-markers.js";

/**
 * One table's complete snapshots. A connector streams nothing while it takes one, and positions can go backwards
 * afterwards, so a record precedes a snapshot's end by its arrival.
 */
export class Snapshots extends LogMarkers {
  /** Also the starts, and the ends that delete nothing. Sorted by arrival. */
  private readonly bounds: Origin[] = [];

  /** A start, or the end of a snapshot that is not to delete, is a vacant entry. */
  add(bound: Entry): boolean {
    const { origin } = bound;
    this.bounds.splice(this.boundsBefore(origin), 0, origin);
    return bound.kind === "vacant" || this.insert(bound, this.firstToArriveAfter(origin));
  }

  /** True if a key with this last record was alive before the snapshot, and is not in it. */
  lacks({ origin, original }: Entry, end: Origin): boolean {
    return (original ?? origin.arrival) < end.arrival && !this.isOfOtherTable(origin) && !this.spares(origin, end);
  }

  /** When the snapshot began, by the database's clock. */
  startOf(end: Origin): string | undefined {
    const earlier = this.bounds[this.boundsBefore(end) - 1];
    return earlier?.code === SNAPSHOT_START ? earlier.committedAt : end.committedAt;
  }

  protected firstAfter(record: Origin): number {
    const index = this.firstToArriveAfter(record);
    // Between partitions, a row can seem to arrive after the last one.
    const ended = this.markers[index - 1];
    return ended !== undefined && this.isRowOf(record, ended.origin) ? index - 1 : index;
  }

  protected spares(record: Origin, end: Origin): boolean {
    const isStreamedAfter =
      record.source === end.source &&
      (record.position ?? "") >= (end.position ?? "") &&
      (record.committedAt ?? "") > (end.committedAt ?? "");
    return isStreamedAfter || this.isRowOf(record, end);
  }

  /** A snapshot's rows share its position. Where they have none, as MongoDB's, their time must tell. */
  private isRowOf(record: Origin, end: Origin): boolean {
    if (!isSnapshotRow(record) || record.source !== end.source || record.position !== end.position) {
      return false;
    }
    const time = record.committedAt ?? "";
    const earlier = this.bounds[this.boundsBefore(end) - 1];
    const earlierTime = earlier?.committedAt ?? "";
    if (earlier === undefined || earlierTime >= (end.committedAt ?? "")) {
      return true;
    }
    return earlier.code === SNAPSHOT_START ? time >= earlierTime : time > earlierTime;
  }

  private boundsBefore({ arrival }: Origin): number {
    return firstIndex(this.bounds, (bound) => bound.arrival >= arrival);
  }

  private firstToArriveAfter({ arrival }: Origin): number {
    return firstIndex(this.markers, ({ origin }) => origin.arrival > arrival);
  }
}
