import type { Change, Changes, Store } from "./store.js";

/** A task's state as its next record must see it: the store, under the changes that have not reached it yet. */
export class Overlay {
  private pending = new Map<string, Change>();
  private sealed: Changes | undefined;

  constructor(readonly store: Store) {}

  get pendingCount(): number {
    return this.pending.size;
  }

  get(key: string): string | undefined {
    let value = this.pending.get(key);
    if (value === undefined) {
      value = this.sealed?.get(key);
    }
    return value === undefined ? this.store.get(key) : value?.toString();
  }

  put(key: string, value: string | Buffer): void {
    this.pending.set(key, value);
  }

  delete(key: string): void {
    this.pending.set(key, null);
  }

  getJson<Type>(key: string): Type | undefined {
    const text = this.get(key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  putJson(key: string, value: unknown): void {
    this.put(key, JSON.stringify(value));
  }

  /** Hands over the changes of one commit. Those of the commit before must be in the store by now. */
  seal(): Map<string, Change> {
    const changes = this.pending;
    this.sealed = changes;
    this.pending = new Map();
    return changes;
  }

  /** The sealed changes have reached the store. */
  release(): void {
    this.sealed = undefined;
  }
}
