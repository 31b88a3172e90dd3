import type { Changes, Store, Stores } from "./store.js";

export class MemoryStore implements Store {
  private readonly entries = new Map<string, string>();

  get(key: string): string | undefined {
    return this.entries.get(key);
  }

  async getMany(keys: string[]): Promise<(string | undefined)[]> {
    return keys.map((key) => this.get(key));
  }

  async write(changes: Changes): Promise<void> {
    for (const [key, value] of changes) {
      if (value === null) {
        this.entries.delete(key);
      } else {
        this.entries.set(key, value.toString());
      }
    }
  }

  async keys(prefix: string, after: string | undefined, limit: number): Promise<string[]> {
    const matching = [...this.entries.keys()].filter((key) => key.startsWith(prefix) && key > (after ?? ""));
    return matching.sort().slice(0, limit);
  }

  async close(): Promise<void> {}
}

export class MemoryStores implements Stores {
  private readonly stores = new Map<string, Store>();

  async open(flow: string, partition: number): Promise<Store> {
    const store = this.stores.get(`${flow}/${partition}`) ?? new MemoryStore();
    this.stores.set(`${flow}/${partition}`, store);
    return store;
  }

  async destroy(flow: string, partition: number): Promise<void> {
    this.stores.delete(`${flow}/${partition}`);
  }

  has(flow: string, partition: number): boolean {
    return this.stores.has(`${flow}/${partition}`);
  }

  async close(): Promise<void> {}
}
