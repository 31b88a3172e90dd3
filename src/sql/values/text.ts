import type { CalendarDate } from "../../values/calendar-date.js";
import { shortestFloat } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import type { Instant } from "../../values/instant.js";
import { column, isNumber, isRow, type Value } from "../../values/value.js";
import { intervalText } from "./intervals.js";
import { type Integer, type Numeric, toDouble } from "./numbers.js";
import { isNumeric, type SqlType, typeOfValue } from "./types.js";

/** What Spark's `cast(value AS string)` gives. A value that does not fit the type counts as untyped. */
export function sparkText(value: Value, declared: SqlType): string {
  if (typeof value === "string") {
    return value;
  }
  const type = effectiveType(value, declared);
  switch (type.kind) {
    case "double":
      return doubleText(toDouble(value as Numeric));
    case "float":
      return doubleText(shortestFloat(toDouble(value as Numeric)));
    case "decimal":
      return Decimal.from(value as Numeric)
        .padded(type.scale)
        .toString();
    case "date":
      return (value as CalendarDate).toString();
    case "timestamp":
      return timestampText(value as Instant);
    case "interval":
      return intervalText(value as Integer, type);
    case "binary":
      return Buffer.from(value as Uint8Array).toString("utf8");
    case "array":
      return `[${(value as Value[]).map((item) => sparkText(item, type.element)).join(", ")}]`;
  }
  if (isRow(value) && type.kind === "struct") {
    return `{${type.fields.map((field) => sparkText(column(value, field.name), field.type)).join(", ")}}`;
  }
  if (isRow(value) && type.kind === "map") {
    const entries = Object.entries(value).map(([key, item]) => `${key} -> ${sparkText(item, type.value)}`);
    return `{${entries.join(", ")}}`;
  }
  return String(value);
}

/** The declared type if the value can be of it, else the value's own. An untyped object is a struct, as Spark infers. */
export function effectiveType(value: Value, declared: SqlType): SqlType {
  const own = typeOfValue(value);
  if (isRow(value)) {
    if (declared.kind === "struct" || declared.kind === "map") {
      return declared;
    }
    const names = Object.keys(value).sort();
    return { kind: "struct", fields: names.map((name) => ({ name, type: { kind: "any" } })) };
  }
  if (isNumber(value) && (isNumeric(declared) || declared.kind === "interval")) {
    const fits = declared.kind === "double" || declared.kind === "float" || own.kind === "bigint";
    return fits || (declared.kind === "decimal" && own.kind === "decimal") ? declared : own;
  }
  return own.kind === declared.kind ? declared : own;
}

/** Java's notation, with the shortest digits that name the double. */
function doubleText(double: number): string {
  const size = Math.abs(double);
  if (!Number.isFinite(double)) {
    return String(double);
  }
  if (size === 0) {
    return Object.is(double, -0) ? "-0.0" : "0.0";
  }
  if (size >= 1e-3 && size < 1e7) {
    return Number.isInteger(double) ? `${double}.0` : String(double);
  }
  const [digits = "", exponent = ""] = double.toExponential().split("e");
  return `${digits.includes(".") ? digits : `${digits}.0`}E${Number(exponent)}`;
}

function timestampText(instant: Instant): string {
  return instant
    .toString()
    .replace("T", " ")
    .replace(/\.?0*Z$/, "");
}
