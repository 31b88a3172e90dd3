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

/** Time enough for however many seeds are asked for. */
export const SEEDS_TIMEOUT = { timeout: 900_000 + 1000 * Number(process.env.CUPEL_SEEDS ?? 0) };

/** CUPEL_SEED runs one seed alone. CUPEL_SEEDS runs that many, or of a costly or narrow test a share of them. */
export function seeds(count: number, { share = 1 } = {}) {
  const { CUPEL_SEED: only, CUPEL_SEEDS: asked } = process.env;
  if (only !== undefined) {
    return [Number(only)];
  }
  const length = asked === undefined ? count : Math.ceil(share * Number(asked));
  return Array.from({ length }, (_, index) => index + 1);
}
