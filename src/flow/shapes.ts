import { toCanonical } from "../values/canonical.js";
import { xxh64 } from "../values/hash.js";
import { toJson } from "../values/json-writer.js";
import type { Row, Value } from "../values/value.js";

export interface Serialised {
  /** The row's JSON without the braces. */
  readonly members: string;
  /** XXH64 of the canonical form of the columns that count. */
  readonly hash: string;
}

const MAX_CACHED_SHAPES = 1024;

/** What rows with the same column names in the same order share. */
export class Shape {
  private readonly labels: string[];
  /** The positions of the columns that count, in canonical order. */
  private readonly counted: number[];

  constructor(
    readonly names: readonly string[],
    counts: (name: string) => boolean,
  ) {
    this.labels = names.map((name) => `${JSON.stringify(name)}:`);
    const sortedNames = names.filter(counts).sort();
    const positions = new Map(names.map((name, index) => [name, index]));
    this.counted = sortedNames.map((name) => positions.get(name) ?? 0);
  }

  /** Writes each value once, for both the row and its hash. */
  serialise(row: Row): Serialised {
    const values: Value[] = Object.values(row);
    const members: string[] = new Array(values.length);
    for (let index = 0; index < values.length; index++) {
      members[index] = this.labels[index] + toJson(values[index] ?? null);
    }
    const canonical: string[] = [];
    for (const index of this.counted) {
      const value = values[index] ?? null;
      if (typeof value === "string" || Number.isSafeInteger(value)) {
        canonical.push(members[index] ?? "");
      } else if (value !== null) {
        canonical.push(this.labels[index] + toCanonical(value));
      }
    }
    return { members: members.join(","), hash: xxh64(`{${canonical.join(",")}}`) };
  }

  fits(names: readonly string[]): boolean {
    return names.length === this.names.length && names.every((name, index) => name === this.names[index]);
  }
}

export class Shapes {
  private readonly byNames = new Map<string, Shape>();
  private last: Shape;

  constructor(private readonly counts: (name: string) => boolean) {
    this.last = new Shape([], counts);
  }

  of(row: Row): Shape {
    const names = Object.keys(row);
    if (!this.last.fits(names)) {
      if (this.byNames.size >= MAX_CACHED_SHAPES) {
        this.byNames.clear();
      }
      const key = JSON.stringify(names);
      this.last = this.byNames.get(key) ?? new Shape(names, this.counts);
      this.byNames.set(key, this.last);
    }
    return this.last;
  }

  serialise(row: Row): Serialised {
    return this.of(row).serialise(row);
  }
}
