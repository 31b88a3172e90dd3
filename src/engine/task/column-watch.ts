import type { Classified } from "../../flow/records/classifier.js";
import type { ColumnSighting } from "../../flow/records/column-list.js";
import type { Shape } from "../../flow/records/shapes.js";
import { MAX_FLOW_COLUMNS } from "../../limits.js";
import type { Field, Schema } from "../../values/schema.js";
import type { FlowContext } from "./work.js";

/** Reports new source columns to the control topic before a row with them is published. */
export class ColumnWatch {
  private readonly known = new WeakMap<Shape, WeakSet<Schema>>();
  private readonly followsShrinking: boolean;

  constructor(private readonly context: FlowContext) {
    this.followsShrinking = context.compiled.flow.silver.some((table) => table.auto_shrink);
  }

  isNews(record: Classified): boolean {
    const { shape, delivery, kind } = record;
    if (kind !== "upsert") {
      return false;
    }
    if (!this.known.get(shape)?.has(delivery.schema)) {
      if (fieldsOf(record).some((field) => this.isNewField(field, record))) {
        return true;
      }
      this.known.set(shape, (this.known.get(shape) ?? new WeakSet()).add(delivery.schema));
    }
    return this.followsShrinking && this.isNewestSchema(record);
  }

  /** False if the flow would have too many columns. */
  async report(record: Classified): Promise<boolean> {
    const { control, manifest, compiled } = this.context;
    await control.refresh();
    if (!this.isNews(record)) {
      return true;
    }
    const sighting = sightingOf(record);
    const added = sighting.fields.filter(({ name }) => !compiled.columns.fields.has(name));
    if (compiled.columns.fields.size + added.length > MAX_FLOW_COLUMNS) {
      return false;
    }
    await control.append([{ type: "columns", incarnation: manifest.incarnation, sighting }]);
    // Two sources may disagree on a type for good, and must not report that again and again.
    this.known.set(record.shape, (this.known.get(record.shape) ?? new WeakSet()).add(record.delivery.schema));
    return true;
  }

  private isNewField({ name, type }: Field, { delivery }: Classified): boolean {
    const listed = this.context.compiled.columns.fields.get(name);
    const isRetyped = type.kind !== "any" && JSON.stringify(listed?.type) !== JSON.stringify(type);
    const isOutdated =
      recencyOf(delivery) < (this.context.compiled.columns.newest(delivery.origin.source)?.recency ?? "");
    return listed === undefined || (isRetyped && !isOutdated);
  }

  private isNewestSchema({ delivery }: Classified): boolean {
    const { schema, origin } = delivery;
    const newest = this.context.compiled.columns.newest(origin.source);
    if (!schema.complete || recencyOf(delivery) <= (newest?.recency ?? "")) {
      return false;
    }
    const isListed = ({ name }: Field, index: number): boolean => newest?.fields[index]?.name === name;
    const isSameAsNewest = newest?.fields.length === schema.fields.length && schema.fields.every(isListed);
    // Each load reports, so that an older one which turns up late is known to be older.
    return !isSameAsNewest || origin.load !== undefined;
  }
}

function fieldsOf({ shape, delivery: { schema } }: Classified): readonly Field[] {
  const declared = new Map(schema.fields.map((field) => [field.name, field]));
  const own = shape.names.map((name): Field => declared.get(name) ?? { name, type: { kind: "any" } });
  const [first, second] = schema.complete ? [schema.fields, own] : [own, schema.fields];
  const firstNames = new Set(first.map(({ name }) => name));
  return [...first, ...second.filter(({ name }) => !firstNames.has(name))];
}

function recencyOf({ origin }: Classified["delivery"]): string {
  return origin.load?.place ?? origin.arrival;
}

function sightingOf(record: Classified): ColumnSighting {
  const { origin, schema } = record.delivery;
  const fields = fieldsOf(record);
  return {
    fields,
    complete: schema.complete,
    source: origin.source,
    load: origin.load?.place,
    recency: recencyOf(record.delivery),
  };
}
