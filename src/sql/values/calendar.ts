import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { SqlError } from "../error.js";
import type { Integer } from "./numbers.js";

// What a Date can hold, less a margin for zones: about 273,000 years either side of 1970.
const MAX_EPOCH_MILLIS = 8.63e15;

function checkRange(epochMillis: number): number {
  if (!(Math.abs(epochMillis) <= MAX_EPOCH_MILLIS)) {
    throw new SqlError("DATETIME_OVERFLOW", "The date or timestamp is infinite or too far from the present.");
  }
  return epochMillis;
}

/** For its UTC fields. */
export function civil(time: CalendarDate | Instant): Date {
  return new Date(checkRange(time instanceof Instant ? time.epochMillis : time.epochDays * MILLIS_PER_DAY));
}

export function instantAt(epochMillis: number, nanosOfMilli: number = 0): Instant {
  return new Instant(checkRange(epochMillis), nanosOfMilli);
}

export function microsOf(instant: Instant): bigint {
  checkRange(instant.epochMillis);
  return instant.toMicros();
}

export function addMicros(instant: Instant, micros: Integer): Instant {
  const shift = Instant.fromMicros(micros);
  const nanos = instant.nanosOfMilli + shift.nanosOfMilli;
  return instantAt(instant.epochMillis + shift.epochMillis + Math.floor(nanos / 1_000_000), nanos % 1_000_000);
}

export function addDays(date: CalendarDate, days: number): CalendarDate {
  checkRange((date.epochDays + days) * MILLIS_PER_DAY);
  return new CalendarDate(date.epochDays + days);
}

/** Months count from 0. Months and days out of range carry over. */
export function dateOf(year: number, monthIndex: number, day: number): CalendarDate {
  return new CalendarDate(checkRange(new Date(0).setUTCFullYear(year, monthIndex, day)) / MILLIS_PER_DAY);
}

export function lastDayOfMonth(date: CalendarDate): CalendarDate {
  const fields = civil(date);
  return dateOf(fields.getUTCFullYear(), fields.getUTCMonth() + 1, 0);
}

export function addMonths(date: CalendarDate, months: number): CalendarDate {
  const fields = civil(date);
  const [year, month] = [fields.getUTCFullYear(), fields.getUTCMonth() + months];
  const sameDay = dateOf(year, month, fields.getUTCDate());
  const lastDay = dateOf(year, month + 1, 0);
  return sameDay.epochDays < lastDay.epochDays ? sameDay : lastDay;
}

export function addMonthsToInstant(instant: Instant, months: number): Instant {
  const date = instant.toDate();
  const days = addMonths(date, months).epochDays - date.epochDays;
  return instantAt(instant.epochMillis + days * MILLIS_PER_DAY, instant.nanosOfMilli);
}

/** From 0 for Monday. */
export function weekday(date: CalendarDate): number {
  return (civil(date).getUTCDay() + 6) % 7;
}

export function dayOfYear(date: CalendarDate): number {
  return date.epochDays - dateOf(civil(date).getUTCFullYear(), 0, 1).epochDays + 1;
}
