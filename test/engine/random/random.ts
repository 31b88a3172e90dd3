/** A small seeded generator (mulberry32), so that a failing seed can be run again. */
export class Random {
  constructor(private state: number) {}

  next() {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), 1 | this.state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  below(limit: number) {
    return Math.floor(this.next() * limit);
  }

  chance(probability: number) {
    return this.next() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const ranked = items.map((item) => ({ item, rank: this.next() }));
    return ranked.sort((left, right) => left.rank - right.rank).map(({ item }) => item);
  }
}

/** CUPEL_SEED runs one seed alone, and CUPEL_SEEDS runs more of them. */
export function seeds(count: number, first = 1) {
  if (process.env.CUPEL_SEED !== undefined) {
    return [Number(process.env.CUPEL_SEED)];
  }
  return Array.from({ length: Number(process.env.CUPEL_SEEDS ?? count) }, (_, index) => first + index);
}
