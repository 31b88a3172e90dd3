import { firstIndex } from "../values/search.js";
import type { Draft } from "./draft.js";
import { type Entry, isRecord } from "./entry.js";
import { TruncateLog } from "./log-truncates.js";

/**
 * The flow's events that touch every key: truncates, and the ends of full extracts. A key's timeline holds only those
 * that can matter to it: after each of its records, the next one.
 */
export class Markers {
  /** Sorted by order. */
  private readonly absences: Entry[] = [];
  private readonly truncates: Entry[] = [];
  /** Truncates from a database's log have no place of their own. By source. */
  private readonly logs = new Map<number, TruncateLog>();

  /** False if the marker may lie before another. Otherwise it means nothing to a key that a marker deleted last. */
  add(marker: Entry): boolean {
    if (marker.placing === "follows") {
      const log = this.logs.get(marker.origin.source) ?? new TruncateLog(marker.origin.source);
      this.logs.set(marker.origin.source, log);
      return log.add(marker) && this.logs.size === 1 && this.absences.length + this.truncates.length === 0;
    }
    const isLast = [this.absences.at(-1), this.truncates.at(-1)].every((last) => !last || last.order < marker.order);
    const list = marker.kind === "absence" ? this.absences : this.truncates;
    const index = firstIndex(list, (other) => other.order > marker.order);
    list.splice(index, 0, marker);
    return isLast && this.logs.size === 0;
  }

  /** Brings a key the markers that were added since it was last opened. */
  bring(draft: Draft, added: readonly Entry[]): void {
    const placed = added.filter(({ placing }) => placing !== "follows");
    this.followRecords(draft, new Set(placed.map(({ order }) => draft.recordBefore(order))));
    for (const log of this.logs.values()) {
      log.bring(draft, added);
    }
  }

  /** Brings a key the markers that lie after the records which the draft adds, or which it has left uncovered. */
  followEdits(draft: Draft): void {
    if (this.absences.length + this.truncates.length > 0) {
      const records = draft.edits.map((edit) => (edit.kind === "vacant" ? draft.recordBefore(edit.order) : edit));
      this.followRecords(draft, records);
    }
    for (const log of this.logs.values()) {
      log.followEdits(draft);
    }
  }

  /** True if a record that the draft still has comes before the marker, and the place between them can be edited. */
  followsAnyOf(draft: Draft, marker: Entry): boolean {
    const log = marker.placing === "follows" ? this.logs.get(marker.origin.source) : undefined;
    return log === undefined ? draft.canEdit(marker.order) : log.followsAnyOf(draft, marker);
  }

  private followRecords(draft: Draft, records: Iterable<Entry | undefined>): void {
    const { absences, truncates } = this;
    for (const record of records) {
      if (record !== undefined && isRecord(record)) {
        follow(draft, record, absences[firstIndex(absences, (marker) => marker.place > record.place)]);
        follow(draft, record, truncates[firstIndex(truncates, (marker) => marker.order > record.order)]);
      }
    }
  }
}

function follow(draft: Draft, record: Entry, marker: Entry | undefined): void {
  if (marker === undefined) {
    return;
  }
  const [next] = draft.after(record.order);
  const hasNearerRecord = next !== undefined && isRecord(next) && next.order < marker.order;
  if (!hasNearerRecord && draft.at(marker.order) === undefined) {
    draft.put(marker);
  }
}
