import type { SchemaElement } from "hyparquet-writer";
import type { DataType, Field, SimpleKind } from "../../values/schema.js";
import { isNested, STRING } from "../../values/types.js";
import { ANY_WIDTH } from "./cells.js";

export interface FieldIds {
  readonly id: number;
  /** Those of a struct's members, of an array's element, or of a map's key and value. */
  readonly parts?: readonly FieldIds[] | undefined;
}

export interface ParquetField extends Field {
  readonly ids?: FieldIds | undefined;
  readonly isRequired?: boolean | undefined;
}

type Annotation = Omit<SchemaElement, "name">;

const TEXT: Annotation = { type: "BYTE_ARRAY", converted_type: "UTF8" };
const SIMPLE_TYPES: Readonly<Record<SimpleKind, Annotation>> = {
  string: TEXT,
  any: TEXT,
  boolean: { type: "BOOLEAN" },
  tinyint: { type: "INT32", converted_type: "INT_8" },
  smallint: { type: "INT32", converted_type: "INT_16" },
  int: { type: "INT32" },
  bigint: { type: "INT64" },
  float: { type: "FLOAT" },
  double: { type: "DOUBLE" },
  date: { type: "INT32", converted_type: "DATE" },
  timestamp: {
    type: "INT64",
    converted_type: "TIMESTAMP_MICROS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MICROS" },
  },
  binary: { type: "BYTE_ARRAY" },
};

const WIDTHS: Readonly<Record<string, number>> = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8 };

/** The field in a file's schema, and then all below it, depth first. */
export function elementsOf({ name, type, ids, isRequired }: ParquetField): SchemaElement[] {
  const head = { name, repetition_type: isRequired ? "REQUIRED" : "OPTIONAL", field_id: ids?.id } as const;
  const parts = ids?.parts ?? [];
  switch (type.kind) {
    case "decimal":
      return [{ ...head, ...decimalType(type.precision ?? 0, type.scale ?? 0) }];
    case "array":
      return [
        { ...head, converted_type: "LIST", num_children: 1 },
        { name: "list", repetition_type: "REPEATED", num_children: 1 },
        ...elementsOf({ name: "element", type: type.element, ids: parts[0] }),
      ];
    case "map":
      return [
        { ...head, converted_type: "MAP", num_children: 1 },
        { name: "key_value", repetition_type: "REPEATED", num_children: 2 },
        ...elementsOf({ name: "key", type: STRING, ids: parts[0], isRequired: true }),
        ...elementsOf({ name: "value", type: type.value, ids: parts[1] }),
      ];
    case "struct":
      return [
        { ...head, num_children: type.fields.length },
        ...type.fields.flatMap((field, index) => elementsOf({ ...field, ids: parts[index] })),
      ];
    default:
      return [{ ...head, ...SIMPLE_TYPES[type.kind] }];
  }
}

/** Iceberg asks for the fewest bytes that hold the digits and a sign. */
export function decimalBytes(precision: number): number {
  return Math.ceil((precision * Math.log2(10) + 1) / 8);
}

function decimalType(precision: number, scale: number): Annotation {
  const annotation = { converted_type: "DECIMAL", precision, scale } as const;
  return precision > 18
    ? { ...annotation, type: "FIXED_LEN_BYTE_ARRAY", type_length: decimalBytes(precision) }
    : { ...annotation, type: precision > 9 ? "INT64" : "INT32" };
}

/** That of the type's cells. */
export function widthOf(type: DataType): number {
  const [element] = elementsOf({ name: "", type });
  return isNested(type) ? 0 : (element?.type_length ?? WIDTHS[element?.type ?? ""] ?? ANY_WIDTH);
}

/** The highest levels of the leaf at the end of the path. */
export function levelsOf(path: readonly { repetition_type?: string }[]): { definition: number; repetition: number } {
  return {
    definition: path.filter(({ repetition_type }) => repetition_type !== "REQUIRED").length,
    repetition: path.filter(({ repetition_type }) => repetition_type === "REPEATED").length,
  };
}

export function bitsFor(highest: number): number {
  return 32 - Math.clz32(highest);
}
