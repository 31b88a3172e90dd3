import { MAX_NUMBER_DIGITS } from "../limits.js";
import { CalendarDate } from "./calendar-date.js";
import { toCanonical } from "./canonical.js";
import { Decimal } from "./decimal.js";
import { Instant } from "./instant.js";
import type { Value } from "./value.js";
import { isNumber } from "./value.js";

// Sortable text compares with `<` as the values that it encodes do. No encoding is a prefix of another, so they can be
// joined to compare left to right, and none holds a space or a control character, so those can separate them.

const DIGIT_PAIRS: string[] = Array.from({ length: 1024 }, (_, pair) => pair.toString(32).padStart(2, "0"));

/** For an integer that is not negative: its length, then its digits in base 32. */
export function sortableInteger(integer: number | bigint): string {
  const digits = typeof integer === "bigint" ? integer.toString(32) : base32(integer);
  return String.fromCharCode(0x60 + digits.length) + digits;
}

/** As `toString(32)`, which is slow for large numbers. */
function base32(integer: number): string {
  let digits = "";
  let rest = integer;
  for (; rest >= 1024; rest = Math.floor(rest / 1024)) {
    digits = DIGIT_PAIRS[rest % 1024] + digits;
  }
  const lead = DIGIT_PAIRS[rest] ?? "";
  return (rest < 32 ? lead.charAt(1) : lead) + digits;
}

/** Numbers, and text that is one, compare numerically; timestamps, and text that is one, as instants. */
export function sortableValue(value: Value): string {
  const typed = typeof value === "string" ? (numberInText(value) ?? Instant.parse(value) ?? value) : value;
  if (typed instanceof Instant || typed instanceof CalendarDate) {
    const instant = typed instanceof Instant ? typed : Instant.startOf(typed);
    return `T${sortableNumber(instant.epochMillis)}${sortableInteger(instant.nanosOfMilli)}`;
  }
  if (isNumber(typed)) {
    return `N${sortableNumber(typed)}`;
  }
  if (typed instanceof Uint8Array) {
    return `X${sortableText(Buffer.from(typed).toString("hex"))}`;
  }
  if (typeof typed === "object" && typed !== null) {
    // As in SQL, a struct or an array compares by its parts, in their order.
    return `L${Object.values(typed).map(sortableValue).join("")}!`;
  }
  return `S${sortableText(typeof typed === "string" ? typed : toCanonical(typed))}`;
}

/** A hash such as `1e99999` is text, though it looks like a number. */
function numberInText(text: string): Decimal | undefined {
  return text.length > MAX_NUMBER_DIGITS / 2 || /e[+-]?\d{3}/i.test(text) ? undefined : Decimal.parse(text);
}

export function sortableText(text: string): string {
  const escapeUnit = (unit: string): string => {
    const code = unit.charCodeAt(0);
    return code <= 0x22 ? `"${code.toString(16).padStart(2, "0")}` : `~${code.toString(16).padStart(4, "0")}`;
  };
  return `${text.replace(/[^#-}]/g, escapeUnit)}!`;
}

/** A class (from minus infinity to NaN), then the magnitude, then the significant digits. */
function sortableNumber(number: number | bigint | Decimal): string {
  if (typeof number === "number" && !Number.isFinite(number)) {
    return number < 0 ? "0" : number > 0 ? "4" : "5";
  }
  const { unscaled, scale } = Decimal.from(number);
  if (unscaled === 0n) {
    return "2";
  }
  const digits = String(unscaled < 0n ? -unscaled : unscaled);
  const magnitude = digits.length - scale + 2 * MAX_NUMBER_DIGITS;
  const significant = `${magnitude}${digits.replace(/0+$/, "")}`;
  if (unscaled > 0n) {
    return `3${significant}!`;
  }
  return `1${significant.replace(/\d/g, (digit) => String(9 - Number(digit)))}:`;
}
