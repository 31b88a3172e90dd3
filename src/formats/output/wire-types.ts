import { Decimal } from "../../values/decimal.js";
import type { DataType, Field } from "../../values/schema.js";
import type { Value } from "../../values/value.js";

const DEFAULT_PRECISION = 38;

export const STRING: DataType = { kind: "string" };
export const DOUBLE: DataType = { kind: "double" };
const BOOLEAN: DataType = { kind: "boolean" };
const BIGINT: DataType = { kind: "bigint" };
const JSON_TEXT: DataType = { kind: "any" };

type DecimalType = Extract<DataType, { kind: "decimal" }>;

/** The type that a column is written with. There, `any` stands for JSON text. */
export function toWireType(type: DataType): DataType {
  switch (type.kind) {
    case "tinyint":
    case "smallint":
      return { kind: "int" };
    case "float":
      return { kind: "double" };
    case "decimal": {
      const { scale, precision = DEFAULT_PRECISION } = type;
      return scale === undefined
        ? { kind: "decimal" }
        : { kind: "decimal", precision: Math.max(precision, scale), scale };
    }
    case "array":
      return { kind: "array", element: toWireType(type.element) };
    case "map":
      return { kind: "map", value: toWireType(type.value) };
    case "struct":
      return { kind: "struct", fields: type.fields.map(({ name, type }) => ({ name, type: toWireType(type) })) };
    default:
      return type;
  }
}

/** Undefined for null, which says nothing of its column. Untyped objects and arrays have no stable shape to infer. */
export function inferType(value: Value): DataType | undefined {
  switch (typeof value) {
    case "string":
      return STRING;
    case "boolean":
      return BOOLEAN;
    case "number":
      return Number.isSafeInteger(value) ? BIGINT : DOUBLE;
    case "bigint":
      return BigInt.asIntN(64, value) === value ? BIGINT : DOUBLE;
  }
  if (value === null) {
    return undefined;
  }
  return value instanceof Decimal ? DOUBLE : JSON_TEXT;
}

/**
 * The type that holds the values of both, and with which a reader still reads what `old` wrote. It is `old` itself
 * where that will do, and undefined where there is none.
 */
export function widen(old: DataType, next: DataType): DataType | undefined {
  if (old === next || old.kind === "any") {
    return old;
  }
  if (old.kind === "decimal") {
    return widenDecimal(old, next);
  }
  if (old.kind === "array" && next.kind === "array") {
    const element = widen(old.element, next.element);
    return element === old.element ? old : element && { kind: "array", element };
  }
  if (old.kind === "map" && next.kind === "map") {
    const value = widen(old.value, next.value);
    return value === old.value ? old : value && { kind: "map", value };
  }
  if (old.kind === "struct" && next.kind === "struct") {
    const fields = widenFields(old.fields, next.fields);
    return fields === old.fields ? old : fields && { kind: "struct", fields };
  }
  if (old.kind === next.kind || (old.kind === "double" && next.kind === "decimal")) {
    return old;
  }
  const [oldRank, nextRank] = [NUMBER_KINDS.indexOf(old.kind), NUMBER_KINDS.indexOf(next.kind)];
  if (oldRank < 0 || nextRank < 0) {
    return undefined;
  }
  return nextRank > oldRank ? next : old;
}

/** Avro promotes each of these to the ones after it. */
const NUMBER_KINDS: readonly string[] = ["int", "bigint", "double"];

/** The bytes of a decimal do not hold its scale, so the scale can never change. */
function widenDecimal(old: DecimalType, next: DataType): DataType | undefined {
  if (next.kind !== "decimal") {
    const holdsIt = old.scale === undefined ? NUMBER_KINDS.includes(next.kind) : /int$/.test(next.kind);
    return holdsIt ? old : undefined;
  }
  if (old.scale === undefined) {
    return old;
  }
  if (next.scale === undefined || next.scale > old.scale) {
    return undefined;
  }
  const precision = (next.precision ?? DEFAULT_PRECISION) - next.scale + old.scale;
  return precision > (old.precision ?? DEFAULT_PRECISION) ? { ...old, precision } : old;
}

function widenFields(old: readonly Field[], next: readonly Field[]): readonly Field[] | undefined {
  let fields = old;
  for (const field of next) {
    const index = fields.findIndex(({ name }) => name === field.name);
    const oldType = fields[index]?.type;
    const type = oldType === undefined ? field.type : widen(oldType, field.type);
    if (type === undefined) {
      return undefined;
    }
    if (type !== oldType) {
      fields = index < 0 ? [...fields, field] : fields.with(index, { name: field.name, type });
    }
  }
  return fields;
}
