import { firstIndex } from "../values/search.js";
import { type Entry, isRecord } from "./entry.js";
import { AFTER_ALL, endOf, type Order } from "./places.js";
import { frameAfter, frameAt, frameBefore, type Timeline } from "./timeline.js";

/**
 * A key's entries as they will be: those of its timeline, under edits that have not been applied yet. It shows no
 * summaries, since the edits may have outdated any of them, and no vacancies.
 */
export class Draft {
  /** Sorted by order. Each replaces the timeline's entry of its order, if there is one. */
  readonly edits: Entry[] = [];

  constructor(readonly timeline: Timeline) {}

  /** What lies behind the horizon is pruned, so nothing up to the end of its place can be made again. */
  canEdit(order: Order): boolean {
    const { horizon } = this.timeline;
    return horizon === undefined || order > endOf(horizon.entry.place);
  }

  put(entry: Entry): void {
    if (this.canEdit(entry.order)) {
      const index = this.indexFrom(entry.order);
      this.edits.splice(index, this.edits[index]?.order === entry.order ? 1 : 0, entry);
    }
  }

  remove(entry: Entry): void {
    if (frameAt(this.timeline, entry.order) === undefined) {
      this.edits.splice(this.indexFrom(entry.order), 1);
    } else {
      this.put({ ...entry, kind: "vacant" });
    }
  }

  at(order: Order): Entry | undefined {
    const edit = this.edits[this.indexFrom(order)];
    const entry = edit?.order === order ? edit : frameAt(this.timeline, order)?.entry;
    return entry?.kind === "vacant" ? undefined : entry;
  }

  /** The entries before an order, nearest first. The draft may be edited meanwhile. */
  *before(order: Order = AFTER_ALL): Generator<Entry> {
    for (let entry = this.previous(order); entry !== undefined; entry = this.previous(entry.order)) {
      if (entry.kind !== "vacant") {
        yield entry;
      }
    }
  }

  /** The entries after an order, nearest first. */
  *after(order: Order): Generator<Entry> {
    for (let entry = this.next(order); entry !== undefined; entry = this.next(entry.order)) {
      if (entry.kind !== "vacant") {
        yield entry;
      }
    }
  }

  recordBefore(order: Order = AFTER_ALL): Entry | undefined {
    for (const entry of this.before(order)) {
      if (isRecord(entry)) {
        return entry;
      }
    }
    return undefined;
  }

  private previous(order: Order): Entry | undefined {
    const edit = this.edits[this.indexFrom(order) - 1];
    const stored = frameBefore(this.timeline, order)?.entry;
    return stored === undefined || (edit !== undefined && edit.order >= stored.order) ? edit : stored;
  }

  private next(order: Order): Entry | undefined {
    const edit = this.edits[firstIndex(this.edits, (entry) => entry.order > order)];
    const stored = frameAfter(this.timeline, order)?.entry;
    return stored === undefined || (edit !== undefined && edit.order <= stored.order) ? edit : stored;
  }

  private indexFrom(order: Order): number {
    return firstIndex(this.edits, (entry) => entry.order >= order);
  }
}
