import { setImmediate as nextTurn } from "node:timers/promises";
import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { compressSync } from "snappy";
import type { CalendarDate } from "../../values/calendar-date.js";
import type { Decimal } from "../../values/decimal.js";
import type { Instant } from "../../values/instant.js";
import type { DataType, Field, SimpleKind } from "../../values/schema.js";
import { column, type Row, type Value } from "../../values/value.js";

type Annotation = Omit<SchemaElement, "name">;

/** The flows run on the same thread, and get their turn between two groups. */
const ROWS_PER_GROUP = 10_000;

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

/** Each value must be exactly of its field's type, and each decimal of its scale. */
export async function encodeParquet(fields: readonly Field[], rows: readonly Row[]): Promise<Uint8Array> {
  const bytes = new ByteWriter();
  const writer = new ParquetWriter({
    writer: bytes,
    schema: [{ name: "row", num_children: fields.length }, ...fields.flatMap(({ name, type }) => elements(name, type))],
    compressors: { SNAPPY: (page) => compressSync(Buffer.from(page.buffer, page.byteOffset, page.length)) },
  });
  for (let start = 0; start < rows.length; start += ROWS_PER_GROUP) {
    const group = rows.slice(start, start + ROWS_PER_GROUP);
    const columnData = fields.map(({ name, type }) => ({
      name,
      data: group.map((row) => physical(column(row, name), type)),
    }));
    writer.write({ columnData, rowGroupSize: ROWS_PER_GROUP });
    await nextTurn();
  }
  writer.finish();
  return bytes.getBytes();
}

function elements(name: string, type: DataType): SchemaElement[] {
  const optional = { name, repetition_type: "OPTIONAL" } as const;
  switch (type.kind) {
    case "decimal":
      return [{ ...optional, ...decimalType(type.precision ?? 0, type.scale ?? 0) }];
    case "array":
      return [
        { ...optional, converted_type: "LIST", num_children: 1 },
        { name: "list", repetition_type: "REPEATED", num_children: 1 },
        ...elements("element", type.element),
      ];
    case "map":
      return [
        { ...optional, converted_type: "MAP", num_children: 1 },
        { name: "key_value", repetition_type: "REPEATED", num_children: 2 },
        { name: "key", repetition_type: "REQUIRED", ...TEXT },
        ...elements("value", type.value),
      ];
    case "struct":
      return [
        { ...optional, num_children: type.fields.length },
        ...type.fields.flatMap((field) => elements(field.name, field.type)),
      ];
    default:
      return [{ ...optional, ...SIMPLE_TYPES[type.kind] }];
  }
}

function decimalType(precision: number, scale: number): Annotation {
  const annotation = { converted_type: "DECIMAL", precision, scale } as const;
  return precision > 18
    ? { ...annotation, type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 }
    : { ...annotation, type: precision > 9 ? "INT64" : "INT32" };
}

/** Counts, not `Date`s and doubles, so that the library loses no digit. */
function physical(value: Value, type: DataType): unknown {
  if (value === null) {
    return null;
  }
  switch (type.kind) {
    case "bigint":
      return BigInt(value as number | bigint);
    case "decimal":
      return (value as Decimal).unscaled;
    case "date":
      return (value as CalendarDate).epochDays;
    case "timestamp":
      return (value as Instant).toMicros();
    case "array":
      return (value as Value[]).map((item) => physical(item, type.element));
    case "map":
      return new Map(Object.entries(value).map(([key, item]) => [key, physical(item, type.value)]));
    case "struct":
      return Object.fromEntries(
        type.fields.map(({ name, type }) => [name, physical(column(value as Row, name), type)]),
      );
    default:
      return value;
  }
}
