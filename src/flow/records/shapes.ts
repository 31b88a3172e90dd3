import { BoundedCache } from "../../values/bounded-cache.js";
import { isCanonicalAsJson, toCanonical } from "../../values/canonical.js";
import { xxh64 } from "../../values/hash.js";
import { withComparableJson } from "../../values/json-columns.js";
import { needsEscape, toJson } from "../../values/json-writer.js";
import { type Schema, UNKNOWN_SCHEMA } from "../../values/schema.js";
import type { Row, Value } from "../../values/value.js";

export interface Serialised {
  /** The row's JSON without the braces. */
  readonly members: string;
  /** XXH64 of the canonical form of the columns that count. */
  readonly hash: string;
}

const MAX_CACHED_SHAPES = 1024;

// What comes before a member decides how its label starts.
const FIRST = 0;
const AFTER_JSON = 2;
const AFTER_TEXT = 4;
const IS_TEXT = 1;

/** A name with all the punctuation on either side, so that a member is two parts. See the constants for the order. */
function labelsOf(name: string): string[] {
  return ["", ",", '",'].flatMap((lead) => [":", ':"'].map((trail) => [lead, JSON.stringify(name), trail].join("")));
}

/** Undefined for plain text, whose quotes are in the labels. */
function jsonUnlessPlain(value: Value): string | undefined {
  return typeof value === "string" && !needsEscape(value) ? undefined : toJson(value ?? null);
}

/** What rows with the same column names in the same order share. */
export class Shape {
  private readonly labels: string[][];
  /** The positions of the columns that count, in canonical order. */
  private readonly counted: number[];

  constructor(
    readonly names: readonly string[],
    counts: (name: string) => boolean,
  ) {
    this.labels = names.map(labelsOf);
    const sortedNames = names.filter(counts).sort();
    const positions = new Map(names.map((name, index) => [name, index]));
    this.counted = sortedNames.map((name) => positions.get(name) ?? 0);
  }

  /** Writes each value once, for both the row and its hash. */
  serialise(row: Row, schema: Schema = UNKNOWN_SCHEMA): Serialised {
    const values: Value[] = Object.values(row);
    const jsons = values.map(jsonUnlessPlain);
    let members = "";
    let previous = FIRST;
    for (let index = 0; index < values.length; index++) {
      const json = jsons[index];
      members = this.withMember(members, previous, index, json, values[index]);
      previous = json === undefined ? AFTER_TEXT : AFTER_JSON;
    }
    const comparable = withComparableJson(row, schema);
    const compared = comparable === row ? values : Object.values(comparable);
    const hash = this.hashOf(compared, comparable === row ? jsons : compared.map(jsonUnlessPlain));
    return { members: previous === AFTER_TEXT ? `${members}"` : members, hash };
  }

  fits(names: readonly string[]): boolean {
    return names.length === this.names.length && names.every((name, index) => name === this.names[index]);
  }

  private hashOf(values: readonly Value[], jsons: readonly (string | undefined)[]): string {
    let canonical = "{";
    let previous = FIRST;
    for (const index of this.counted) {
      const value = values[index] ?? null;
      if (value !== null) {
        const json = isCanonicalAsJson(value) ? jsons[index] : toCanonical(value);
        canonical = this.withMember(canonical, previous, index, json, value);
        previous = json === undefined ? AFTER_TEXT : AFTER_JSON;
      }
    }
    return xxh64(canonical + (previous === AFTER_TEXT ? '"}' : "}"));
  }

  private withMember(text: string, previous: number, index: number, json: string | undefined, value?: Value): string {
    const labels = this.labels[index] as string[];
    return json === undefined ? text + labels[previous + IS_TEXT] + (value as string) : text + labels[previous] + json;
  }
}

export class Shapes {
  private readonly byNames = new BoundedCache<Shape>(MAX_CACHED_SHAPES);
  private last: Shape;

  constructor(private readonly counts: (name: string) => boolean) {
    this.last = new Shape([], counts);
  }

  of(row: Row): Shape {
    const names = Object.keys(row);
    if (!this.last.fits(names)) {
      this.last = this.byNames.get(JSON.stringify(names), () => new Shape(names, this.counts));
    }
    return this.last;
  }

  serialise(row: Row, schema?: Schema): Serialised {
    return this.of(row).serialise(row, schema);
  }
}
