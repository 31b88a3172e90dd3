import { isDeepStrictEqual } from "node:util";
import type { DataType, Field, Schema } from "../values/schema.js";
import { EXACT, STRING } from "../values/types.js";
import type { Row, Value } from "../values/value.js";
import { typeOfCell, widenColumn } from "./column-types.js";
import { meaningOf } from "./meanings.js";

export interface StoredColumn {
  readonly name: string;
  type: DataType;
  /** While it has held only nulls, its type may become any other. */
  isEmpty: boolean;
  /** It has held an integer that a double would round. */
  hasLongInteger: boolean;
}

/** What is known of the column at one position of a row. */
interface Slot {
  readonly name: string;
  readonly schema: Schema;
  readonly declared: DataType | undefined;
  readonly column: StoredColumn;
  /** The last type that the column was found to hold, which spares most cells the widening. */
  held: DataType | undefined;
}

/** The columns of a destination's table. They grow with the rows that are shown to them. */
export class Columns {
  /** Rises whenever a row adds a column, or changes what is known of one. */
  version = 0;
  private readonly byName: Map<string, StoredColumn>;
  private slots: Slot[] = [];
  private readonly declared = new WeakMap<Schema, ReadonlyMap<string, DataType>>();

  constructor(
    stored: readonly StoredColumn[],
    private readonly onRetype?: (name: string, before: DataType, after: DataType) => void,
  ) {
    this.byName = new Map(stored.map((column) => [column.name, { ...column }]));
  }

  observe(row: Row, schema: Schema): void {
    let position = 0;
    for (const name in row) {
      // Neighbouring rows mostly have the same columns, so the last row's lookups serve again.
      let slot = this.slots[position];
      if (slot?.name !== name || slot.schema !== schema) {
        const declared = this.typesOf(schema).get(name);
        slot = { name, schema, declared, column: this.columnOf(name, declared), held: undefined };
        this.slots[position] = slot;
      }
      position++;
      const { type, isEmpty, hasLongInteger } = slot.column;
      admit(slot, row[name] ?? null);
      if (
        slot.column.type !== type ||
        slot.column.isEmpty !== isEmpty ||
        slot.column.hasLongInteger !== hasLongInteger
      ) {
        this.version++;
      }
      if (slot.column.type !== type) {
        this.onRetype?.(name, type, slot.column.type);
      }
    }
  }

  /** Undefined while it has held only nulls. */
  typeOf(name: string): DataType | undefined {
    const column = this.byName.get(name);
    return column?.isEmpty === false ? column.type : undefined;
  }

  /** True if a value of the type would leave the column as it is. */
  holds(name: string, type: DataType): boolean {
    const own = this.typeOf(name);
    return own !== undefined && isDeepStrictEqual(widenColumn(own, type), own);
  }

  /** Adds columns that no row may have shown yet. */
  expect(fields: readonly Field[]): void {
    for (const { name, type } of fields) {
      this.columnOf(name, type);
    }
  }

  /** A renamed column begins with the type that it had, and not as an empty one. */
  inherit(formerName: string, name: string): void {
    const former = this.byName.get(formerName);
    if (former !== undefined && !this.byName.has(name)) {
      this.byName.set(name, { ...former, name });
    }
  }

  drop(names: readonly string[]): void {
    this.slots = [];
    for (const name of names) {
      this.byName.delete(name);
    }
  }

  /** In the order of their appearance, but for those that are to come last. */
  list(last: ReadonlySet<string>): StoredColumn[] {
    const all = [...this.byName.values()].map((column) => ({ ...column }));
    return [...all.filter(({ name }) => !last.has(name)), ...all.filter(({ name }) => last.has(name))];
  }

  private columnOf(name: string, declared: DataType | undefined): StoredColumn {
    let column = this.byName.get(name);
    if (column === undefined) {
      const type = declared === undefined || declared.kind === "any" ? STRING : declared;
      column = { name, type, isEmpty: true, hasLongInteger: false };
      this.byName.set(name, column);
      this.version++;
    }
    return column;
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

function admit(slot: Slot, value: Value): void {
  if (value === null) {
    return;
  }
  const { column } = slot;
  // A row without types, such as a bare delete, says nothing against what its column's text stands for.
  const isUntyped = slot.declared === undefined || slot.declared.kind === "any";
  const type = typeOfCell(value, isUntyped && meaningOf(column.type) !== undefined ? column.type : slot.declared);
  const isFirstLongInteger = typeof value === "bigint" && !column.hasLongInteger;
  if (slot.held === type && !isFirstLongInteger) {
    return;
  }
  column.hasLongInteger ||= isFirstLongInteger;
  const wider = column.isEmpty ? type : widenColumn(column.type, type);
  column.type = wider.kind === "double" && column.hasLongInteger ? EXACT : wider;
  column.isEmpty = false;
  slot.held = type;
}
