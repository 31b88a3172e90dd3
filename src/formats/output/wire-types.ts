import type { DataType } from "../../values/schema.js";
import { ANY, DOUBLE, EXACT, inferType, isIntegral, isNested, isNumeric, MAX_PRECISION } from "../../values/types.js";
import type { Value } from "../../values/value.js";
import { widerNumber } from "../../values/widen.js";

/** The type that a column is written with. There, `any` stands for JSON text. */
export function toWireType(type: DataType): DataType {
  switch (type.kind) {
    case "tinyint":
    case "smallint":
      return { kind: "int" };
    case "float":
      return { kind: "double" };
    case "decimal": {
      const { scale, precision = MAX_PRECISION } = type;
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

/**
 * Untyped objects and arrays have no stable shape to infer. An untyped decimal goes as a double, with its digits in the
 * column of exact values: its neighbours are longs and doubles, which Avro cannot promote to a decimal.
 */
export function inferWireType(value: Value): DataType | undefined {
  const type = inferType(value);
  if (type === EXACT) {
    return DOUBLE;
  }
  return type !== undefined && isNested(type) ? ANY : type;
}

/** The changes of type after which an Avro reader still reads what `old` wrote. */
export function promoteInAvro(old: DataType, next: DataType): DataType | undefined {
  if (!isNumeric(old) || !isNumeric(next)) {
    return old.kind === "any" ? old : undefined;
  }
  if (old.kind === "double" || (old.kind === "decimal" && isIntegral(next))) {
    return old;
  }
  const wider = widerNumber(old, next);
  // The bytes of a decimal do not hold its scale, so the scale can never change.
  return wider.kind !== "decimal" || (old.kind === "decimal" && old.scale === wider.scale) ? wider : undefined;
}
