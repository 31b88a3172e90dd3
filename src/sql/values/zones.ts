import { memoize } from "../../values/bounded-cache.js";
import { MILLIS_PER_DAY } from "../../values/calendar-date.js";
import type { Instant } from "../../values/instant.js";
import { quote, SqlError } from "../error.js";
import { instantAt } from "./calendar.js";

/** How many milliseconds a zone's clocks are ahead of UTC at an instant. */
export type Zone = (epochMillis: number) => number;

const OFFSET = /^(?:UTC|GMT|UT)?([+-])(\d{1,2})(?::(\d{1,2})|(\d\d))?(?::?(\d\d))?$/;

function parseOffset(text: string): number | undefined {
  if (text === "Z" || text === "UTC" || text === "GMT" || text === "UT") {
    return 0;
  }
  const match = OFFSET.exec(text);
  if (match === null) {
    return undefined;
  }
  const minutes = Number(match[3] ?? match[4] ?? 0);
  const seconds = (Number(match[2]) * 60 + minutes) * 60 + Number(match[5] ?? 0);
  return minutes > 59 || seconds > 18 * 3600 ? undefined : seconds * (match[1] === "-" ? -1000 : 1000);
}

/** By offset or by region. Undefined if there is no such zone. */
export const findZone: (name: string) => Zone | undefined = memoize((name: string): Zone | undefined => {
  const offset = parseOffset(name);
  if (offset !== undefined) {
    return () => offset;
  }
  if (!/^[A-Za-z][\w/+-]{1,63}$/.test(name)) {
    return undefined;
  }
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
    return (epochMillis) => {
      const text = format.format(epochMillis);
      return parseOffset(text.slice(text.indexOf("GMT")).replace("\u2212", "-")) ?? 0;
    };
  } catch {
    return undefined;
  }
});

export function zoneNamed(name: string): Zone {
  const zone = findZone(name);
  if (zone === undefined) {
    throw new SqlError("INVALID_TIMEZONE", `${quote(name)} is no time zone. Use one like Europe/Oslo or +01:00.`);
  }
  return zone;
}

export function toWallClock(instant: Instant, zone: Zone): Instant {
  return instantAt(instant.epochMillis + zone(instantAt(instant.epochMillis).epochMillis), instant.nanosOfMilli);
}

/** As in Java, a time that occurs twice is the earlier one, and a time in a gap moves forward. */
export function fromWallClock(wallClock: Instant, zone: Zone): Instant {
  const millis = instantAt(wallClock.epochMillis).epochMillis;
  const before = zone(millis - MILLIS_PER_DAY);
  const after = zone(millis + MILLIS_PER_DAY);
  const isAfter = before !== after && zone(millis - before) !== before && zone(millis - after) === after;
  return instantAt(millis - (isAfter ? after : before), wallClock.nanosOfMilli);
}
