import type { Schema } from "../../values/schema.js";
import { type Row, setColumn } from "../../values/value.js";
import { tableColumns } from "../columns/layout.js";
import { RECORD_ID_KEY, VERSION_ID_KEY } from "../headers.js";
import type { Flow } from "../topology/plan.js";
import type { Shape } from "./shapes.js";

const SUFFIX = "_source";

/** Keeps input columns that are named like system columns, under another name. */
export class Collisions {
  /** In lower case, as most SQL engines ignore the difference. */
  private readonly reserved: Set<string>;
  private readonly colliding = new WeakMap<Shape, boolean>();
  private readonly renamedSchemas = new WeakMap<Schema, Schema>();

  constructor(
    flow: Flow,
    private readonly warnOnce: (message: string) => void,
  ) {
    const columns = [...tableColumns(flow.columns, "quarantine"), ...flow.columns.silver];
    const names = [RECORD_ID_KEY, VERSION_ID_KEY, ...columns.map(({ name }) => name)];
    this.reserved = new Set(names.map((name) => name.toLowerCase()));
  }

  readonly rename = (name: string): string => (this.reserved.has(name.toLowerCase()) ? name + SUFFIX : name);

  occurIn(shape: Shape): boolean {
    let collides = this.colliding.get(shape);
    if (collides === undefined) {
      collides = shape.names.some((name) => this.rename(name) !== name);
      this.colliding.set(shape, collides);
    }
    return collides;
  }

  renameRow(row: Row): Row {
    const renamed: Row = {};
    for (const [name, value] of Object.entries(row)) {
      let free = this.rename(name);
      while (free !== name && Object.hasOwn(row, free)) {
        free += SUFFIX;
      }
      if (free !== name) {
        this.warnOnce(`The column "${name}" has the name of a system column, so it is kept as "${free}".`);
      }
      setColumn(renamed, free, value);
    }
    return renamed;
  }

  renameSchema(schema: Schema): Schema {
    const fields = (): Schema["fields"] => schema.fields.map(({ name, type }) => ({ name: this.rename(name), type }));
    const renamed = this.renamedSchemas.get(schema) ?? { fields: fields(), complete: schema.complete };
    this.renamedSchemas.set(schema, renamed);
    return renamed;
  }
}
