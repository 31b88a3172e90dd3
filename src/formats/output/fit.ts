import { CalendarDate } from "../../values/calendar-date.js";
import { toCanonical } from "../../values/canonical.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import type { DataType } from "../../values/schema.js";
import { column, isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { EXACT_COLUMN } from "../avro/exact-values.js";

export type ColumnTypes = ReadonlyMap<string, DataType>;

const LONE_SURROGATE = /\p{Surrogate}/u;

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

/** The value as the type holds it. Undefined if that would lose anything. */
export function fit(value: Value, type: DataType): Value | undefined {
  if (value === null) {
    return null;
  }
  switch (type.kind) {
    case "any":
      return value;
    case "string":
      return typeof value === "string" && !LONE_SURROGATE.test(value) ? value : undefined;
    case "boolean":
      return typeof value === "boolean" ? value : undefined;
    case "tinyint":
    case "smallint":
    case "int":
      return fitsBits(value, 32) ? value : undefined;
    case "bigint":
      return fitsBits(value, 64) ? value : undefined;
    case "float":
    case "double":
      return fitDouble(value);
    case "decimal":
      return isNumber(value) ? fitDecimal(Decimal.from(value), type.precision, type.scale) : undefined;
    case "date":
      return fitText(value, CalendarDate.parse, ({ epochDays }) => fitsBits(epochDays, 32));
    case "timestamp":
      return fitText(value, Instant.parse, (instant) => hasMicros(instant) && instant.nanosOfMilli % 1000 === 0);
    case "binary":
      return fitText(value, (text) => Buffer.from(text, "base64"));
    case "array": {
      const items = Array.isArray(value) ? value.map((item) => fit(item, type.element)) : undefined;
      return items?.every((item) => item !== undefined) ? items : undefined;
    }
    case "map":
      return fitMembers(value, () => type.value);
    case "struct":
      return fitMembers(value, (name) => type.fields.find((field) => field.name === name)?.type);
  }
}

function nearest(value: Value, type: DataType | undefined): Value {
  if (type?.kind === "double" && isNumber(value)) {
    const double = Number(toJson(value));
    return Number.isFinite(double) ? double : null;
  }
  const instant = type?.kind === "timestamp" && typeof value === "string" ? Instant.parse(value) : undefined;
  return instant !== undefined && hasMicros(instant) ? instant : null;
}

function isNumber(value: Value): value is number | bigint | Decimal {
  return typeof value === "number" || typeof value === "bigint" || value instanceof Decimal;
}

function fitsBits(value: Value, bits: 32 | 64): boolean {
  if (typeof value === "number") {
    return Number.isSafeInteger(value) && (bits === 64 || value === (value | 0));
  }
  return typeof value === "bigint" && BigInt.asIntN(bits, value) === value;
}

function hasMicros(instant: Instant): boolean {
  return Number.isFinite(instant.epochMillis) && fitsBits(instant.toMicros(), 64);
}

function fitDouble(value: Value): number | undefined {
  if (typeof value === "number" || value === "NaN" || value === "Infinity" || value === "-Infinity") {
    return Number(value);
  }
  const double = isNumber(value) ? Number(toJson(value)) : Number.NaN;
  return Number.isFinite(double) && toCanonical(double) === toCanonical(value) ? double : undefined;
}

function fitDecimal(decimal: Decimal, precision: number | undefined, scale: number | undefined): Decimal | undefined {
  const scaled = decimal.withScale(scale ?? decimal.scale);
  const digits = String(scaled.unscaled).replace("-", "").length;
  return scaled.compare(decimal) === 0 && digits <= (precision ?? digits) ? scaled : undefined;
}

function fitText<Typed extends Value>(
  value: Value,
  parse: (text: string) => Typed | undefined,
  isInRange: (typed: Typed) => boolean = () => true,
): Typed | undefined {
  const typed = typeof value === "string" ? parse(value) : undefined;
  return typed !== undefined && isInRange(typed) && toJson(typed) === `"${value}"` ? typed : undefined;
}

function fitMembers(value: Value, typeOf: (name: string) => DataType | undefined): Row | undefined {
  if (!isRow(value)) {
    return undefined;
  }
  const fitted: Row = {};
  for (const [name, member] of Object.entries(value)) {
    const type = typeOf(name);
    const typed = type === undefined || LONE_SURROGATE.test(name) ? undefined : fit(member, type);
    if (typed === undefined) {
      return undefined;
    }
    setColumn(fitted, name, typed);
  }
  return fitted;
}
