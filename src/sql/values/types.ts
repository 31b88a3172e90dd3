import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import type { DataType, SimpleKind } from "../../values/schema.js";
import type { Value } from "../../values/value.js";

export type IntervalUnit = "year" | "month" | "day" | "hour" | "minute" | "second";

/** A value of this type is an integer: months from `year` to `month`, microseconds from `day` to `second`. */
export interface IntervalType {
  readonly kind: "interval";
  readonly from: IntervalUnit;
  readonly to: IntervalUnit;
}

/** Without a precision, a value keeps its own scale and may be any exact number, a `number` too. */
export interface DecimalType {
  readonly kind: "decimal";
  readonly precision?: number;
  readonly scale?: number;
}

export interface SqlField {
  readonly name: string;
  readonly type: SqlType;
}

/** The types of columns, and those that exist only inside an expression. A map's keys are held as text. */
export type SqlType =
  | { readonly kind: SimpleKind | "void" }
  | DecimalType
  | IntervalType
  | { readonly kind: "array"; readonly element: SqlType }
  | { readonly kind: "map"; readonly key?: SqlType; readonly value: SqlType }
  | { readonly kind: "struct"; readonly fields: readonly SqlField[] };

export const ANY: SqlType = { kind: "any" };
export const VOID: SqlType = { kind: "void" };
export const STRING: SqlType = { kind: "string" };
export const BOOLEAN: SqlType = { kind: "boolean" };
export const INT: SqlType = { kind: "int" };
export const BIGINT: SqlType = { kind: "bigint" };
export const DOUBLE: SqlType = { kind: "double" };
export const DATE: SqlType = { kind: "date" };
export const TIMESTAMP: SqlType = { kind: "timestamp" };
export const BINARY: SqlType = { kind: "binary" };
export const EXACT: SqlType = { kind: "decimal" };
export const DAY_TIME: IntervalType = { kind: "interval", from: "day", to: "second" };
export const YEAR_MONTH: IntervalType = { kind: "interval", from: "year", to: "month" };
/** What `make_interval` gives. Told from other structs by identity. */
export const MIXED_INTERVAL: SqlType = {
  kind: "struct",
  fields: [
    { name: "months", type: INT },
    { name: "microseconds", type: BIGINT },
  ],
};
/** Told from `STRING` by identity. */
export const UNTYPED_TEXT: SqlType = { kind: "string" };
export const ANY_ARRAY: SqlType = { kind: "array", element: ANY };
export const ANY_MAP: SqlType = { kind: "map", value: ANY };

export const MAX_PRECISION = 38;

export function arrayOf(element: SqlType): SqlType {
  return { kind: "array", element };
}

export function isIntegral({ kind }: SqlType): boolean {
  return kind === "int" || kind === "bigint" || kind === "smallint" || kind === "tinyint";
}

export function isFloating({ kind }: SqlType): boolean {
  return kind === "double" || kind === "float";
}

export function isNumeric(type: SqlType): boolean {
  return isIntegral(type) || isFloating(type) || type.kind === "decimal";
}

export function isTemporal({ kind }: SqlType): boolean {
  return kind === "date" || kind === "timestamp";
}

export function isNested({ kind }: SqlType): boolean {
  return kind === "array" || kind === "map" || kind === "struct";
}

export function countsMonths(type: IntervalType): boolean {
  return type.from === "year" || type.from === "month";
}

/** The type that an untyped value counts as. There are few such types, and each is one object. */
export function typeOfValue(value: Value): SqlType {
  switch (typeof value) {
    case "string":
      return UNTYPED_TEXT;
    case "boolean":
      return BOOLEAN;
    case "number":
      if (Number.isSafeInteger(value)) {
        return BIGINT;
      }
      return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? EXACT : DOUBLE;
    case "bigint":
      return BigInt.asIntN(64, value) === value ? BIGINT : EXACT;
  }
  if (value === null) {
    return VOID;
  }
  if (value instanceof Decimal) {
    return EXACT;
  }
  if (value instanceof Instant) {
    return TIMESTAMP;
  }
  if (value instanceof CalendarDate) {
    return DATE;
  }
  if (value instanceof Uint8Array) {
    return BINARY;
  }
  return Array.isArray(value) ? ANY_ARRAY : ANY_MAP;
}

export function typeName(type: SqlType): string {
  switch (type.kind) {
    case "decimal":
      return type.precision === undefined ? "decimal" : `decimal(${type.precision},${type.scale ?? 0})`;
    case "interval":
      return type.from === type.to ? `interval ${type.from}` : `interval ${type.from} to ${type.to}`;
    case "array":
      return `array<${typeName(type.element)}>`;
    case "map":
      return `map<${typeName(type.key ?? STRING)},${typeName(type.value)}>`;
    case "struct":
      return `struct<${type.fields.map((field) => `${field.name}:${typeName(field.type)}`).join(",")}>`;
    default:
      return type.kind;
  }
}

/** The type that a result has as a column. An interval leaves an expression as text. */
export function toDataType(type: SqlType): DataType {
  switch (type.kind) {
    case "void":
      return { kind: "any" };
    case "interval":
      return { kind: "string" };
    case "decimal":
      return type;
    case "array":
      return { kind: "array", element: toDataType(type.element) };
    case "map":
      return { kind: "map", value: toDataType(type.value) };
    case "struct":
      return { kind: "struct", fields: type.fields.map(({ name, type }) => ({ name, type: toDataType(type) })) };
    default:
      return { kind: type.kind };
  }
}
