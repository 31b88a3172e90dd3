import type { Change, Changes, Store } from "./store.js";

/** A task's state as its next record must see it: the store, under the changes that have not reached it yet. */
export class Overlay {
  private pending = new Map<string, Change>();
  private sealed: Changes | undefined;
  /** Read from the store before it was asked for. A later change hides it until `seal` drops it. */
  private early = new Map<string, string | null>();

  constructor(readonly store: Store) {}

  get pendingCount(): number {
    return this.pending.size;
  }

  get(key: string): string | undefined {
    let value = this.pending.get(key);
    if (value === undefined) {
      value = this.sealed?.get(key);
    }
    if (value === undefined && this.early.size > 0) {
      value = this.early.get(key);
      this.early.delete(key);
    }
    return value === undefined ? this.store.get(key) : value?.toString();
  }

  /** Spares the next `get` of each key its visit to the store. Returns the values that were found there. */
  async readAhead(keys: readonly string[]): Promise<string[]> {
    const { early } = this;
    const unchanged = keys.filter((key) => !this.pending.has(key) && !this.sealed?.has(key));
    const values = await this.store.getMany(unchanged);
    for (const [index, key] of unchanged.entries()) {
      early.set(key, values[index] ?? null);
    }
    return values.filter((value) => value !== undefined);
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
    this.early = new Map();
    return changes;
  }

  /** The sealed changes have reached the store. */
  release(): void {
    this.sealed = undefined;
  }
}
