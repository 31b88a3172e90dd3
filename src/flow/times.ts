import { AFTER } from "../history/entry.js";
import { CalendarDate } from "../values/calendar-date.js";
import { Instant } from "../values/instant.js";
import { toJson } from "../values/json-writer.js";
import type { Value } from "../values/value.js";

const EARLIEST = "0001-01-01T00:00:00.000000Z";
const LATEST = "9999-12-31T23:59:59.999999Z";

// Every row shows two times, and the same few recur: when its batch was received, and when it was checked.
const recentTexts = new Map<number, string>();

export function millisToText(epochMillis: number): string {
  let text = recentTexts.get(epochMillis);
  if (text === undefined) {
    if (recentTexts.size >= 4096) {
      recentTexts.clear();
    }
    text = recordTime(new Instant(epochMillis).toString());
    recentTexts.set(epochMillis, text);
  }
  return text;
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
