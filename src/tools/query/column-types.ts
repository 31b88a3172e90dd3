import * as duckdb from "@duckdb/node-api";
import { distinctNames } from "../../sql/query-text.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { fitsInteger, INT, isFloating, isIntegral, MAX_PRECISION } from "../../values/types.js";
import { column, type Row, type Value } from "../../values/value.js";
import { kindOf, Profile } from "./profile.js";

/** Untyped numbers with more decimals than this come from binary arithmetic, and would overflow as decimals. */
const MAX_INFERRED_SCALE = 12;
const MAX_MILLIS_AS_NANOS = 9.2e12;
const MAX_MILLIS_AS_MICROS = 9.2e15;
const MAX_DAYS = 2e9;

export interface ColumnType {
  readonly type: duckdb.DuckDBType;
  /** Takes a value as it is read from JSON. */
  readonly convert: (value: Value) => duckdb.DuckDBValue;
}

const TEXT: ColumnType = scalar(duckdb.VARCHAR, (value) => (typeof value === "string" ? value : toJson(value)));
const DOUBLE: ColumnType = scalar(duckdb.DOUBLE, (value) => Number(String(value)));

/** The declared type if it holds every value, else a wider one, and as a last resort text. No digit is lost. */
export function columnTypeOf(profile: Profile): ColumnType {
  switch (profile.kind ?? kindOf(profile.declared)) {
    case "boolean":
      return scalar(duckdb.BOOLEAN, (value) => value === true);
    case "number":
      return numberType(profile);
    case "date":
      return profile.magnitude > MAX_DAYS ? TEXT : scalar(duckdb.DATE, toDate);
    case "timestamp":
      return timestampType(profile);
    case "binary":
      return scalar(duckdb.BLOB, (value) => duckdb.blobValue(Buffer.from(value as string, "base64")));
    case "array":
      return listType(columnTypeOf(profile.element ?? new Profile()));
    case "object":
      return profile.declared.kind === "map"
        ? mapType(columnTypeOf(profile.element ?? new Profile()))
        : structType(profile.members);
    default:
      return TEXT;
  }
}

function scalar(type: duckdb.DuckDBType, convert: ColumnType["convert"]): ColumnType {
  return { type, convert: (value) => (value === null ? null : convert(value)) };
}

function numberType({ declared, magnitude, wholeDigits, areAllDoubles, areAllFinite, ...seen }: Profile): ColumnType {
  const decimal = declared.kind === "decimal" ? declared : undefined;
  const scale = Math.max(seen.scale, decimal?.scale ?? 0);
  const fits = wholeDigits + scale <= MAX_PRECISION;
  if (areAllDoubles && (isFloating(declared) || !areAllFinite || (!decimal && (!fits || scale > MAX_INFERRED_SCALE)))) {
    return DOUBLE;
  }
  const precision = decimal?.precision ?? Number.POSITIVE_INFINITY;
  const fitsDeclared = precision <= MAX_PRECISION && scale === decimal?.scale && scale <= precision;
  if (!areAllFinite || !fits) {
    return TEXT;
  }
  if (decimal === undefined && scale === 0 && magnitude < 2 ** 63) {
    const isSmall = isIntegral(declared) && declared.kind !== "bigint" && fitsInteger(magnitude, INT);
    return isSmall ? scalar(duckdb.INTEGER, Number) : scalar(duckdb.BIGINT, (value) => unscaled(value, 0));
  }
  const width = fitsDeclared && wholeDigits + scale <= precision ? precision : MAX_PRECISION;
  return scalar(duckdb.DECIMAL(width, scale), (value) => duckdb.decimalValue(unscaled(value, scale), width, scale));
}

function unscaled(value: Value, scale: number): bigint {
  const decimal = Decimal.from(value as number | bigint | Decimal);
  return (decimal.scale === scale ? decimal : decimal.withScale(scale)).unscaled;
}

function timestampType({ hasNanos, magnitude }: Profile): ColumnType {
  if (magnitude > (hasNanos ? MAX_MILLIS_AS_NANOS : MAX_MILLIS_AS_MICROS)) {
    return TEXT;
  }
  return hasNanos
    ? scalar(duckdb.TIMESTAMPTZ_NS, (value) => duckdb.timestampTZNanosValue(ticksOf(value, 1)))
    : scalar(duckdb.TIMESTAMPTZ, (value) => duckdb.timestampTZValue(ticksOf(value, 1000)));
}

/** DuckDB marks the infinities with the largest counts. */
function ticksOf(value: Value, nanosPerTick: number): bigint {
  const { epochMillis, nanosOfMilli } = Instant.parse(value as string) as Instant;
  return Number.isFinite(epochMillis)
    ? BigInt(epochMillis) * BigInt(1_000_000 / nanosPerTick) + BigInt(nanosOfMilli / nanosPerTick)
    : BigInt(Math.sign(epochMillis)) * (2n ** 63n - 1n);
}

function toDate(value: Value): duckdb.DuckDBValue {
  const { epochDays } = CalendarDate.parse(value as string) as CalendarDate;
  return duckdb.dateValue(Number.isFinite(epochDays) ? epochDays : Math.sign(epochDays) * (2 ** 31 - 1));
}

function listType(element: ColumnType): ColumnType {
  const convert = (value: Value): duckdb.DuckDBValue => duckdb.listValue((value as Value[]).map(element.convert));
  return scalar(duckdb.LIST(element.type), convert);
}

function mapType(element: ColumnType): ColumnType {
  const convert = (map: Value): duckdb.DuckDBValue =>
    duckdb.mapValue(Object.entries(map as Row).map(([key, value]) => ({ key, value: element.convert(value) })));
  return scalar(duckdb.MAP(duckdb.VARCHAR, element.type), convert);
}

function structType(members: ReadonlyMap<string, Profile>): ColumnType {
  const names = [...members.keys()];
  // The client library keeps a struct's fields in a plain object.
  const areUsable = distinctNames(names).every((name, index) => name === names[index] && name !== "__proto__");
  if (names.length === 0 || !areUsable) {
    return TEXT;
  }
  const fields = [...members].map(([name, profile]) => ({ name, ...columnTypeOf(profile) }));
  const convert = (row: Value): duckdb.DuckDBValue =>
    duckdb.structValue(
      Object.fromEntries(fields.map(({ name, convert }) => [name, convert(column(row as Row, name))])),
    );
  const types = fields.map(({ type }) => type);
  return scalar(new duckdb.DuckDBStructType(names, types), convert);
}
