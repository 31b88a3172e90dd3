import { CalendarDate } from "./calendar-date.js";
import { Decimal } from "./decimal.js";
import { Instant } from "./instant.js";
import type { DataType, Field } from "./schema.js";
import { column, isRow, type Row, setColumn, type Value } from "./value.js";

const NOT_FINITE: ReadonlySet<Value> = new Set(["NaN", "Infinity", "-Infinity"]);

/** Gives a row that was read back from Cupel's own JSON its types again, in place. What does not fit stays as it is. */
export function reviveRow(row: Row, fields: readonly Field[]): Row {
  for (const { name, type } of fields) {
    const value = column(row, name);
    if (value !== null) {
      setColumn(row, name, revive(value, type));
    }
  }
  return row;
}

function revive(value: Value, type: DataType): Value {
  switch (type.kind) {
    case "date":
      return typeof value === "string" ? (CalendarDate.parse(value) ?? value) : value;
    case "timestamp":
      return typeof value === "string" ? (Instant.parse(value) ?? value) : value;
    case "binary":
      return typeof value === "string" ? reviveBytes(value) : value;
    case "float":
    case "double":
      return typeof value === "bigint" || value instanceof Decimal || NOT_FINITE.has(value)
        ? Number(`${value}`)
        : value;
    case "decimal":
      return reviveDecimal(value, type.scale ?? 0);
    case "array":
      return Array.isArray(value) ? value.map((item) => revive(item, type.element)) : value;
    case "map":
      return isRow(value) ? reviveMap(value, type.value) : value;
    case "struct":
      return isRow(value) ? reviveRow(value, type.fields) : value;
    default:
      return value;
  }
}

function reviveBytes(text: string): Value {
  const bytes = Buffer.from(text, "base64");
  return bytes.toString("base64") === text ? bytes : text;
}

function reviveDecimal(value: Value, scale: number): Value {
  if (typeof value !== "number" && typeof value !== "bigint" && !(value instanceof Decimal)) {
    return value;
  }
  const decimal = Decimal.from(value);
  return decimal.scale < scale ? decimal.withScale(scale) : decimal;
}

function reviveMap(map: Row, type: DataType): Row {
  const fields = Object.keys(map).map((name): Field => ({ name, type }));
  return reviveRow(map, fields);
}
