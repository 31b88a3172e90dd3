import { assert } from "../../errors.js";
import { parseJson } from "../../values/json-reader.js";
import type { Field, Schema } from "../../values/schema.js";
import { isRow, type Row } from "../../values/value.js";
import type { ColumnTypes } from "./fit.js";
import type { OutputRow } from "./output-codec.js";
import { toWireType } from "./wire-types.js";

export interface ParsedRow {
  readonly keyText: string;
  readonly key: Row;
  readonly value: Row | null;
  /** The types that are known ahead of the values. */
  readonly declared: ColumnTypes;
}

export function parseRows(rows: readonly OutputRow[], systemFields: readonly Field[]): ParsedRow[] {
  const typesBySchema = new Map<Schema, ColumnTypes>();
  return rows.map(({ key, value, schema }) => {
    const declared = typesBySchema.get(schema) ?? declaredTypes([...schema.fields, ...systemFields]);
    typesBySchema.set(schema, declared);
    return { keyText: key, key: parseRow(key), value: value === null ? null : parseRow(value), declared };
  });
}

export function parseRow(text: string): Row {
  const row = parseJson(text);
  assert(isRow(row), "a published key or value is a JSON object");
  return row;
}

function declaredTypes(fields: readonly Field[]): ColumnTypes {
  const typed = fields.filter(({ type }) => type.kind !== "any");
  return new Map(typed.map(({ name, type }) => [name, toWireType(type)]));
}
