import type { Field } from "../../values/schema.js";

/** A task's report of a row's columns, where they were news to it. */
export interface ColumnSighting {
  readonly fields: readonly Field[];
  /** True if a schema or a header says that these are all. */
  readonly complete: boolean;
  readonly source: number;
  /** The row's load, if it has one. */
  readonly load: string | undefined;
  /** Sortable text that says how new the row is. */
  readonly recency: string;
}

/** A flow's source columns. Every task folds the same sightings in the same order, so all agree on it. */
export class ColumnList {
  /** In the order of their appearance. */
  readonly fields: Map<string, Field> = new Map();
  /** The columns of the first load, or without loads of the first record. */
  readonly initial: Set<string> = new Set();
  /** Changes whenever the list does. */
  version = 0;
  private first: ColumnSighting | undefined;
  private readonly newestBySource = new Map<number, ColumnSighting>();

  add(sighting: ColumnSighting): void {
    this.first ??= sighting;
    const isInitial = sighting === this.first || (sighting.load !== undefined && sighting.load === this.first.load);
    for (const field of sighting.fields) {
      if (field.type.kind !== "any" || !this.fields.has(field.name)) {
        this.fields.set(field.name, field);
      }
      if (isInitial) {
        this.initial.add(field.name);
      }
    }
    if (sighting.recency >= (this.newest(sighting.source)?.recency ?? "")) {
      this.newestBySource.set(sighting.source, sighting);
    }
    this.version++;
  }

  newest(source: number): ColumnSighting | undefined {
    return this.newestBySource.get(source);
  }

  /** The columns that no source's newest schema or header has. None while some source does not say what it has. */
  vanished(): string[] {
    const newest = [...this.newestBySource.values()];
    if (newest.some((sighting) => !sighting.complete)) {
      return [];
    }
    const present = new Set(newest.flatMap((sighting) => sighting.fields.map((field) => field.name)));
    return [...this.fields.keys()].filter((name) => !present.has(name));
  }

  /** The source columns that a silver table with these settings leaves out. */
  leftOut(table: { readonly auto_expand: boolean; readonly auto_shrink: boolean }): string[] {
    const added = table.auto_expand ? [] : [...this.fields.keys()].filter((name) => !this.initial.has(name));
    return [...new Set([...added, ...(table.auto_shrink ? this.vanished() : [])])];
  }
}
