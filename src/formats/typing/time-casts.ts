import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import type { Value } from "../../values/value.js";
import { isFiniteNumber } from "../../values/value.js";
import type { Cast, CastOptions } from "./cast-options.js";
import { dateAtMidnight, readDate, readInstant } from "./date-text.js";
import { dateFromDays, instantFromCount } from "./logical-types.js";
import { MISFIT, Misfit } from "./spelling.js";

const NUMBER = /^-?\d{1,30}(?:[.,]\d{1,30})?$/;
const COMPACT_DATE = /^\d{8}$/;
const SPREADSHEET_SERIAL_OF_1970 = 25_569;
/** Spreadsheets count a 29 February 1900 that never was, so they disagree on earlier serials. */
const FIRST_SOUND_SERIAL = 61;
const LAST_SERIAL = 2_958_466;
const YEAR_10000_MILLIS = 253_402_300_800_000;

const NEEDS_DATE_NUMBERS = new Misfit(
  "It is a number. Set `date_numbers` to spreadsheet for serial numbers, or to unix for days since 1970.",
);
const NEEDS_UNIT = new Misfit(
  "It is a number. Set `timestamp_unit` to seconds, millis, micros or nanos, or set `date_numbers: spreadsheet`.",
);
const UNLIKELY_MICROS = new Misfit(
  "As microseconds it lies in early 1970 or past 9999. Set `timestamp_unit` to millis, micros or nanos.",
);
const MICROS_OR_MILLIS =
  "has a number that is read as microseconds, and would also fit as milliseconds. Set `timestamp_unit` to micros or millis.";

export function dateCast(options: CastOptions): Cast {
  const numbers = options.dateNumbers ?? (options.connect ? "unix" : undefined);
  return (value) => {
    if (value instanceof CalendarDate || value instanceof Instant) {
      return value instanceof Instant ? dateAtMidnight(value) : value;
    }
    const count = countIn(value);
    if (count === undefined) {
      return typeof value === "string" ? readDate(value, options.dateOrder) : MISFIT;
    }
    if (numbers === undefined) {
      return COMPACT_DATE.test(String(value)) ? readDate(String(value), undefined) : NEEDS_DATE_NUMBERS;
    }
    if (numbers === "unix") {
      return dateFromDays(Number(String(count))) ?? MISFIT;
    }
    const instant = fromSerial(count);
    return instant instanceof Misfit ? instant : dateAtMidnight(instant);
  };
}

export function timestampCast(options: CastOptions): Cast {
  return (value) => {
    if (value instanceof Instant || value instanceof CalendarDate) {
      return value instanceof Instant ? value : Instant.startOf(value);
    }
    const count = countIn(value);
    if (count === undefined) {
      return typeof value === "string" ? readInstant(value, options.dateOrder) : MISFIT;
    }
    if (options.timestampUnit !== undefined) {
      return instantFromCount(count, options.timestampUnit) ?? MISFIT;
    }
    if (options.connect) {
      return fromPresumedMicros(count, options);
    }
    return options.dateNumbers === "spreadsheet" ? fromSerial(count) : NEEDS_UNIT;
  };
}

function countIn(value: Value): number | bigint | Decimal | undefined {
  if (typeof value === "string") {
    return NUMBER.test(value) ? Decimal.parse(value.replace(",", ".")) : undefined;
  }
  return isFiniteNumber(value) ? value : undefined;
}

/** The digits never choose the unit. But where the default is all but surely wrong, a setting has to confirm it. */
function fromPresumedMicros(count: number | bigint | Decimal, { doubt }: CastOptions): Instant | Misfit {
  const instant = instantFromCount(count, "micros");
  if (instant === undefined) {
    return MISFIT;
  }
  const millis = Math.abs(instant.epochMillis);
  const looksLikeMillis = millis >= 1e8 && millis < 1e10;
  const looksLikeNanos = Number.isFinite(millis) && millis >= YEAR_10000_MILLIS;
  if (looksLikeMillis || looksLikeNanos) {
    return UNLIKELY_MICROS;
  }
  if (count !== 0 && millis * 1000 < YEAR_10000_MILLIS) {
    doubt(MICROS_OR_MILLIS);
  }
  return instant;
}

function fromSerial(count: number | bigint | Decimal): Instant | Misfit {
  const serial = Number(String(count));
  if (serial < FIRST_SOUND_SERIAL || serial >= LAST_SERIAL) {
    return MISFIT;
  }
  return new Instant(Math.round((serial - SPREADSHEET_SERIAL_OF_1970) * MILLIS_PER_DAY));
}
