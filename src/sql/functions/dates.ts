import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { invalidArgument, quote, SqlError } from "../error.js";
import { constant } from "../term.js";
import {
  addDays,
  addMicros,
  addMonths,
  addMonthsToInstant,
  civil,
  dateOf,
  instantAt,
  lastDayOfMonth,
  microsOf,
  weekday,
} from "../values/calendar.js";
import { UNIT_SIZES } from "../values/intervals.js";
import { checkedInteger, type Integer, rescale } from "../values/numbers.js";
import { DAY_NAMES } from "../values/time-pattern.js";
import { BIGINT, DATE, DAY_TIME, DOUBLE, INT, MIXED_INTERVAL, STRING, TIMESTAMP, YEAR_MONTH } from "../values/types.js";
import { fromWallClock, toWallClock, zoneNamed } from "../values/zones.js";
import { attempting, checking, type Family, generic, scalar } from "./define.js";

const MONTHS_IN = new Map<string, number>([
  ["year", 12],
  ["quarter", 3],
  ["month", 1],
]);
const MICROS_IN = new Map<string, bigint>([
  ["week", 7n * UNIT_SIZES.day],
  ["day", UNIT_SIZES.day],
  ["dayofyear", UNIT_SIZES.day],
  ["hour", UNIT_SIZES.hour],
  ["minute", UNIT_SIZES.minute],
  ["second", UNIT_SIZES.second],
  ["millisecond", 1000n],
  ["microsecond", 1n],
]);
const UNIT_ALIASES = new Map([
  ["yyyy", "year"],
  ["yy", "year"],
  ["mm", "month"],
  ["mon", "month"],
  ["dd", "day"],
]);

function unitNamed(name: string): string {
  return UNIT_ALIASES.get(name.toLowerCase()) ?? name.toLowerCase();
}

function truncateDate(date: CalendarDate, unit: string): CalendarDate | null {
  const months = MONTHS_IN.get(unit);
  if (months === undefined) {
    return unit === "week" ? addDays(date, -weekday(date)) : null;
  }
  const fields = civil(date);
  return dateOf(fields.getUTCFullYear(), fields.getUTCMonth() - (fields.getUTCMonth() % months), 1);
}

function truncateInstant(name: string, instant: Instant): Instant | null {
  const unit = unitNamed(name);
  const date = truncateDate(instant.toDate(), unit);
  const size = MICROS_IN.get(unit);
  if (date !== null || size === undefined) {
    return date && Instant.startOf(date);
  }
  const micros = microsOf(instant);
  return Instant.fromMicros(micros - (((micros % size) + size) % size));
}

function microsIn(unit: string): bigint {
  const size = MICROS_IN.get(unit.toLowerCase());
  if (size === undefined) {
    throw invalidArgument(`${quote(unit)} is no unit of time. Use one from YEAR to MICROSECOND.`);
  }
  return size;
}

function addUnits(unit: string, count: Integer, instant: Instant): Instant {
  const months = MONTHS_IN.get(unit.toLowerCase());
  return months === undefined
    ? addMicros(instant, BigInt(count) * microsIn(unit))
    : addMonthsToInstant(instant, Number(count) * months);
}

function monthNumber(fields: Date): number {
  return fields.getUTCFullYear() * 12 + fields.getUTCMonth();
}

function microsIntoMonth(instant: Instant): number {
  return Number(microsOf(instant) - microsOf(truncateInstant("month", instant) ?? instant));
}

function unitsBetween(unit: string, start: Instant, end: Instant): Integer {
  const months = MONTHS_IN.get(unit.toLowerCase());
  if (months === undefined) {
    return checkedInteger((microsOf(end) - microsOf(start)) / microsIn(unit), BIGINT);
  }
  const begun = monthNumber(civil(end)) - monthNumber(civil(start));
  const isLastUnfinished = (microsIntoMonth(end) - microsIntoMonth(start)) * begun < 0;
  return Math.trunc((begun - (isLastUnfinished ? Math.sign(begun) : 0)) / months) + 0;
}

/** Spark counts the rest in months of 31 days. */
function monthsBetween(end: Instant, start: Instant, isRounded: boolean = true): number {
  const months = monthNumber(civil(end)) - monthNumber(civil(start));
  const endsMonth = (instant: Instant): boolean =>
    lastDayOfMonth(instant.toDate()).epochDays === instant.toDate().epochDays;
  if (civil(end).getUTCDate() === civil(start).getUTCDate() || (endsMonth(end) && endsMonth(start))) {
    return months;
  }
  const seconds = Math.floor(microsIntoMonth(end) / 1e6) - Math.floor(microsIntoMonth(start) / 1e6);
  const exact = months + seconds / (31 * 86_400);
  return isRounded ? Math.round(exact * 1e8) / 1e8 : exact;
}

function nextDay(date: CalendarDate, name: string): CalendarDate {
  const spellings = (day: string): string[] => [day, day.slice(0, 3), day.slice(0, 2)];
  const wanted = DAY_NAMES.findIndex((day) => spellings(day.toLowerCase()).includes(name.toLowerCase()));
  if (wanted < 0) {
    throw new SqlError("ILLEGAL_DAY_OF_WEEK", `${quote(name)} is no day of the week.`);
  }
  return addDays(date, ((wanted - weekday(date) + 6) % 7) + 1);
}

function outOfBounds(): SqlError {
  return new SqlError("DATETIME_FIELD_OUT_OF_BOUNDS", "There is no such day or time of day.");
}

function makeDate(year: number, month: number, day: number): CalendarDate {
  const date = CalendarDate.of(year, month, day);
  if (date === undefined) {
    throw outOfBounds();
  }
  return date;
}

function secondsToMicros(seconds: number): bigint {
  return rescale(Decimal.from(seconds), 6).unscaled;
}

const MAKE_TIMESTAMP = scalar(
  ["int", "int", "int", "int", "int", "double", "string"],
  TIMESTAMP,
  (year, month, day, hour, minute, seconds, zone = "UTC") => {
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || !(seconds >= 0 && seconds <= 60)) {
      throw outOfBounds();
    }
    const start = instantAt(makeDate(year, month, day).epochDays * MILLIS_PER_DAY + (hour * 60 + minute) * 60_000);
    return fromWallClock(addMicros(start, secondsToMicros(seconds)), zoneNamed(zone));
  },
  6,
);

function makeDayTime(days: number = 0, hours: number = 0, minutes: number = 0, seconds: number = 0): Integer {
  const micros = BigInt((days * 24 + hours) * 60 + minutes) * UNIT_SIZES.minute + secondsToMicros(seconds);
  return checkedInteger(micros, DAY_TIME);
}

const MAKE_INTERVAL = scalar(
  ["int", "int", "int", "int", "int", "int", "double"],
  MIXED_INTERVAL,
  (years = 0, months = 0, weeks = 0, days = 0, hours = 0, minutes = 0, seconds = 0) => ({
    months: checkedInteger(years * 12 + months, INT),
    microseconds: makeDayTime(weeks * 7 + days, hours, minutes, seconds),
  }),
  0,
);

const CONVERT_ZONE = scalar(["string", "string", "timestamp"], TIMESTAMP, (from, to, instant) =>
  toWallClock(fromWallClock(instant, zoneNamed(from)), zoneNamed(to)),
);

const daysBetween = (end: CalendarDate, start: CalendarDate): Integer =>
  checkedInteger(end.epochDays - start.epochDays, INT);

export const DATES: Family = {
  "date_add,dateadd": scalar(["date", "int"], DATE, addDays),
  date_sub: scalar(["date", "int"], DATE, (date, days) => addDays(date, -days)),
  "datediff,date_diff": scalar(["date", "date"], INT, daysBetween),
  add_months: scalar(["date", "int"], DATE, addMonths),
  months_between: scalar(["timestamp", "timestamp", "boolean"], DOUBLE, monthsBetween, 2),
  timestampadd: scalar(["string", "bigint", "timestamp"], TIMESTAMP, addUnits),
  timestampdiff: scalar(["string", "timestamp", "timestamp"], BIGINT, unitsBetween),
  last_day: scalar(["date"], DATE, lastDayOfMonth),
  next_day: scalar(["date", "string"], DATE, nextDay),
  trunc: scalar(["date", "string"], DATE, (date, unit) => truncateDate(date, unitNamed(unit))),
  date_trunc: scalar(["string", "timestamp"], TIMESTAMP, truncateInstant),
  make_date: scalar(["int", "int", "int"], DATE, makeDate),
  make_timestamp: MAKE_TIMESTAMP,
  try_make_timestamp: attempting(MAKE_TIMESTAMP),
  make_interval: MAKE_INTERVAL,
  make_dt_interval: scalar(["int", "int", "int", "double"], DAY_TIME, makeDayTime, 0),
  make_ym_interval: scalar(["int", "int"], YEAR_MONTH, (years = 0, months = 0) => years * 12 + months, 0),
  from_utc_timestamp: checking(
    1,
    zoneNamed,
    scalar(["timestamp", "string"], TIMESTAMP, (instant, zone) => toWallClock(instant, zoneNamed(zone))),
  ),
  to_utc_timestamp: checking(
    1,
    zoneNamed,
    scalar(["timestamp", "string"], TIMESTAMP, (instant, zone) => fromWallClock(instant, zoneNamed(zone))),
  ),
  convert_timezone: generic(2, 3, (...inputs) =>
    CONVERT_ZONE.build(inputs.length === 3 ? inputs : [constant("UTC", STRING), ...inputs]),
  ),
};
