import { CalendarDate } from "./calendar-date.js";
import { Decimal } from "./decimal.js";
import { Instant } from "./instant.js";
import { toJson } from "./json-writer.js";
import type { DataType } from "./schema.js";
import { BIGINT, fitsInteger, INT, inferType } from "./types.js";
import { isFiniteNumber, isNumber, isRow, type Row, setColumn, type Value } from "./value.js";

/** UTF-8 has no bytes for half of a surrogate pair. */
export const LONE_SURROGATE: RegExp = /\p{Surrogate}/u;

const TRUE_TEXT = /^(?:true|t|yes|y|1)$/i;
const FALSE_TEXT = /^(?:false|f|no|n|0)$/i;
const NOT_FINITE_TEXT = /^(?:(nan)|([+-]?)inf(?:inity)?)$/i;

/** Undefined if the value does not fit the type. */
export type Fit = (value: Value, type: DataType) => Value | undefined;

/**
 * The value as a typed store such as Avro or Parquet holds it, or undefined if that would lose anything. A caller
 * converts a value in its own way first, so it passes itself as `fitPart` for the parts of a container.
 */
export function fitExactly(value: Value, type: DataType, fitPart: Fit): Value | undefined {
  if (value === null) {
    return null;
  }
  switch (type.kind) {
    case "decimal": {
      const scaled = isFiniteNumber(value) ? Decimal.from(value).withoutRounding(type.scale) : undefined;
      return scaled?.fitsPrecision(type.precision) ? scaled : undefined;
    }
    case "array": {
      const items = Array.isArray(value) ? value.map((item) => fitPart(item, type.element)) : undefined;
      return items?.every((item) => item !== undefined) ? items : undefined;
    }
    case "map":
      return fitMembers(value, () => type.value, fitPart);
    case "struct":
      return fitMembers(value, (name) => type.fields.find((field) => field.name === name)?.type, fitPart);
    default:
      return holdsScalar(value, type) ? value : undefined;
  }
}

function holdsScalar(value: Value, type: DataType): boolean {
  switch (type.kind) {
    case "any":
      return true;
    case "string":
      return typeof value === "string" && !LONE_SURROGATE.test(value);
    case "float":
    case "double":
      return typeof value === "number";
    case "date":
      return value instanceof CalendarDate && fitsInteger(value.epochDays, INT);
    case "timestamp":
      return value instanceof Instant && hasMicros(value) && value.nanosOfMilli % 1000 === 0;
    case "boolean":
    case "binary":
      return inferType(value)?.kind === type.kind;
    default:
      return inferType(value) === BIGINT && fitsInteger(value as number | bigint, type);
  }
}

function fitMembers(value: Value, typeOf: (name: string) => DataType | undefined, fitPart: Fit): Row | undefined {
  if (!isRow(value)) {
    return undefined;
  }
  const fitted: Row = {};
  for (const [name, member] of Object.entries(value)) {
    const type = typeOf(name);
    const typed = type === undefined || LONE_SURROGATE.test(name) ? undefined : fitPart(member, type);
    if (typed === undefined) {
      return undefined;
    }
    setColumn(fitted, name, typed);
  }
  return fitted;
}

/** Whether 64 bits count its microseconds. */
export function hasMicros(instant: Instant): boolean {
  // Exact arithmetic is slow, and is needed only near the bound.
  const size = Math.abs(instant.epochMillis);
  return size < 9e15 || (Number.isFinite(size) && fitsInteger(instant.toMicros(), BIGINT));
}

/** Text as it is, and anything else as Cupel's JSON has it, less the quotes. */
export function textOf(value: Value): string {
  if (typeof value === "string") {
    return value;
  }
  const json = toJson(value);
  return json.startsWith('"') ? json.slice(1, -1) : json;
}

export function parseBoolean(text: string): boolean | undefined {
  if (TRUE_TEXT.test(text)) {
    return true;
  }
  return FALSE_TEXT.test(text) ? false : undefined;
}

/** NaN or an infinity, as people and other programs spell them. */
export function parseNotFinite(text: string): number | undefined {
  const match = NOT_FINITE_TEXT.exec(text);
  if (match === null) {
    return undefined;
  }
  return match[1] === undefined ? Number(`${match[2]}Infinity`) : Number.NaN;
}

/** The nearest double to a number in JSON, where NaN and the infinities are text. Anything else stays as it is. */
export function doubleFromJson(value: Value): Value {
  const isDouble = isNumber(value) || value === "NaN" || value === "Infinity" || value === "-Infinity";
  return isDouble ? Number(value) : value;
}

/** The double with the fewest digits that names the same 32-bit float: 0.1, and not 0.10000000149011612. */
export function shortestFloat(float: number): number {
  for (let digits = 1; digits <= 9 && float !== 0; digits++) {
    const candidate = Number(float.toPrecision(digits));
    if (Math.fround(candidate) === Math.fround(float)) {
      return candidate;
    }
  }
  return float;
}
