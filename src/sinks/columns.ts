import type { DataType, Field, Schema } from "../values/schema.js";
import type { Row, Value } from "../values/value.js";
import { EXACT, TEXT, typeOfCell, widen } from "./column-types.js";

export interface StoredColumn {
  readonly name: string;
  type: DataType;
  /** While it has held only nulls, its type may become any other. */
  isEmpty: boolean;
  /** It has held an integer that a double would round. */
  hasLongInteger: boolean;
}

/** The columns of a destination's table. They grow with the rows that are shown to them. */
export class Columns {
  private readonly byName: Map<string, StoredColumn>;
  /** The last type that each column was found to hold, which spares most cells the widening. */
  private readonly lastHeld = new Map<StoredColumn, DataType>();
  private readonly declared = new WeakMap<Schema, ReadonlyMap<string, DataType>>();

  constructor(stored: readonly StoredColumn[]) {
    this.byName = new Map(stored.map((column) => [column.name, { ...column }]));
  }

  observe(row: Row, schema: Schema): void {
    const types = this.typesOf(schema);
    for (const name of Object.keys(row)) {
      this.observeCell(name, row[name] ?? null, types.get(name));
    }
  }

  /** Adds columns that no row may have shown yet. */
  expect(fields: readonly Field[]): void {
    for (const { name, type } of fields.filter((field) => !this.byName.has(field.name))) {
      this.observeCell(name, null, type);
    }
  }

  drop(names: readonly string[]): void {
    for (const name of names) {
      this.byName.delete(name);
    }
  }

  /** In the order of their appearance, but for those that are to come last. */
  list(last: ReadonlySet<string>): StoredColumn[] {
    const all = [...this.byName.values()].map((column) => ({ ...column }));
    return [...all.filter(({ name }) => !last.has(name)), ...all.filter(({ name }) => last.has(name))];
  }

  private observeCell(name: string, value: Value, declared: DataType | undefined): void {
    let column = this.byName.get(name);
    if (column === undefined) {
      const type = declared === undefined || declared.kind === "any" ? TEXT : declared;
      column = { name, type, isEmpty: true, hasLongInteger: false };
      this.byName.set(name, column);
    }
    if (value === null) {
      return;
    }
    const type = typeOfCell(value, declared);
    const isFirstLongInteger = typeof value === "bigint" && !column.hasLongInteger;
    if (this.lastHeld.get(column) === type && !isFirstLongInteger) {
      return;
    }
    column.hasLongInteger ||= isFirstLongInteger;
    const wider = column.isEmpty ? type : widen(column.type, type);
    column.type = wider.kind === "double" && column.hasLongInteger ? EXACT : wider;
    column.isEmpty = false;
    this.lastHeld.set(column, type);
  }

  private typesOf(schema: Schema): ReadonlyMap<string, DataType> {
    let types = this.declared.get(schema);
    if (types === undefined) {
      types = new Map(schema.fields.map(({ name, type }) => [name, type]));
      this.declared.set(schema, types);
    }
    return types;
  }
}
