import { CalendarDate } from "./calendar-date.js";
import { doubleFromJson } from "./cast.js";
import { Decimal } from "./decimal.js";
import { Instant } from "./instant.js";
import type { DataType, Field } from "./schema.js";
import { column, isNumber, isRow, type Row, setColumn, type Value } from "./value.js";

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

export function revive(value: Value, type: DataType): Value {
  switch (type.kind) {
    case "date":
      return typeof value === "string" ? (CalendarDate.parse(value) ?? value) : value;
    case "timestamp":
      return typeof value === "string" ? (Instant.parse(value) ?? value) : value;
    case "binary":
      return typeof value === "string" ? reviveBytes(value) : value;
    case "float":
    case "double":
      return doubleFromJson(value);
    case "decimal":
      return isNumber(value) ? Decimal.from(value).padded(type.scale) : value;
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

function reviveMap(map: Row, type: DataType): Row {
  const fields = Object.keys(map).map((name): Field => ({ name, type }));
  return reviveRow(map, fields);
}
