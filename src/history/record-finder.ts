import type { Draft } from "./draft.js";
import { type Entry, isRecord } from "./entry.js";
import type { Order } from "./places.js";

/** Finds records by their ids, reading the draft from its end and no entry twice. */
export class RecordFinder {
  private readonly orders = new Map<string, Order>();
  private readonly unread: Iterator<Entry>;

  constructor(private readonly draft: Draft) {
    this.unread = draft.before();
  }

  remember(entry: Entry): void {
    if (isRecord(entry)) {
      this.orders.set(entry.origin.recordId, entry.order);
    }
  }

  find(recordId: string): Entry | undefined {
    while (!this.orders.has(recordId)) {
      const next = this.unread.next();
      if (next.done) {
        break;
      }
      this.remember(next.value);
    }
    const order = this.orders.get(recordId);
    return order === undefined ? undefined : this.draft.at(order);
  }
}
