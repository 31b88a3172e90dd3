import { Decimal } from "../values/decimal.js";
import { toJson } from "../values/json-writer.js";
import type { DataType } from "../values/schema.js";
import type { Value } from "../values/value.js";

/** A value in the type of its column, which may be wider than its own. */
export function fitValue(value: Value, type: DataType): Value {
  if (value === null) {
    return null;
  }
  switch (type.kind) {
    case "string":
      return textOf(value);
    case "float":
    case "double":
      return typeof value === "number" ? value : Number(String(value));
    case "decimal":
      return typeof value === "bigint" || Number.isFinite(value) ? Decimal.from(value as number | bigint) : value;
    default:
      return value;
  }
}

/** Text as it is, and anything else as Cupel's JSON has it, less the quotes. */
export function textOf(value: Value): string {
  if (typeof value === "string") {
    return value;
  }
  const json = toJson(value);
  return json.startsWith('"') ? json.slice(1, -1) : json;
}
