import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import type { DataType } from "../../values/schema.js";
import { column, isRow, type Row, type Value } from "../../values/value.js";

const FOREVER = Number.POSITIVE_INFINITY;

// What PostgreSQL's `infinity` and `-infinity` become, under each `time.precision.mode` and in each Debezium release.
const INFINITE_DATES: ReadonlyMap<Value, number> = new Map<Value, number>([
  [2146033979, FOREVER],
  [-2147472692, FOREVER],
  [-2147472691, -FOREVER],
  ["+5877611-06-21Z", FOREVER],
  ["-5877611-06-21Z", FOREVER],
  ["-5877611-06-22Z", -FOREVER],
]);
const INFINITE_TIMESTAMPS: ReadonlyMap<Value, number> = new Map<Value, number>([
  [2n ** 63n - 1n, FOREVER],
  [-(2n ** 63n), -FOREVER],
  [9223372036825200000n, FOREVER],
  [-9223372036832400000n, -FOREVER],
]);
/** No database reaches these years, so their day and hour, which follow the connector's zone, do not matter. */
const INFINITE_YEAR = /^(?:(\+292278994)|-292275055)-/;
const SPECIAL_VALUES: ReadonlyMap<Value, number> = new Map([
  ["POSITIVE_INFINITY", FOREVER],
  ["NEGATIVE_INFINITY", -FOREVER],
]);

/**
 * Reads what only Debezium sends for a column of this type, such as an infinity. Undefined for any other value. A double
 * may be a `NUMERIC` under `decimal.handling.mode=string`.
 */
export function debeziumValue(value: Value, { kind }: DataType): Value | undefined {
  switch (kind) {
    case "date":
      return debeziumDate(value);
    case "timestamp":
      return debeziumInstant(value);
    case "float":
    case "double":
      return SPECIAL_VALUES.get(value);
    default:
      return undefined;
  }
}

/** An infinite, `structured` or `isostring` date. Undefined for any other value. */
function debeziumDate(value: Value): CalendarDate | undefined {
  const infinity = INFINITE_DATES.get(value) ?? sharedInfinity(value);
  if (infinity !== undefined) {
    return new CalendarDate(infinity);
  }
  if (typeof value === "string") {
    return value.endsWith("Z") ? CalendarDate.parse(value.slice(0, -1)) : undefined;
  }
  return isRow(value) && value.hour === undefined ? dateIn(value) : undefined;
}

/** An infinite or `structured` timestamp. Undefined for any other value. */
function debeziumInstant(value: Value): Instant | undefined {
  const infinity = INFINITE_TIMESTAMPS.get(value) ?? sharedInfinity(value);
  if (infinity !== undefined) {
    return new Instant(infinity);
  }
  if (!isRow(value)) {
    return undefined;
  }
  const [date, nanos, offsetSeconds] = [dateIn(value), nanosOfDay(value), value.offsetSeconds ?? 0];
  if (date === undefined || nanos === undefined || !isInteger(offsetSeconds)) {
    return undefined;
  }
  const midnightMillis = date.epochDays * MILLIS_PER_DAY - offsetSeconds * 1000;
  return new Instant(midnightMillis + Math.floor(nanos / 1e6), nanos % 1e6);
}

/** The time of day in a `structured` value. */
export function nanosOfDay(value: Value): number | undefined {
  if (!isRow(value)) {
    return undefined;
  }
  const { hour, minute, second, nanos } = value;
  if (!isWithin(hour, 24) || !isWithin(minute, 59) || !isWithin(second, 59) || !isWithin(nanos, 999_999_999)) {
    return undefined;
  }
  return ((hour * 60 + minute) * 60 + second) * 1e9 + nanos;
}

function sharedInfinity(value: Value): number | undefined {
  if (isRow(value)) {
    return SPECIAL_VALUES.get(column(value, "specialValue"));
  }
  const match = typeof value === "string" ? INFINITE_YEAR.exec(value) : null;
  if (match === null) {
    return undefined;
  }
  return match[1] === undefined ? -FOREVER : FOREVER;
}

function dateIn({ year, month, day }: Row): CalendarDate | undefined {
  return isInteger(year) && isInteger(month) && isInteger(day) ? CalendarDate.of(year, month, day) : undefined;
}

function isInteger(value: Value | undefined): value is number {
  return typeof value === "number" && (value | 0) === value;
}

function isWithin(value: Value | undefined, highest: number): value is number {
  return isInteger(value) && value >= 0 && value <= highest;
}
