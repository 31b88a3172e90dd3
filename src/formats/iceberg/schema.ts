import { assert, CupelError } from "../../errors.js";
import type { DataType, SimpleKind } from "../../values/schema.js";
import type { FieldIds } from "../parquet/elements.js";
import type { SchemaField, Type } from "./metadata.js";

/** A name is read as the first kind that it has. */
const SIMPLE_TYPES: readonly (readonly [name: string, kind: SimpleKind])[] = [
  ["string", "string"],
  ["boolean", "boolean"],
  ["int", "int"],
  ["int", "smallint"],
  ["int", "tinyint"],
  ["long", "bigint"],
  ["float", "float"],
  ["double", "double"],
  ["date", "date"],
  ["timestamptz", "timestamp"],
  ["binary", "binary"],
];

export function dataTypeOf(type: Type): DataType {
  if (typeof type === "string") {
    return primitiveOf(type);
  }
  switch (type.type) {
    case "list":
      return { kind: "array", element: dataTypeOf(type.element) };
    case "map":
      return { kind: "map", value: dataTypeOf(type.value) };
    case "struct":
      return { kind: "struct", fields: type.fields.map(({ name, type }) => ({ name, type: dataTypeOf(type) })) };
  }
}

export function idsOf(id: number, type: Type): FieldIds {
  if (typeof type === "string") {
    return { id, parts: [] };
  }
  switch (type.type) {
    case "list":
      return { id, parts: [idsOf(type["element-id"], type.element)] };
    case "map":
      return { id, parts: [idsOf(type["key-id"], type.key), idsOf(type["value-id"], type.value)] };
    case "struct":
      return { id, parts: type.fields.map((field) => idsOf(field.id, field.type)) };
  }
}

/** Whether files that hold the older type read rightly as the wanted one. */
export function canEvolve(older: DataType, wanted: DataType): boolean {
  switch (older.kind) {
    case "array":
      return wanted.kind === "array" && canEvolve(older.element, wanted.element);
    case "map":
      return wanted.kind === "map" && canEvolve(older.value, wanted.value);
    case "struct":
      return (
        wanted.kind === "struct" &&
        older.fields.every((old) =>
          wanted.fields.some(({ name, type }) => name === old.name && canEvolve(old.type, type)),
        )
      );
    case "decimal":
      return (
        wanted.kind === "decimal" && wanted.scale === older.scale && (wanted.precision ?? 0) >= (older.precision ?? 0)
      );
    default:
      // Iceberg would also make a float a double, but 0.1 would then read as 0.10000000149.
      return older.kind === "int" ? ["int", "long"].includes(simpleName(wanted) ?? "") : older.kind === wanted.kind;
  }
}

/** An optional field. It keeps the ids of the older field, which must be able to evolve into it. */
export function fieldOf(
  name: string,
  type: DataType,
  older: SchemaField | undefined,
  newId: () => number,
): SchemaField {
  return { ...older, id: older?.id ?? newId(), name, required: false, type: typeOf(type, older?.type, newId) };
}

function typeOf(type: DataType, older: Type | undefined, newId: () => number): Type {
  const nested = typeof older === "object" ? older : undefined;
  switch (type.kind) {
    case "array": {
      const list = nested?.type === "list" ? nested : undefined;
      const id = list?.["element-id"] ?? newId();
      const element = typeOf(type.element, list?.element, newId);
      return { type: "list", "element-id": id, element, "element-required": false };
    }
    case "map": {
      const map = nested?.type === "map" ? nested : undefined;
      const ids = { "key-id": map?.["key-id"] ?? newId(), "value-id": map?.["value-id"] ?? newId() };
      return {
        type: "map",
        ...ids,
        key: "string",
        value: typeOf(type.value, map?.value, newId),
        "value-required": false,
      };
    }
    case "struct": {
      const members = new Map(nested?.type === "struct" ? nested.fields.map((field) => [field.name, field]) : []);
      return {
        type: "struct",
        fields: type.fields.map(({ name, type }) => fieldOf(name, type, members.get(name), newId)),
      };
    }
    case "decimal":
      return `decimal(${type.precision}, ${type.scale})`;
    default: {
      const name = simpleName(type);
      assert(name !== undefined, "a stored type is one that Iceberg has");
      return name;
    }
  }
}

function simpleName(type: DataType): string | undefined {
  return SIMPLE_TYPES.find(([, kind]) => kind === type.kind)?.[0];
}

function primitiveOf(name: string): DataType {
  const [, precision, scale] = /^decimal\( *(\d+) *, *(\d+) *\)$/.exec(name) ?? [];
  if (precision !== undefined) {
    return { kind: "decimal", precision: Number(precision), scale: Number(scale) };
  }
  const kind = SIMPLE_TYPES.find(([simple]) => simple === name)?.[1];
  if (kind === undefined) {
    throw new CupelError(
      `Another program gave the Iceberg table the type ${name}, which Cupel does not write. Undo that.`,
    );
  }
  return { kind };
}
