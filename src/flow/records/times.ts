import { AFTER } from "../../history/places.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import type { Value } from "../../values/value.js";

const EARLIEST = "0001-01-01T00:00:00.000000Z";
const LATEST = "9999-12-31T23:59:59.999999Z";

// Every row shows two times, and the same ones recur: when its batch was received, and when it was checked.
const RECENT_BITS = 12;
const recentMillis = new Float64Array(2 ** RECENT_BITS).fill(Number.NaN);
const recentTexts: string[] = new Array(2 ** RECENT_BITS).fill("");

export function millisToText(epochMillis: number): string {
  const slot = Math.imul(epochMillis | 0, 0x9e3779b1) >>> (32 - RECENT_BITS);
  if (recentMillis[slot] !== epochMillis) {
    recentMillis[slot] = epochMillis;
    recentTexts[slot] = recordTime(new Instant(epochMillis).toString());
  }
  return recentTexts[slot] as string;
}

/** A record's time is compared as text, which takes microseconds and a year of four digits. */
export function recordTime(isoText: string): string {
  if (isoText.length === LATEST.length && isoText[4] === "-") {
    return isoText;
  }
  if (isoText[4] === "-") {
    return `${isoText.slice(0, LATEST.length - 1)}Z`;
  }
  return isoText.startsWith("-") ? EARLIEST : LATEST;
}

/** Undefined unless the value is a timestamp or a date, or text that is one. */
export function timeIn(value: Value): string | undefined {
  const typed = typeof value === "string" ? Instant.parse(value) : value;
  if (typed instanceof CalendarDate) {
    return recordTime(Instant.startOf(typed).toString());
  }
  return typed instanceof Instant ? recordTime(typed.toString()) : undefined;
}

/** A boundary that sorts as the place does and shows the sequence value. */
export function sequenceStamp(place: string, sequence: Value): string {
  return place + AFTER + toJson(sequence);
}

export function stampToJson(stamp: string): string {
  const separator = stamp.indexOf(AFTER);
  return separator < 0 ? `"${stamp}"` : stamp.slice(separator + 1);
}
