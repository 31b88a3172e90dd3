import { firstIndex } from "../values/search.js";
import type { Draft } from "./draft.js";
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

  /** True if a key that is alive was so before the snapshot, and is not in it. */
  lacks(draft: Draft, end: Origin): boolean {
    const last = draft.recordBefore();
    if (last === undefined || (last.original ?? last.origin.arrival) >= end.arrival) {
      return false;
    }
    return !this.isOfOtherTable(last.origin) && !this.spares(draft, last, end);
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

  protected spares(draft: Draft, { origin: record, placing }: Entry, end: Origin): boolean {
    const isStreamedAfter =
      record.source === end.source &&
      (record.position ?? "") >= (end.position ?? "") &&
      (record.committedAt ?? "") > (end.committedAt ?? "");
    return isStreamedAfter || this.isRowOf(record, end) || (placing === "own" && this.hasRowOf(draft, end));
  }

  /** Under `sequence_by`, the snapshot's row can stand before records that arrived earlier. */
  private hasRowOf(draft: Draft, end: Origin): boolean {
    for (const { origin } of draft.before()) {
      if (this.isRowOf(origin, end)) {
        return true;
      }
    }
    return false;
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
