import type { DataType, SimpleKind } from "../../values/schema.js";
import { BIGINT, type DecimalType, DOUBLE, EXACT, INT, inferType, STRING } from "../../values/types.js";
import type { Value } from "../../values/value.js";

export * from "../../values/types.js";

export type IntervalUnit = "year" | "month" | "day" | "hour" | "minute" | "second";

/** A value of this type is an integer: months from `year` to `month`, microseconds from `day` to `second`. */
export interface IntervalType {
  readonly kind: "interval";
  readonly from: IntervalUnit;
  readonly to: IntervalUnit;
}

export interface SqlField {
  readonly name: string;
  readonly type: SqlType;
}

/**
 * The types of columns, and those that exist only inside an expression. A map's keys are held as text. A decimal
 * without a precision may be any exact number, a `number` too.
 */
export type SqlType =
  | { readonly kind: SimpleKind | "void" }
  | DecimalType
  | IntervalType
  | { readonly kind: "array"; readonly element: SqlType }
  | { readonly kind: "map"; readonly key?: SqlType; readonly value: SqlType }
  | { readonly kind: "struct"; readonly fields: readonly SqlField[] };

export const VOID: SqlType = { kind: "void" };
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

export function arrayOf(element: SqlType): SqlType {
  return { kind: "array", element };
}

export function isTemporal({ kind }: SqlType): boolean {
  return kind === "date" || kind === "timestamp";
}

export function countsMonths(type: IntervalType): boolean {
  return type.from === "year" || type.from === "month";
}

/** The type that an untyped value counts as. There are few such types, and each is one object. */
export function typeOfValue(value: Value): SqlType {
  const type = inferType(value) ?? VOID;
  // As in a literal, 0.1 means a tenth, so that sums of prices are exact.
  if (type === DOUBLE && Math.abs(value as number) <= Number.MAX_SAFE_INTEGER) {
    return EXACT;
  }
  return type === STRING ? UNTYPED_TEXT : type;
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
