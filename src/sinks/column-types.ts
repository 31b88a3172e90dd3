import { CalendarDate } from "../values/calendar-date.js";
import { Decimal } from "../values/decimal.js";
import { Instant } from "../values/instant.js";
import type { DataType } from "../values/schema.js";
import { isRow, type Value } from "../values/value.js";

export const TEXT: DataType = { kind: "string" };
export const EXACT: DataType = { kind: "decimal" };
const JSON_VALUE: DataType = { kind: "any" };
const BOOLEAN: DataType = { kind: "boolean" };
const BIGINT: DataType = { kind: "bigint" };
const DOUBLE: DataType = { kind: "double" };
const DATE: DataType = { kind: "date" };
const TIMESTAMP: DataType = { kind: "timestamp" };
const BINARY: DataType = { kind: "binary" };

type DecimalType = Extract<DataType, { kind: "decimal" }>;

const MAX_PRECISION = 38;
const INTEGER_DIGITS: ReadonlyMap<string, number> = new Map([
  ["tinyint", 3],
  ["smallint", 5],
  ["int", 10],
  ["bigint", 19],
]);
const NESTED_KINDS: readonly string[] = ["any", "array", "map", "struct"];

/** The declared type if the value, which is not null, is of it. Otherwise the type that the value suggests. */
export function typeOfCell(value: Value, declared: DataType | undefined): DataType {
  return declared !== undefined && isOfType(value, declared) ? declared : inferType(value);
}

function isOfType(value: Value, type: DataType): boolean {
  switch (type.kind) {
    case "any":
      return false;
    case "tinyint":
      return isIntegerBelow(value, 2 ** 7);
    case "smallint":
      return isIntegerBelow(value, 2 ** 15);
    case "int":
      return isIntegerBelow(value, 2 ** 31);
    case "float":
    case "double":
      return typeof value === "number";
    case "decimal":
      return value instanceof Decimal && value.scale <= (type.scale ?? value.scale);
    case "array":
      return Array.isArray(value);
    case "map":
    case "struct":
      return isRow(value);
    default:
      return inferType(value).kind === type.kind;
  }
}

function isIntegerBelow(value: Value, limit: number): boolean {
  return typeof value === "number" && Number.isInteger(value) && value >= -limit && value < limit;
}

function inferType(value: Value): DataType {
  switch (typeof value) {
    case "string":
      return TEXT;
    case "boolean":
      return BOOLEAN;
    case "number":
      return Number.isSafeInteger(value) ? BIGINT : DOUBLE;
    case "bigint":
      return BigInt.asIntN(64, value) === value ? BIGINT : EXACT;
  }
  if (value instanceof Instant) {
    return TIMESTAMP;
  }
  if (value instanceof Decimal) {
    return EXACT;
  }
  if (value instanceof CalendarDate) {
    return DATE;
  }
  return value instanceof Uint8Array ? BINARY : JSON_VALUE;
}

/** The narrowest type that holds the values of both. */
export function widen(old: DataType, other: DataType): DataType {
  if (old === other || JSON.stringify(old) === JSON.stringify(other)) {
    return old;
  }
  if (NESTED_KINDS.includes(old.kind) || NESTED_KINDS.includes(other.kind)) {
    return mergeStructs(old, other) ?? JSON_VALUE;
  }
  return isNumeric(old) && isNumeric(other) ? widenNumbers(old, other) : TEXT;
}

function isNumeric({ kind }: DataType): boolean {
  return INTEGER_DIGITS.has(kind) || kind === "decimal" || kind === "float" || kind === "double";
}

function widenNumbers(old: DataType, other: DataType): DataType {
  if (old.kind !== "decimal" && other.kind !== "decimal") {
    const [oldDigits, otherDigits] = [INTEGER_DIGITS.get(old.kind), INTEGER_DIGITS.get(other.kind)];
    if (oldDigits === undefined || otherDigits === undefined) {
      return DOUBLE;
    }
    return oldDigits >= otherDigits ? old : other;
  }
  const [left, right] = [digitsOf(old), digitsOf(other)];
  const scale = Math.max(left.scale, right.scale);
  const precision = Math.max(left.whole, right.whole) + scale;
  return precision <= MAX_PRECISION ? { kind: "decimal", precision, scale } : EXACT;
}

function digitsOf(type: DataType): { whole: number; scale: number } {
  const { precision = INTEGER_DIGITS.get(type.kind) ?? Number.POSITIVE_INFINITY, scale = 0 } = type as DecimalType;
  return { whole: precision - scale, scale };
}

/** A struct may gain fields. */
function mergeStructs(old: DataType, other: DataType): DataType | undefined {
  if (old.kind !== "struct" || other.kind !== "struct") {
    return undefined;
  }
  const fields = new Map(old.fields.map((field) => [field.name, field]));
  for (const field of other.fields) {
    if (JSON.stringify((fields.get(field.name) ?? field).type) !== JSON.stringify(field.type)) {
      return undefined;
    }
    fields.set(field.name, field);
  }
  return { kind: "struct", fields: [...fields.values()] };
}
