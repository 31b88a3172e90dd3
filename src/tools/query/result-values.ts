import * as duckdb from "@duckdb/node-api";
import { CalendarDate } from "../../values/calendar-date.js";
import { textOf } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { integerValue, type Value } from "../../values/value.js";

/** A value of DuckDB's as one of Cupel's. What has no counterpart, such as an interval, becomes its text. */
export function fromDuckDb(value: duckdb.DuckDBValue): Value {
  if (value === null || typeof value !== "object") {
    return typeof value === "bigint" ? integerValue(value) : value;
  }
  if (value instanceof duckdb.DuckDBDecimalValue) {
    return new Decimal(value.value, value.scale);
  }
  if (value instanceof duckdb.DuckDBTimestampTZValue || value instanceof duckdb.DuckDBTimestampValue) {
    return instantOf(value.micros, 1000n, value.isFinite);
  }
  if (value instanceof duckdb.DuckDBDateValue) {
    return new CalendarDate(value.isFinite ? value.days : value.days * Number.POSITIVE_INFINITY);
  }
  if (value instanceof duckdb.DuckDBListValue || value instanceof duckdb.DuckDBArrayValue) {
    return value.items.map(fromDuckDb);
  }
  if (value instanceof duckdb.DuckDBStructValue) {
    return Object.fromEntries(Object.entries(value.entries).map(([name, item]) => [name, fromDuckDb(item)]));
  }
  return fromRareType(value);
}

function fromRareType(value: duckdb.DuckDBValue): Value {
  if (value instanceof duckdb.DuckDBMapValue) {
    return Object.fromEntries(value.entries.map((entry) => [textOf(fromDuckDb(entry.key)), fromDuckDb(entry.value)]));
  }
  if (value instanceof duckdb.DuckDBBlobValue) {
    return Buffer.from(value.bytes);
  }
  if (value instanceof duckdb.DuckDBUnionValue || value instanceof duckdb.DuckDBVariantValue) {
    return fromDuckDb(value.value);
  }
  if (
    value instanceof duckdb.DuckDBTimestampTZNanosecondsValue ||
    value instanceof duckdb.DuckDBTimestampNanosecondsValue
  ) {
    return instantOf(value.nanos, 1n, value.isFinite);
  }
  if (value instanceof duckdb.DuckDBTimestampMillisecondsValue) {
    return instantOf(value.millis, 1_000_000n, value.isFinite);
  }
  if (value instanceof duckdb.DuckDBTimestampSecondsValue) {
    return instantOf(value.seconds, 1_000_000_000n, value.isFinite);
  }
  return String(value);
}

function instantOf(ticks: bigint, nanosPerTick: bigint, isInRange: boolean): Instant {
  return isInRange ? Instant.fromNanos(ticks * nanosPerTick) : new Instant(Number(ticks) * Number.POSITIVE_INFINITY);
}
