import type { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { column, integerValue, isFiniteNumber, isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { mismatch, orNull, quote, SqlError } from "../error.js";
import { addMicros, microsOf } from "./calendar.js";
import { fromText } from "./from-text.js";
import { parseIntervalText, UNIT_SIZES } from "./intervals.js";
import { member } from "./member.js";
import {
  checkedInteger,
  divideRounding,
  fitDecimal,
  type Integer,
  type Numeric,
  rescale,
  toDecimal,
  toDouble,
} from "./numbers.js";
import { sparkText } from "./text.js";
import {
  countsMonths,
  DOUBLE,
  EXACT,
  fitsInteger,
  isFloating,
  isIntegral,
  isNested,
  isNumeric,
  type SqlType,
  typeName,
  typeOfValue,
} from "./types.js";

/** Is never given null. */
export type Conversion = (value: Value) => Value;

export const UNCHANGED: Conversion = (value) => value;

/** Spark's ANSI cast. Throws at once if no value of the one type can become the other. */
export function conversion(from: SqlType, to: SqlType): Conversion {
  if (to.kind === "any" || from.kind === "void" || typeName(from) === typeName(to)) {
    return UNCHANGED;
  }
  if (to.kind === "string") {
    return (value) => sparkText(value, from);
  }
  const convert = from.kind === "any" ? fromUntyped(to) : fromTyped(from, to);
  if (convert === undefined) {
    throw mismatch(`Cannot cast ${typeName(from)} to ${typeName(to)}.`);
  }
  return convert;
}

export function keepingNull(convert: Conversion): Conversion {
  return (value) => (value === null ? null : convert(value));
}

/** Spark's try_cast, which puts null for each element or field that fails. */
export function lenientConversion(from: SqlType, to: SqlType): Conversion {
  const convert = (isNested(from) ? betweenNested(from, to, lenientConversion) : undefined) ?? conversion(from, to);
  return (value) => orNull(() => convert(value));
}

function fromUntyped(to: SqlType): Conversion {
  const conversions = new Map<SqlType, Conversion>();
  return (value) => {
    const from = typeOfValue(value);
    let convert = conversions.get(from);
    if (convert === undefined) {
      convert = conversion(from, to);
      conversions.set(from, convert);
    }
    return convert(value);
  };
}

function fromTyped(from: SqlType, to: SqlType): Conversion | undefined {
  if (isNested(from) || isNested(to)) {
    return betweenNested(from, to, conversion);
  }
  if (from.kind === "string") {
    return fromString(to);
  }
  if (isNumeric(from)) {
    return fromNumber(from, to);
  }
  if (from.kind === "interval") {
    const size = UNIT_SIZES[from.to];
    if (to.kind === "interval") {
      const step = to.to === "second" ? 1n : UNIT_SIZES[to.to];
      const truncate: Conversion = (value) => integerValue((BigInt(value as Integer) / step) * step);
      return countsMonths(from) === countsMonths(to) ? truncate : undefined;
    }
    const convert = isNumeric(to) && !isFloating(to) ? fromNumber(EXACT, to) : undefined;
    return convert && ((value) => convert(new Decimal((BigInt(value as Integer) * 1_000_000n) / size, 6)));
  }
  if (from.kind === "boolean" && isNumeric(to)) {
    const convert = conversion(DOUBLE, to);
    return (value) => convert(Number(value));
  }
  if (from.kind === "timestamp" && isNumeric(to)) {
    const convert = conversion(EXACT, to);
    return isIntegral(to)
      ? (value) => convert(divideRounding(microsOf(value as Instant), 1_000_000n, "floor"))
      : (value) => convert(new Decimal(microsOf(value as Instant), 6));
  }
  if (from.kind === "timestamp" && to.kind === "date") {
    return (value) => (value as Instant).toDate();
  }
  return from.kind === "date" && to.kind === "timestamp"
    ? (value) => Instant.startOf(value as CalendarDate)
    : undefined;
}

function invalidInput(text: string, to: SqlType): SqlError {
  const reason = `${quote(text)} is no ${typeName(to)}. Correct the value, or use try_cast to get null instead.`;
  return new SqlError("CAST_INVALID_INPUT", reason);
}

function fromString(to: SqlType): Conversion | undefined {
  if (to.kind === "binary") {
    return (value) => Buffer.from(value as string);
  }
  if (to.kind === "interval") {
    return (value) => parseIntervalText(value as string, to);
  }
  return (value) => {
    const result = fromText(value as string, to);
    if (result === undefined) {
      throw invalidInput(value as string, to);
    }
    return result;
  };
}

function fromNumber(from: SqlType, to: SqlType): Conversion | undefined {
  switch (to.kind) {
    case "double":
      return (value) => toDouble(value as Numeric);
    case "float":
      return (value) => Math.fround(toDouble(value as Numeric));
    case "boolean":
      return (value) => (value instanceof Decimal ? value.unscaled !== 0n : Number(value) !== 0);
    case "decimal":
      return (value) => (isFiniteNumber(value) ? fitDecimal(toDecimal(value as Numeric), to) : null);
    case "interval":
      return (value) => {
        const { unscaled, scale } = toDecimal(value as Numeric);
        return checkedInteger(rescale(new Decimal(unscaled * UNIT_SIZES[to.to], scale), 0).unscaled, to);
      };
    case "timestamp":
      return (value) => {
        if (!isFiniteNumber(value)) {
          throw invalidInput(String(value), to);
        }
        return addMicros(new Instant(0), rescale(toDecimal(value as Numeric), 6, "down").unscaled);
      };
    default:
      return isIntegral(to) ? (value) => toInteger(value as Numeric, from, to) : undefined;
  }
}

function toInteger(value: Numeric, from: SqlType, to: SqlType): Integer {
  let whole: Integer = value instanceof Decimal ? rescale(value, 0, "down").unscaled : value;
  whole = typeof whole === "number" ? Math.trunc(whole) + 0 : whole;
  if (!fitsInteger(whole, to)) {
    const reason = `${sparkText(value, from)} does not fit ${typeName(to)}. Use a wider type, or try_cast to get null.`;
    throw new SqlError("CAST_OVERFLOW", reason);
  }
  return Number.isSafeInteger(whole) ? whole : integerValue(BigInt(whole));
}

function betweenNested(from: SqlType, to: SqlType, conversionOfPart: typeof conversion): Conversion | undefined {
  if (from.kind === "array" && to.kind === "array") {
    const convert = keepingNull(conversionOfPart(from.element, to.element));
    return (value) => (value as Value[]).map(convert);
  }
  if (from.kind === "map" && to.kind === "map") {
    const convert = keepingNull(conversionOfPart(from.value, to.value));
    return (value) => Object.fromEntries(Object.entries(value as Row).map(([key, item]) => [key, convert(item)]));
  }
  if (to.kind !== "struct") {
    return undefined;
  }
  // A struct's fields pair up by position. Those of an untyped object have no order, so they go by name.
  const isObject = from.kind === "map" && from.value.kind === "any";
  const sources = from.kind === "struct" ? from.fields : [];
  if (!isObject && (from.kind !== "struct" || sources.length !== to.fields.length)) {
    return undefined;
  }
  const fields = to.fields.map(({ name, type }, index) => {
    const source = sources[index] ?? { name, type: { kind: "any" } };
    return { name, source: source.name, convert: keepingNull(conversionOfPart(source.type, type)) };
  });
  const read = isObject ? member : column;
  return (value) => {
    const result: Row = {};
    for (const { name, source, convert } of fields) {
      setColumn(result, name, isRow(value) ? convert(read(value, source)) : null);
    }
    return result;
  };
}
