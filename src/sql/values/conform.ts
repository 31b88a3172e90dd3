import { shortestFloat } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import { column, isRow, type Value } from "../../values/value.js";
import { type Conversion, conversion, keepingNull, UNCHANGED } from "./cast.js";
import { intervalText } from "./intervals.js";
import type { Integer } from "./numbers.js";
import { ANY, fitsInteger, inferType, type SqlType } from "./types.js";

/** A source keeps a value that does not fit its declared type, so a column is checked on its way into an expression. */
export function entering(type: SqlType): Conversion {
  const fits = fitsType(type);
  const convert = conversion(ANY, type);
  return (value) => (value === null || fits(value) ? value : convert(value));
}

/** For a value that is not null. `isExact` also holds numbers to their range, and structs to their fields. */
export function fitsType(type: SqlType, isExact: boolean = false): (value: Value) => boolean {
  switch (type.kind) {
    case "any":
      return () => true;
    case "string":
    case "boolean":
    case "date":
    case "timestamp":
    case "binary":
      return (value) => inferType(value)?.kind === type.kind;
    case "double":
      return (value) => typeof value === "number";
    case "float":
      return (value) =>
        typeof value === "number" && (isExact ? shortestFloat(Math.fround(value)) : Math.fround(value)) === value;
    case "decimal":
      return (value) =>
        value instanceof Decimal &&
        (!isExact || (value.scale === (type.scale ?? value.scale) && value.fitsPrecision(type.precision)));
    case "array": {
      const fits = fitsType(type.element, isExact);
      return (value) => Array.isArray(value) && value.every((item) => item === null || fits(item));
    }
    case "map": {
      const fits = fitsType(type.value, isExact);
      return (value) => isRow(value) && Object.values(value).every((item) => item === null || fits(item));
    }
    case "struct": {
      const fields = type.fields.map(({ name, type }) => ({ name, fits: fitsType(type, isExact) }));
      const names = new Set(fields.map((field) => field.name));
      return (value) =>
        isRow(value) &&
        (!isExact || Object.keys(value).every((name) => names.has(name))) &&
        fields.every(({ name, fits }) => column(value, name) === null || fits(column(value, name)));
    }
    default:
      return (value) =>
        (Number.isSafeInteger(value) || typeof value === "bigint") && (!isExact || fitsInteger(value as Integer, type));
  }
}

/** On the way out, intervals become text and floats lose the digits that only widening gave them. Keeps null. */
export function leaving(type: SqlType): Conversion {
  switch (type.kind) {
    case "interval":
      return keepingNull((value) => intervalText(value as Integer, type));
    case "float":
      return keepingNull((value) => shortestFloat(value as number));
    case "array": {
      const convert = leaving(type.element);
      return convert === UNCHANGED ? UNCHANGED : (value) => (Array.isArray(value) ? value.map(convert) : value);
    }
    case "map": {
      const convert = leaving(type.value);
      return convert === UNCHANGED ? UNCHANGED : members(() => convert);
    }
    case "struct": {
      const conversions = new Map(type.fields.map((field) => [field.name, leaving(field.type)]));
      const isUnchanged = [...conversions.values()].every((convert) => convert === UNCHANGED);
      return isUnchanged ? UNCHANGED : members((name) => conversions.get(name) ?? UNCHANGED);
    }
    default:
      return UNCHANGED;
  }
}

function members(conversionOf: (name: string) => Conversion): Conversion {
  return (value) =>
    isRow(value)
      ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, conversionOf(name)(item)]))
      : value;
}
