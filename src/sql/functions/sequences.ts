import type { CalendarDate } from "../../values/calendar-date.js";
import { integerValue } from "../../values/value.js";
import { checkSize, mismatch, SqlError } from "../error.js";
import { coerce, combine, type Term } from "../term.js";
import { addDays, addMonths } from "../values/calendar.js";
import { commonType } from "../values/common-type.js";
import { UNIT_SIZES } from "../values/intervals.js";
import type { Integer } from "../values/numbers.js";
import { arrayOf, BIGINT, countsMonths, DATE, isIntegral } from "../values/types.js";
import { type Family, generic } from "./define.js";

function steps(start: Integer, stop: Integer, step: Integer = start <= stop ? 1 : -1): Integer[] {
  const distance = BigInt(stop) - BigInt(start);
  if (distance !== 0n && distance * BigInt(step) <= 0n) {
    throw new SqlError("ILLEGAL_SEQUENCE_BOUNDARIES", "The step does not lead from the start to the stop.");
  }
  const length = distance === 0n ? 1 : Number(distance / BigInt(step)) + 1;
  checkSize(length);
  return Array.from({ length }, (_, index) => integerValue(BigInt(start) + BigInt(index) * BigInt(step)));
}

function dateSequence(start: Term, stop: Term, step: Term | undefined): Term {
  if (step !== undefined && step.type.kind !== "interval") {
    throw mismatch("The step between dates must be an interval.");
  }
  const isMonthly = step?.type.kind === "interval" && countsMonths(step.type);
  const terms = [coerce(start, DATE), coerce(stop, DATE), ...(step === undefined ? [] : [step])];
  return combine(terms, arrayOf(DATE), (first: CalendarDate, last: CalendarDate, amount?: Integer) => {
    const days = last.epochDays - first.epochDays;
    if (!isMonthly) {
      const daysPerStep = amount === undefined ? undefined : BigInt(amount) / UNIT_SIZES.day;
      return steps(0, days, daysPerStep).map((offset) => addDays(first, Number(offset)));
    }
    const dates = steps(0, Math.trunc(days / 28), amount).map((months) => addMonths(first, Number(months)));
    return dates.filter((date) => (last.epochDays - date.epochDays) * days >= 0);
  });
}

function sequence(start: Term, stop: Term, step?: Term): Term {
  if (start.type.kind === "timestamp" || stop.type.kind === "timestamp") {
    throw mismatch("sequence takes integers or dates, not timestamps.");
  }
  if (start.type.kind === "date" || step?.type.kind === "interval") {
    return dateSequence(start, stop, step);
  }
  const inputs = step === undefined ? [start, stop] : [start, stop, step];
  const types = inputs.map((input) => input.type);
  const type = types.every(isIntegral) ? commonType(types) : BIGINT;
  const integers = inputs.map((input) => coerce(input, type));
  return combine(integers, arrayOf(type), steps);
}

export const SEQUENCES: Family = { sequence: generic(2, 3, sequence) };
