/** Remembers what is costly to derive from a text, such as a schema or a pattern. When it is full, the oldest entry goes. */
export class BoundedCache<Entry> {
  private readonly entries = new Map<string, Entry>();
  private keyCharacters = 0;

  constructor(
    private readonly maxEntries: number = 256,
    private readonly maxKeyCharacters: number = 8_000_000,
  ) {}

  get(key: string, derive: () => Entry): Entry {
    const known = this.entries.get(key);
    if (known !== undefined || this.entries.has(key)) {
      return known as Entry;
    }
    const entry = derive();
    this.keyCharacters += key.length;
    for (const oldest of this.entries.keys()) {
      if (this.entries.size < this.maxEntries && this.keyCharacters <= this.maxKeyCharacters) {
        break;
      }
      this.entries.delete(oldest);
      this.keyCharacters -= oldest.length;
    }
    this.entries.set(key, entry);
    return entry;
  }
}

export function memoize<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new BoundedCache<Result>();
  return (text) => results.get(text, () => compute(text));
}
