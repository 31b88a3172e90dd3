import type { Entry } from "./entry.js";

/** Where a catalog's entries are kept, in one order that never changes. */
export interface Journal {
  /** The entries since the last call. */
  read(): Promise<Entry[]>;
  /** The same, but waits a while if there are none. */
  poll(signal: AbortSignal): Promise<Entry[]>;
  /** May lose to another writer. The next `read` tells. */
  offer(entry: Entry): Promise<void>;
}
