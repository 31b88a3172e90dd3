import { type Arrival, NO_ARRIVAL, type Place } from "../../history/places.js";
import type { Field } from "../../values/schema.js";
import { firstIndex } from "../../values/search.js";
import type { Naming } from "../renames.js";
import type { SilverTable } from "../topology/plan.js";
import { columnsInProjection } from "./named-columns.js";

/** The columns of a record that passed its own checks, where they were news to the task that read it. */
export interface ColumnSighting {
  readonly fields: readonly Field[];
  /** True if a schema or a header says that these are all. */
  readonly complete: boolean;
  readonly source: number;
  readonly load: Place | undefined;
  /** Sortable text that says how new the record is: its load, or else its arrival. */
  readonly recency: string;
  /** Format 1 had none. Its sightings come before all others, in the order in which they were written. */
  readonly arrival?: Arrival;
}

/** A flow's source columns. Sightings count in the order of their arrival, so all who have the same ones agree. */
export class ColumnList {
  /** In the order of their appearance. */
  readonly fields: Map<string, Field> = new Map();
  readonly sightings: ColumnSighting[] = [];
  /** The columns of the first load, or without loads of the first record. A change replaces the set. */
  initial: ReadonlySet<string> = new Set();
  private readonly firstArrivals = new Map<string, Arrival>();
  private readonly newestBySource = new Map<number, ColumnSighting>();

  /** Changes whenever the list does. */
  get version(): number {
    return this.sightings.length;
  }

  add(sighting: ColumnSighting): void {
    const { sightings } = this;
    const index = firstIndex(sightings, (other) => arrivalOf(other) > arrivalOf(sighting));
    sightings.splice(index, 0, sighting);
    const wasOvertaken = index < sightings.length - 1;
    if (wasOvertaken) {
      this.fields.clear();
      this.firstArrivals.clear();
      this.newestBySource.clear();
    }
    for (const next of wasOvertaken ? sightings : [sighting]) {
      this.fold(next);
    }
    if (this.isInitial(sighting)) {
      const names = new Set(sightings.filter((one) => this.isInitial(one)).flatMap(namesIn));
      const isSame = names.size === this.initial.size && [...names].every((name) => this.initial.has(name));
      this.initial = isSame ? this.initial : names;
    }
  }

  /** The list with its renamed columns under other names. */
  under(naming: Naming): ColumnList {
    if (!naming.changes([...this.fields.keys()])) {
      return this;
    }
    const list = new ColumnList();
    for (const sighting of this.sightings) {
      list.add({ ...sighting, fields: naming.fields(sighting.fields) });
    }
    return list;
  }

  /** False if adding the sighting would change nothing but which is the newest of its source. */
  isNews(sighting: ColumnSighting): boolean {
    const isOutdated = sighting.recency < (this.newest(sighting.source)?.recency ?? "");
    const isInitial = this.isInitial(sighting);
    if (!isOutdated && this.isFirstToDrop(sighting)) {
      return true;
    }
    return sighting.fields.some(({ name, type }) => {
      const firstArrival = this.firstArrivals.get(name);
      const isRetyped = type.kind !== "any" && JSON.stringify(this.fields.get(name)?.type) !== JSON.stringify(type);
      const isFirst = firstArrival === undefined || arrivalOf(sighting) < firstArrival;
      return isFirst || (isRetyped && !isOutdated) || (isInitial && !this.initial.has(name));
    });
  }

  newest(source: number): ColumnSighting | undefined {
    return this.newestBySource.get(source);
  }

  /** The source columns that a silver table with these settings leaves out. */
  leftOut(table: SilverTable, inSql: Naming): string[] {
    const named = new Set(columnsInProjection(table).map((name) => name.toLowerCase()));
    const isAdded = (name: string): boolean => !this.initial.has(name) && !named.has(inSql.name(name).toLowerCase());
    const added = table.auto_expand ? [] : [...this.fields.keys()].filter(isAdded);
    return [...new Set([...added, ...(table.auto_shrink ? this.vanished() : [])])];
  }

  /** The columns that no source's newest schema or header has. None while some source does not say what it has. */
  private vanished(): string[] {
    const newest = [...this.newestBySource.values()];
    if (newest.some((sighting) => !sighting.complete)) {
      return [];
    }
    const present = new Set(newest.flatMap(namesIn));
    return [...this.fields.keys()].filter((name) => !present.has(name));
  }

  private fold(sighting: ColumnSighting): void {
    for (const field of sighting.fields) {
      if (field.type.kind !== "any" || !this.fields.has(field.name)) {
        this.fields.set(field.name, field);
      }
      this.firstArrivals.set(field.name, this.firstArrivals.get(field.name) ?? arrivalOf(sighting));
    }
    if (sighting.recency >= (this.newest(sighting.source)?.recency ?? "")) {
      this.newestBySource.set(sighting.source, sighting);
    }
  }

  /** Unless a drop is noted, a column that is added long after it would look like the dropped one, renamed. */
  private isFirstToDrop(sighting: ColumnSighting): boolean {
    const newest = this.newest(sighting.source);
    if (!sighting.complete || newest === undefined) {
      return false;
    }
    const names = new Set(namesIn(sighting));
    const hasNoOthers = (other: ColumnSighting): boolean => other.fields.every(({ name }) => names.has(name));
    const isSame = (other: ColumnSighting): boolean => other.fields.length === names.size && hasNoOthers(other);
    return !hasNoOthers(newest) && !this.sightings.some(isSame);
  }

  private isInitial(sighting: ColumnSighting): boolean {
    const [first] = this.sightings;
    return sighting === first || (sighting.load !== undefined && sighting.load === first?.load);
  }
}

function arrivalOf({ arrival }: ColumnSighting): Arrival {
  return arrival ?? NO_ARRIVAL;
}

function namesIn({ fields }: ColumnSighting): string[] {
  return fields.map(({ name }) => name);
}
