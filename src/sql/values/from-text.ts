import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { parseBoolean, parseNotFinite } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { integerValue, type Value } from "../../values/value.js";
import { fitDecimal } from "./numbers.js";
import type { SqlType } from "./types.js";
import { fitsInteger } from "./types.js";
import { findZone, fromWallClock } from "./zones.js";

const DATE_TEXT = /^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?$/s;
const TIME_TEXT = /^(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(\D.*)?)?)?$/s;
const INTEGER_TEXT = /^[+-]?\d{1,64}$/;
const DOUBLE_TEXT = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)[df]?$/i;

/** Reads text as Spark's cast does. Undefined if it is no value of the type. */
export function fromText(untrimmed: string, type: SqlType): Value | undefined {
  const text = trimControls(untrimmed);
  switch (type.kind) {
    case "boolean":
      return parseBoolean(text);
    case "float":
    case "double": {
      const digits = DOUBLE_TEXT.exec(text)?.[1];
      const double = digits === undefined ? parseNotFinite(text) : Number(digits);
      return double !== undefined && type.kind === "float" ? Math.fround(double) : double;
    }
    case "decimal": {
      const decimal = Decimal.parse(text);
      return decimal === undefined ? undefined : fitDecimal(decimal, type);
    }
    case "date":
      return parseDate(DATE_TEXT.exec(text));
    case "timestamp":
      return parseTimestamp(text);
    default: {
      if (!INTEGER_TEXT.test(text)) {
        return undefined;
      }
      const integer = text.length < 16 ? Number(text) + 0 : integerValue(BigInt(text));
      return fitsInteger(integer, type) ? integer : undefined;
    }
  }
}

function trimControls(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && text.charCodeAt(start) <= 0x20) {
    start++;
  }
  while (start < end && text.charCodeAt(end - 1) <= 0x20) {
    end--;
  }
  return text.slice(start, end);
}

function parseDate(match: RegExpExecArray | null): CalendarDate | undefined {
  return match === null ? undefined : CalendarDate.of(Number(match[1]), Number(match[2] ?? 1), Number(match[3] ?? 1));
}

function parseTimestamp(text: string): Instant | undefined {
  const dateMatch = DATE_TEXT.exec(text);
  const date = parseDate(dateMatch);
  const time = TIME_TEXT.exec(dateMatch?.[4] ?? "0");
  if (date === undefined || time === null) {
    return undefined;
  }
  const [hour, minute, second] = [Number(time[1]), Number(time[2] ?? 0), Number(time[3] ?? 0)];
  const zone = findZone(time[5]?.trim() ?? "Z");
  if (hour > 23 || minute > 59 || second > 59 || zone === undefined) {
    return undefined;
  }
  const micros = Number((time[4] ?? "").slice(0, 6).padEnd(6, "0"));
  const millis = date.epochDays * MILLIS_PER_DAY + ((hour * 60 + minute) * 60 + second) * 1000;
  return fromWallClock(new Instant(millis + Math.floor(micros / 1000), (micros % 1000) * 1000), zone);
}
