import { CupelError } from "../../errors.js";
import { parseJson } from "../../values/json-reader.js";
import type { DataType, Field, SimpleKind } from "../../values/schema.js";
import { column, isRow, type Row, type Value } from "../../values/value.js";

const SIMPLE_TYPES: readonly (readonly [deltaName: string, kind: SimpleKind])[] = [
  ["string", "string"],
  ["boolean", "boolean"],
  ["byte", "tinyint"],
  ["short", "smallint"],
  ["integer", "int"],
  ["long", "bigint"],
  ["float", "float"],
  ["double", "double"],
  ["date", "date"],
  ["timestamp", "timestamp"],
  ["timestamp_ntz", "timestamp"],
  ["binary", "binary"],
  ["void", "any"],
];

export interface DeltaField extends Field {
  readonly metadata?: Row;
}

/** Reads the `schemaString` of a table's metadata. */
export function parseSchema(text: string): DeltaField[] {
  return fieldsOf(parseJson(text));
}

/** Every decimal must have a precision and a scale. */
export function schemaText(fields: readonly DeltaField[]): string {
  return JSON.stringify(typeJson({ kind: "struct", fields }));
}

function fieldsOf(struct: Value): DeltaField[] {
  const fields = isRow(struct) ? column(struct, "fields") : null;
  if (!Array.isArray(fields)) {
    throw unknownType(struct);
  }
  return fields.map((field): DeltaField => {
    if (!isRow(field) || typeof field.name !== "string") {
      throw unknownType(field);
    }
    const metadata = isRow(field.metadata) ? field.metadata : {};
    return { name: field.name, type: typeOf(column(field, "type")), metadata };
  });
}

function typeOf(json: Value): DataType {
  if (isRow(json) && json.type === "array") {
    return { kind: "array", element: typeOf(column(json, "elementType")) };
  }
  if (isRow(json) && json.type === "map") {
    return { kind: "map", value: typeOf(column(json, "valueType")) };
  }
  if (typeof json !== "string") {
    return { kind: "struct", fields: fieldsOf(json).map(({ name, type }) => ({ name, type })) };
  }
  const decimal = /^decimal\((\d{1,2}), ?(\d{1,2})\)$/.exec(json);
  if (decimal !== null) {
    return { kind: "decimal", precision: Number(decimal[1]), scale: Number(decimal[2]) };
  }
  const simple = SIMPLE_TYPES.find(([name]) => name === json);
  if (simple === undefined) {
    throw unknownType(json);
  }
  return { kind: simple[1] };
}

function typeJson(type: DataType): Value {
  const fieldJson = ({ name, type, metadata = {} }: DeltaField): Row => ({
    name,
    type: typeJson(type),
    nullable: true,
    metadata,
  });
  switch (type.kind) {
    case "decimal":
      return `decimal(${type.precision},${type.scale})`;
    case "array":
      return { type: "array", elementType: typeJson(type.element), containsNull: true };
    case "map":
      return { type: "map", keyType: "string", valueType: typeJson(type.value), valueContainsNull: true };
    case "struct":
      return { type: "struct", fields: type.fields.map(fieldJson) };
    default:
      return SIMPLE_TYPES.find(([, kind]) => kind === type.kind)?.[0] ?? null;
  }
}

function unknownType(json: Value): CupelError {
  const type = typeof json === "string" ? `the type ${JSON.stringify(json.slice(0, 60))}` : "a malformed type";
  return new CupelError(`The Delta table has a column of ${type}, which Cupel cannot read. Read a copy without it.`);
}
