import type { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import type { Instant } from "../../values/instant.js";
import { quote, SqlError } from "../error.js";
import { combine, type Term } from "../term.js";
import { addDays, civil, dayOfYear, microsOf, weekday } from "../values/calendar.js";
import { INTERVAL_UNITS, UNIT_SIZES } from "../values/intervals.js";
import type { Integer } from "../values/numbers.js";
import { DAY_NAMES, MONTH_NAMES } from "../values/time-pattern.js";
import { countsMonths, INT, type IntervalType, type SqlType, STRING } from "../values/types.js";
import { constantText, type Family, generic, type SqlFunction, scalar } from "./define.js";

const SECONDS: SqlType = { kind: "decimal", precision: 8, scale: 6 };

function ofDate(part: (date: CalendarDate) => number): SqlFunction {
  return scalar(["date"], INT, part);
}

/** An ISO week belongs to the year of its Thursday. */
function thursdayOf(date: CalendarDate): CalendarDate {
  return addDays(date, 3 - weekday(date));
}

function secondsOf(instant: Instant): Decimal {
  return new Decimal(((microsOf(instant) % UNIT_SIZES.minute) + UNIT_SIZES.minute) % UNIT_SIZES.minute, 6);
}

const PARTS = {
  year: ofDate((date) => civil(date).getUTCFullYear()),
  quarter: ofDate((date) => Math.floor(civil(date).getUTCMonth() / 3) + 1),
  month: ofDate((date) => civil(date).getUTCMonth() + 1),
  weekofyear: ofDate((date) => Math.ceil(dayOfYear(thursdayOf(date)) / 7)),
  day: ofDate((date) => civil(date).getUTCDate()),
  dayofweek: ofDate((date) => civil(date).getUTCDay() + 1),
  dayofyear: ofDate(dayOfYear),
  hour: scalar(["timestamp"], INT, (instant) => civil(instant).getUTCHours()),
  minute: scalar(["timestamp"], INT, (instant) => civil(instant).getUTCMinutes()),
};

/** The first name is the unit of an interval too. */
const FIELDS: readonly (readonly [readonly string[], SqlFunction])[] = [
  [["year", "y", "years", "yr", "yrs"], PARTS.year],
  [["yearofweek"], ofDate((date) => civil(thursdayOf(date)).getUTCFullYear())],
  [["quarter", "qtr"], PARTS.quarter],
  [["month", "mon", "mons", "months"], PARTS.month],
  [["week", "w", "weeks"], PARTS.weekofyear],
  [["day", "d", "days"], PARTS.day],
  [["dayofweek", "dow"], PARTS.dayofweek],
  [["dayofweek_iso", "dow_iso"], ofDate((date) => weekday(date) + 1)],
  [["doy"], PARTS.dayofyear],
  [["hour", "h", "hours", "hr", "hrs"], PARTS.hour],
  [["minute", "m", "min", "mins", "minutes"], PARTS.minute],
  [["second", "s", "sec", "seconds", "secs"], scalar(["timestamp"], SECONDS, secondsOf)],
];

function intervalPart(input: Term, type: IntervalType, name: string | undefined): Term | undefined {
  const position = (INTERVAL_UNITS as readonly string[]).indexOf(name ?? "");
  const unit = INTERVAL_UNITS[position];
  if (unit === undefined || countsMonths(type) !== position < 2) {
    return undefined;
  }
  const larger = unit === "year" || unit === "day" ? undefined : INTERVAL_UNITS[position - 1];
  const wholeType: SqlType = larger === undefined ? INT : { kind: "tinyint" };
  return combine([input], unit === "second" ? SECONDS : wholeType, (amount: Integer) => {
    const rest = larger === undefined ? BigInt(amount) : BigInt(amount) % UNIT_SIZES[larger];
    return unit === "second" ? new Decimal(rest, 6) : Number(rest / UNIT_SIZES[unit]);
  });
}

function extract(field: Term, input: Term): Term {
  const name = constantText(field, "The field");
  const [names, definition] = FIELDS.find(([spellings]) => spellings.includes(name.toLowerCase())) ?? [];
  const term =
    input.type.kind === "interval" ? intervalPart(input, input.type, names?.[0]) : definition?.build([input]);
  if (term === undefined) {
    throw new SqlError("INVALID_EXTRACT_FIELD", `The value has no field ${quote(name)}.`);
  }
  return term;
}

export const DATE_PARTS: Family = {
  ...PARTS,
  dayofmonth: PARTS.day,
  weekday: ofDate(weekday),
  second: scalar(["timestamp"], INT, (instant) => civil(instant).getUTCSeconds()),
  dayname: scalar(["date"], STRING, (date) => DAY_NAMES[weekday(date)]?.slice(0, 3) ?? null),
  monthname: scalar(["date"], STRING, (date) => MONTH_NAMES[civil(date).getUTCMonth()]?.slice(0, 3) ?? null),
  "extract,date_part,datepart": generic(2, 2, extract),
};
