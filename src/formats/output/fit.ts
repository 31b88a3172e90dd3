import { toCanonical } from "../../values/canonical.js";
import { fitExactly, hasMicros } from "../../values/cast.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { revive } from "../../values/revive.js";
import type { DataType } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import { column, isNumber, type Row, setColumn, type Value } from "../../values/value.js";
import { EXACT_COLUMN } from "../avro/exact-values.js";

export type ColumnTypes = ReadonlyMap<string, DataType>;

/**
 * Types a row that came from JSON. What a column's type cannot hold goes to the column of exact values, and the column
 * itself gets the nearest value, or null. Such values are normal: bronze keeps the records that broke their schema.
 */
export function fitRow(row: Row, types: ColumnTypes): Row {
  const fitted: Row = {};
  let exact: Row | undefined;
  for (const [name, value] of Object.entries(row)) {
    const type = name === EXACT_COLUMN ? undefined : types.get(name);
    const typed = type === undefined ? undefined : fit(value, type);
    if (typed === undefined && (value !== null || name === EXACT_COLUMN)) {
      exact ??= {};
      setColumn(exact, name, value);
    }
    setColumn(fitted, name, typed ?? nearest(value, type));
  }
  if (exact !== undefined) {
    fitted[EXACT_COLUMN] = toJson(exact);
  }
  return fitted;
}

/** Like `fitRow`, but a key whose text the typed columns would not give back carries the whole text. */
export function fitKey(key: Row, text: string, types: ColumnTypes): Row {
  const fitted = fitRow(key, types);
  if (Object.hasOwn(fitted, EXACT_COLUMN) || keyText(fitted, [...types.keys()]) !== text) {
    fitted[EXACT_COLUMN] = text;
  }
  return fitted;
}

export function keyText(key: Row, names: readonly string[]): string {
  return `{${names.map((name) => `${JSON.stringify(name)}:${toCanonical(column(key, name))}`).join(",")}}`;
}

/** A value from JSON as the type holds it. Undefined if that would lose anything. */
export function fit(value: Value, type: DataType): Value | undefined {
  const typed = type.kind === "decimal" || isNested(type) ? value : revive(value, type);
  // The reader must get back the number or the spelling that was published.
  const isSame = typed === value || toCanonical(typed) === toCanonical(value);
  return isSame ? fitExactly(typed, type, fit) : undefined;
}

function nearest(value: Value, type: DataType | undefined): Value {
  if (type?.kind === "double" && isNumber(value)) {
    const double = Number(toJson(value));
    return Number.isFinite(double) ? double : null;
  }
  const instant = type?.kind === "timestamp" && typeof value === "string" ? Instant.parse(value) : undefined;
  return instant !== undefined && hasMicros(instant) ? instant : null;
}
