import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import type { DataType, Field } from "../../values/schema.js";
import { column, type Row, setColumn, type Value } from "../../values/value.js";

const MAX_BOUND_CHARACTERS = 32;
const LAST_CHARACTER = "\u{10ffff}";
/** Some readers parse a bound as a double. */
const MAX_EXACT_DIGITS = 15;

/** The `stats` of a data file. Readers skip files by them, so a bound that might be misread is left out. */
export function statisticsOf(fields: readonly Field[], rows: readonly Row[]): string {
  const [minValues, maxValues, nullCount]: [Row, Row, Row] = [{}, {}, {}];
  for (const { name, type } of fields.filter((field) => !isNested(field.type))) {
    const values = rows.map((row) => column(row, name)).filter((value) => value !== null);
    setColumn(nullCount, name, rows.length - values.length);
    const bounds = values.length > 0 ? boundsOf(values, type) : undefined;
    if (bounds !== undefined) {
      setColumn(minValues, name, bounds[0]);
      setColumn(maxValues, name, bounds[1]);
    }
  }
  return toJson({ numRecords: rows.length, minValues, maxValues, nullCount });
}

export function isNested({ kind }: DataType): boolean {
  return kind === "array" || kind === "map" || kind === "struct";
}

/** For two values of one type that is not nested. Null comes first and NaN last. */
export function compareValues(left: Value, right: Value): number {
  if (left === null || right === null) {
    return Number(right === null) - Number(left === null);
  }
  if (typeof left === "string") {
    return compareText(left, right as string);
  }
  if (left instanceof Instant) {
    return left.compare(right as Instant);
  }
  if (left instanceof CalendarDate) {
    return left.epochDays - (right as CalendarDate).epochDays;
  }
  if (left instanceof Decimal) {
    return left.compare(right as Decimal);
  }
  if (left instanceof Uint8Array) {
    return Buffer.compare(left, right as Uint8Array);
  }
  return Number(left > right || Number.isNaN(left)) - Number(left < right || Number.isNaN(right));
}

/** In the order of UTF-8, where a surrogate pair comes after every other character. */
function compareText(left: string, right: string): number {
  const rank = (unit: number): number => (unit >= 0xd800 && unit < 0xe000 ? unit + 0x10000 : unit);
  for (let index = 0; index < left.length && index < right.length; index++) {
    if (left.charCodeAt(index) !== right.charCodeAt(index)) {
      return rank(left.charCodeAt(index)) - rank(right.charCodeAt(index));
    }
  }
  return left.length - right.length;
}

function boundsOf(values: readonly Value[], type: DataType): [Value, Value] | undefined {
  const least = values.reduce((best, value) => (compareValues(value, best) < 0 ? value : best));
  const greatest = values.reduce((best, value) => (compareValues(value, best) > 0 ? value : best));
  const provided = (isSafe: (bound: Value) => boolean): [Value, Value] | undefined =>
    isSafe(least) && isSafe(greatest) ? [least, greatest] : undefined;
  switch (type.kind) {
    case "string":
      return textBounds(least as string, greatest as string);
    case "float":
    case "double":
      return provided(Number.isFinite);
    case "decimal":
      return provided((bound) => String((bound as Decimal).unscaled).length <= MAX_EXACT_DIGITS);
    case "date":
    case "timestamp":
      return provided((bound) => /^(?!0000)\d{4}-/.test(String(bound)));
    case "binary":
      return undefined;
    default:
      return [least, greatest];
  }
}

function textBounds(least: string, greatest: string): [string, string] | undefined {
  const startOf = (text: string): string =>
    [...text.slice(0, 2 * MAX_BOUND_CHARACTERS)].slice(0, MAX_BOUND_CHARACTERS).join("");
  const upper = startOf(greatest) === greatest ? greatest : startOf(greatest) + LAST_CHARACTER;
  return compareText(upper, greatest) >= 0 ? [startOf(least), upper] : undefined;
}
