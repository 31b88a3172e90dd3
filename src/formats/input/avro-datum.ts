import { reviveRow } from "../../values/revive.js";
import type { Schema } from "../../values/schema.js";
import { isRow, type Value } from "../../values/value.js";
import { EXACT_COLUMN, restoreExactValues } from "../avro/exact-values.js";
import type { Datum } from "./format.js";

const visibleSchemas = new WeakMap<Schema, Schema>();

/** Where Cupel wrote the record, its exact values go back to their columns. */
export function avroDatum(value: Value, schema: Schema | undefined): Datum {
  if (schema === undefined || !isRow(value) || !Object.hasOwn(value, EXACT_COLUMN)) {
    return { value, schema };
  }
  const visible = visibleSchemas.get(schema) ?? {
    ...schema,
    fields: schema.fields.filter(({ name }) => name !== EXACT_COLUMN),
  };
  visibleSchemas.set(schema, visible);
  // Reviving would round an exact number back to its double.
  const fields = visible.fields.filter(({ type }) => type.kind !== "double");
  return { value: restoreExactValues(value) ? reviveRow(value, fields) : value, schema: visible };
}
