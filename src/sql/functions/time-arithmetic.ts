import type { CalendarDate } from "../../values/calendar-date.js";
import { Decimal, powerOfTen } from "../../values/decimal.js";
import type { Instant } from "../../values/instant.js";
import type { Row } from "../../values/value.js";
import { SqlError } from "../error.js";
import { cast, coerce, combine, type Term } from "../term.js";
import { addDays, addMicros, addMonths, addMonthsToInstant, microsOf } from "../values/calendar.js";
import { commonType } from "../values/common-type.js";
import { UNIT_SIZES } from "../values/intervals.js";
import { checkedInteger, divideRounding, type Integer, type Numeric } from "../values/numbers.js";
import {
  countsMonths,
  DATE,
  DAY_TIME,
  EXACT,
  INT,
  type IntervalType,
  isIntegral,
  MIXED_INTERVAL,
  STRING,
  TIMESTAMP,
  UNTYPED_TEXT,
  YEAR_MONTH,
} from "../values/types.js";

const DAYS: IntervalType = { kind: "interval", from: "day", to: "day" };

/** Arithmetic with a date, timestamp or interval. Undefined if the operands are not of that sort, or not known to be. */
export function timeArithmetic(symbol: string, left: Term, right: Term): Term | undefined {
  switch (symbol) {
    case "+":
      return shift(left, right, 1) ?? shift(right, left, 1);
    case "-":
      return shift(left, right, -1) ?? difference(left, right);
    case "*":
      return scale(left, right, false) ?? scale(right, left, false);
    case "/":
      return scale(left, right, true);
    default:
      return undefined;
  }
}

function shift(base: Term, amount: Term, sign: number): Term | undefined {
  const { type } = amount;
  if (base.type.kind === "date" && (isIntegral(type) || type.kind === "void")) {
    return combine([base, coerce(amount, INT)], DATE, (date: CalendarDate, days: number) => addDays(date, sign * days));
  }
  if (type === MIXED_INTERVAL) {
    const moved = combine(
      [coerce(base, TIMESTAMP), amount],
      TIMESTAMP,
      (instant: Instant, { months, microseconds }: Row) =>
        addMicros(addMonthsToInstant(instant, sign * Number(months)), BigInt(sign) * BigInt(microseconds as Integer)),
    );
    return base.type.kind === "date" ? cast(moved, DATE) : moved;
  }
  if (type.kind !== "interval") {
    return undefined;
  }
  const signed = (value: Integer): Integer => (sign < 0 ? -value : value);
  if (base.type.kind === "interval") {
    const sumType = commonType([base.type, type]);
    return combine([base, amount], sumType, (a: Integer, b: Integer) =>
      checkedInteger(BigInt(a) + BigInt(signed(b)), sumType),
    );
  }
  if (base.type.kind === "date" && (countsMonths(type) || type.to === "day")) {
    return combine([base, amount], DATE, (date: CalendarDate, value: Integer) =>
      countsMonths(type)
        ? addMonths(date, Number(signed(value)))
        : addDays(date, Number(BigInt(signed(value)) / UNIT_SIZES.day)),
    );
  }
  const shifted = combine([coerce(base, TIMESTAMP), amount], TIMESTAMP, (instant: Instant, value: Integer) =>
    countsMonths(type) ? addMonthsToInstant(instant, Number(signed(value))) : addMicros(instant, signed(value)),
  );
  return base.type.kind === "string" && base.type !== UNTYPED_TEXT ? cast(shifted, STRING) : shifted;
}

function difference(left: Term, right: Term): Term | undefined {
  const kinds = [left.type.kind, right.type.kind];
  const isTimestamp = kinds.includes("timestamp");
  // What is taken from a date may be a number of days, so an untyped value must show itself first.
  if (!isTimestamp && (!kinds.includes("date") || right.type.kind === "any")) {
    return undefined;
  }
  const operands = [left, right].map((operand) => cast(coerce(operand, isTimestamp ? TIMESTAMP : DATE), TIMESTAMP));
  return combine(operands, isTimestamp ? DAY_TIME : DAYS, (a: Instant, b: Instant) =>
    checkedInteger(microsOf(a) - microsOf(b), DAY_TIME),
  );
}

function scale(interval: Term, factor: Term, divides: boolean): Term | undefined {
  if (interval.type.kind !== "interval") {
    return undefined;
  }
  const type = countsMonths(interval.type) ? YEAR_MONTH : DAY_TIME;
  return combine([interval, coerce(factor, EXACT)], type, (amount: Integer, value: Numeric) => {
    const { unscaled, scale: digits } = Decimal.from(value);
    const [numerator, denominator] = divides ? [powerOfTen(digits), unscaled] : [unscaled, powerOfTen(digits)];
    if (denominator === 0n) {
      throw new SqlError("INTERVAL_DIVIDED_BY_ZERO", "Division by zero. Use try_divide to get null instead.");
    }
    return checkedInteger(divideRounding(BigInt(amount) * numerator, denominator, "half_up"), type);
  });
}
