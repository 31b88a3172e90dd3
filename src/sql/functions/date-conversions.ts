import { CalendarDate } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { byValueType, cast, coerce, combine, constant, type Term } from "../term.js";
import { addDays, addMicros, microsOf } from "../values/calendar.js";
import { checkedInteger, divideRounding, type Integer } from "../values/numbers.js";
import { formatTime } from "../values/time-format.js";
import { parseTime } from "../values/time-parse.js";
import { timePatternOf } from "../values/time-pattern.js";
import { BIGINT, DATE, DOUBLE, EXACT, INT, isTemporal, type SqlType, STRING, TIMESTAMP } from "../values/types.js";
import { attempting, checking, type Family, generic, type SqlFunction, scalar } from "./define.js";

const DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss";

/** The record's received time stands in for the clock. */
const NOW: Term = { type: TIMESTAMP, run: (_row, context) => Instant.parse(context.receivedAt) ?? null };

function parse(input: Term, pattern: Term | undefined): Term {
  if (pattern === undefined) {
    return cast(input, TIMESTAMP);
  }
  const build = (operand: Term): Term =>
    isTemporal(operand.type)
      ? cast(operand, TIMESTAMP)
      : combine([coerce(operand, STRING), coerce(pattern, STRING)], TIMESTAMP, parseTime);
  return byValueType([input], build, TIMESTAMP);
}

function withPattern(definition: SqlFunction): SqlFunction {
  return checking(1, timePatternOf, definition);
}

function parsing(type: SqlType): SqlFunction {
  return generic(1, 2, (input, pattern?: Term) => cast(pattern === undefined ? input : parse(input, pattern), type));
}

function fromEpoch(count: Integer, microsPerUnit: bigint): Instant {
  return addMicros(new Instant(0), BigInt(count) * microsPerUnit);
}

function sinceEpoch(microsPerUnit: bigint): SqlFunction {
  return scalar(["timestamp"], BIGINT, (instant) =>
    checkedInteger(divideRounding(microsOf(instant), microsPerUnit, "floor"), BIGINT),
  );
}

function unixTimestamp(input: Term = NOW, pattern: Term = constant(DEFAULT_PATTERN, STRING)): Term {
  return cast(parse(input, pattern), BIGINT);
}

function fromUnixTime(seconds: Integer, pattern: string = DEFAULT_PATTERN): string {
  return formatTime(fromEpoch(seconds, 1_000_000n), pattern);
}

export const DATE_CONVERSIONS: Family = {
  "current_timestamp,now,localtimestamp": generic(0, 0, () => NOW),
  "current_date,curdate": generic(0, 0, () => cast(NOW, DATE)),
  current_timezone: scalar([], STRING, () => "UTC"),
  to_date: withPattern(parsing(DATE)),
  try_to_date: withPattern(attempting(parsing(DATE))),
  "to_timestamp,to_timestamp_ltz,to_timestamp_ntz": withPattern(parsing(TIMESTAMP)),
  try_to_timestamp: withPattern(attempting(parsing(TIMESTAMP))),
  date_format: withPattern(scalar(["timestamp", "string"], STRING, formatTime)),
  unix_timestamp: withPattern(generic(0, 2, unixTimestamp)),
  to_unix_timestamp: withPattern(generic(1, 2, unixTimestamp)),
  from_unixtime: withPattern(scalar(["bigint", "string"], STRING, fromUnixTime, 1)),
  timestamp_seconds: generic(1, 1, (input) =>
    cast(coerce(input, input.type.kind === "double" ? DOUBLE : EXACT), TIMESTAMP),
  ),
  timestamp_millis: scalar(["bigint"], TIMESTAMP, (count) => fromEpoch(count, 1000n)),
  timestamp_micros: scalar(["bigint"], TIMESTAMP, (count) => fromEpoch(count, 1n)),
  unix_seconds: sinceEpoch(1_000_000n),
  unix_millis: sinceEpoch(1000n),
  unix_micros: sinceEpoch(1n),
  unix_date: scalar(["date"], INT, (date) => checkedInteger(date.epochDays, INT)),
  date_from_unix_date: scalar(["int"], DATE, (days) => addDays(new CalendarDate(0), days)),
};
