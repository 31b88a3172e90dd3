import { type DeltaField, parseSchema, schemaText } from "../../formats/delta/schema.js";
import { Decimal } from "../../values/decimal.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import type { DataType, Field } from "../../values/schema.js";
import { MAX_PRECISION } from "../../values/types.js";
import type { Row, Value } from "../../values/value.js";
import { storedValue } from "./stored-values.js";

const OPEN_SCALE = 18;
const UNUSABLE_CHARACTERS = /[\0\p{Surrogate}]/gu;

/** A column of the Delta table, and how it holds a column of the rows. */
export interface Column extends Field {
  /** The name that the rows have for it. */
  readonly source: string;
  /** `json` is text for any value. `padded` is a decimal whose zeros at the end mean nothing. */
  readonly form: "plain" | "json" | "padded";
}

/** Existing columns keep their names and their order, and new ones go at the end. */
export function planColumns(fields: readonly Field[], existing: readonly Column[]): Column[] {
  const types = new Map(fields.map(({ name, type }) => [name, type]));
  const names = new Map(existing.filter(({ source }) => types.has(source)).map(({ source, name }) => [source, name]));
  // Delta tells names apart without regard to case.
  const taken = new Set([...names.values()].map((name) => name.toLowerCase()));
  for (const { name: source } of fields.filter(({ name }) => !names.has(name))) {
    const usable = usableName(source);
    let name = usable;
    for (let number = 2; taken.has(name.toLowerCase()); number++) {
      name = `${usable}_${number}`;
    }
    taken.add(name.toLowerCase());
    names.set(source, name);
  }
  return [...names].map(([source, name]) => ({ name, source, ...storage(types.get(source) as DataType) }));
}

/** Throws `UnfitError`. */
export function toStored(value: Value, { type, form }: Column): Value {
  return form === "json" && value !== null ? toJson(value) : storedValue(value, type);
}

export function fromStored(value: Value, { form }: Column): Value {
  if (form === "padded" && value instanceof Decimal) {
    return Decimal.parse(value.toCanonical()) ?? value;
  }
  return form === "json" && typeof value === "string" ? parseJson(value) : value;
}

export function columnsText(columns: readonly Column[]): string {
  return schemaText(
    columns.map(({ name, type, source, form }): DeltaField => {
      // As JSON, since the rows' name may be one that readers cannot parse.
      const named: Row = source === name ? {} : { "cupel.source": JSON.stringify(source) };
      return { name, type, metadata: form === "plain" ? named : { ...named, "cupel.form": form } };
    }),
  );
}

export function parseColumns(text: string): Column[] {
  return parseSchema(text).map(({ name, type, metadata = {} }) => {
    const { "cupel.source": source, "cupel.form": form } = metadata;
    return {
      name,
      type,
      source: typeof source === "string" ? JSON.parse(source) : name,
      form: form === "json" || form === "padded" ? form : "plain",
    };
  });
}

function usableName(name: string): string {
  return name.replace(UNUSABLE_CHARACTERS, "_") || "_";
}

function storage(type: DataType): Pick<Column, "type" | "form"> {
  const stored = deltaType(type);
  if (stored === undefined) {
    return { type: { kind: "string" }, form: type.kind === "decimal" ? "plain" : "json" };
  }
  return { type: stored, form: type.kind === "decimal" && type.scale === undefined ? "padded" : "plain" };
}

/** Undefined where Delta has no such type. */
function deltaType(type: DataType): DataType | undefined {
  switch (type.kind) {
    case "any":
      return undefined;
    case "decimal": {
      const { precision = MAX_PRECISION, scale = OPEN_SCALE } = type;
      const digits = type.scale === undefined ? MAX_PRECISION : Math.max(precision, scale);
      return Math.max(precision, digits) > MAX_PRECISION ? undefined : { kind: "decimal", precision: digits, scale };
    }
    case "array": {
      const element = deltaType(type.element);
      return element && { kind: "array", element };
    }
    case "map": {
      const value = deltaType(type.value);
      return value && { kind: "map", value };
    }
    case "struct":
      return structType(type.fields);
    default:
      return type;
  }
}

function structType(members: readonly Field[]): DataType | undefined {
  const fields = members.flatMap(({ name, type }): Field[] => {
    const stored = deltaType(type);
    return stored === undefined || usableName(name) !== name ? [] : [{ name, type: stored }];
  });
  const distinctNames = new Set(fields.map(({ name }) => name.toLowerCase()));
  return members.length > 0 && distinctNames.size === members.length ? { kind: "struct", fields } : undefined;
}
