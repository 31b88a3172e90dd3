import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import type { DataType } from "../../values/schema.js";
import { column, isRow, type Value } from "../../values/value.js";
import { fitValue, textOf } from "../fit.js";

const INTEGER_BITS = { tinyint: 8, smallint: 16, int: 32, bigint: 64 } as const;
const MAX_EPOCH_DAYS = 2 ** 31 - 1;
const MAX_EPOCH_MILLIS = 9_000_000_000_000_000;
const SHOWN_CHARACTERS = 60;

export const LONE_SURROGATE: RegExp = /\p{Surrogate}/u;

/** A row that a Delta table cannot hold. It is kept aside. */
export class UnfitError extends Error {}

/** The value exactly as its type stores it. Throws `UnfitError`. */
export function storedValue(given: Value, type: DataType): Value {
  const value = fitValue(given, type);
  const stored = value === null ? null : convert(value, type);
  if (stored === undefined) {
    const name = type.kind === "decimal" ? `decimal(${type.precision},${type.scale})` : type.kind;
    throw new UnfitError(`a Delta ${name} cannot hold ${JSON.stringify(textOf(given).slice(0, SHOWN_CHARACTERS))}`);
  }
  return stored;
}

function convert(value: Value, type: DataType): Value | undefined {
  switch (type.kind) {
    case "string":
      return LONE_SURROGATE.test(value as string) ? undefined : value;
    case "boolean":
      return typeof value === "boolean" ? value : undefined;
    case "tinyint":
    case "smallint":
    case "int":
    case "bigint":
      return isInteger(value, INTEGER_BITS[type.kind]) ? value : undefined;
    case "float":
      return Math.fround(value as number);
    case "decimal":
      return value instanceof Decimal ? rescale(value, type.precision ?? 0, type.scale ?? 0) : undefined;
    case "date":
      return value instanceof CalendarDate && Math.abs(value.epochDays) <= MAX_EPOCH_DAYS ? value : undefined;
    case "timestamp":
      return toMicroseconds(value instanceof CalendarDate ? Instant.startOf(value) : value);
    case "binary":
      return value instanceof Uint8Array ? value : undefined;
    case "array":
      return Array.isArray(value) ? value.map((item) => storedValue(item, type.element)) : undefined;
    case "map":
      return isRow(value) && !Object.keys(value).some((key) => LONE_SURROGATE.test(key))
        ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, storedValue(item, type.value)]))
        : undefined;
    case "struct":
      return isRow(value) && Object.keys(value).every((key) => type.fields.some(({ name }) => name === key))
        ? Object.fromEntries(type.fields.map(({ name, type }) => [name, storedValue(column(value, name), type)]))
        : undefined;
    default:
      return value;
  }
}

function isInteger(value: Value, bits: number): boolean {
  if (typeof value === "bigint") {
    return BigInt.asIntN(bits, value) === value;
  }
  return Number.isInteger(value) && Number(value) >= -(2 ** (bits - 1)) && Number(value) < 2 ** (bits - 1);
}

function rescale(value: Decimal, precision: number, scale: number): Decimal | undefined {
  const scaled = value.withScale(scale);
  const digits = String(scaled.unscaled).replace("-", "").length;
  return digits <= precision && scaled.compare(value) === 0 ? scaled : undefined;
}

function toMicroseconds(value: Value): Instant | undefined {
  if (!(value instanceof Instant) || Math.abs(value.epochMillis) > MAX_EPOCH_MILLIS) {
    return undefined;
  }
  const nanos = value.nanosOfMilli % 1000;
  return nanos === 0 ? value : new Instant(value.epochMillis, value.nanosOfMilli - nanos);
}
