import { CalendarDate, MILLIS_PER_DAY, parseInfinity } from "./calendar-date.js";

const DATE = String.raw`([+-]\d{4,6}|\d{4})-(\d{1,2})-(\d{1,2})`;
const TIME = String.raw`(\d{1,2}):(\d{1,2})(?::(\d{1,2})(?:[.,](\d{1,9}))?)?`;
const ZONE = String.raw`Z|z|UTC|GMT|([+-])(\d{1,2})(?::?(\d{2}))?`;
const INSTANT_TEXT = new RegExp(`^${DATE}(?:[Tt ]${TIME} ?(?:${ZONE})?)?$`);

/** What `toString` gives for nearly all times. */
const OWN_TEXT = /^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{6}Z$/;

const TWO_DIGITS: string[] = Array.from({ length: 60 }, (_, value) => String(value).padStart(2, "0"));
const THREE_DIGITS: string[] = Array.from({ length: 1000 }, (_, value) => String(value).padStart(3, "0"));

/** A point in time, to the nanosecond. Infinite milliseconds stand for PostgreSQL's `infinity` and `-infinity`. */
export class Instant {
  constructor(
    readonly epochMillis: number,
    /** From 0 to 999,999. */
    readonly nanosOfMilli: number = 0,
  ) {}

  static fromMicros(micros: number | bigint): Instant {
    if (typeof micros === "bigint") {
      return Instant.fromNanos(micros * 1000n);
    }
    const microsOfMilli = ((micros % 1000) + 1000) % 1000;
    return new Instant((micros - microsOfMilli) / 1000, microsOfMilli * 1000);
  }

  static fromNanos(nanos: bigint): Instant {
    const nanosOfMilli = ((nanos % 1_000_000n) + 1_000_000n) % 1_000_000n;
    return new Instant(Number((nanos - nanosOfMilli) / 1_000_000n), Number(nanosOfMilli));
  }

  static startOf(date: CalendarDate): Instant {
    return new Instant(date.epochDays * MILLIS_PER_DAY);
  }

  /** Reads ISO 8601 and its SQL spelling. No zone means UTC, no time means midnight. Undefined for anything else. */
  static parse(text: string): Instant | undefined {
    if (OWN_TEXT.test(text)) {
      return parseOwnText(text);
    }
    const match = INSTANT_TEXT.exec(text);
    if (match === null) {
      const infinity = parseInfinity(text);
      return infinity === undefined ? undefined : new Instant(infinity);
    }
    const part = (group: number): number => Number(match[group] ?? 0);
    const date = CalendarDate.of(part(1), part(2), part(3));
    if (date === undefined || part(4) > 23 || part(5) > 59 || part(6) > 59 || part(9) > 18 || part(10) > 59) {
      return undefined;
    }
    const offsetMinutes = (part(9) * 60 + part(10)) * (match[8] === "-" ? -1 : 1);
    const seconds = (part(4) * 60 + part(5) - offsetMinutes) * 60 + part(6);
    const nanos = Number((match[7] ?? "").padEnd(9, "0"));
    const millis = date.epochDays * MILLIS_PER_DAY + seconds * 1000 + Math.floor(nanos / 1_000_000);
    return new Instant(millis, nanos % 1_000_000);
  }

  /** The instant must be finite. */
  toMicros(): bigint {
    return BigInt(this.epochMillis) * 1000n + BigInt(Math.floor(this.nanosOfMilli / 1000));
  }

  /** Drops the nanoseconds, since rounding could carry a time into the next day. */
  cutToMicros(): Instant {
    const nanos = this.nanosOfMilli % 1000;
    return nanos === 0 ? this : new Instant(this.epochMillis, this.nanosOfMilli - nanos);
  }

  toDate(): CalendarDate {
    return new CalendarDate(Math.floor(this.epochMillis / MILLIS_PER_DAY));
  }

  compare(other: Instant): number {
    if (this.epochMillis === other.epochMillis) {
      return Math.sign(this.nanosOfMilli - other.nanosOfMilli);
    }
    return this.epochMillis < other.epochMillis ? -1 : 1;
  }

  /** `2024-01-05T10:00:00.000000Z`, with three more digits only where there are nanoseconds. */
  toString(): string {
    const days = Math.floor(this.epochMillis / MILLIS_PER_DAY);
    if (!Number.isFinite(days)) {
      return dayText(days);
    }
    const millis = this.epochMillis - days * MILLIS_PER_DAY;
    const hour = TWO_DIGITS[Math.floor(millis / 3_600_000)];
    const minute = TWO_DIGITS[Math.floor(millis / 60_000) % 60];
    const second = TWO_DIGITS[Math.floor(millis / 1000) % 60];
    const micros = `${THREE_DIGITS[millis % 1000]}${THREE_DIGITS[Math.floor(this.nanosOfMilli / 1000)]}`;
    const nanos = this.nanosOfMilli % 1000 === 0 ? "" : THREE_DIGITS[this.nanosOfMilli % 1000];
    return `${dayText(days)}T${hour}:${minute}:${second}.${micros}${nanos}Z`;
  }
}

// A stream names the same few days again and again, and a Date is slow to make and to print.
const datesByDigits = new Map<number, CalendarDate | undefined>();
const dayTexts = new Map<number, string>();

function parseOwnText(text: string): Instant | undefined {
  const year = digitsAt(text, 0, 4);
  const month = digitsAt(text, 5, 2);
  const day = digitsAt(text, 8, 2);
  const digits = year * 10_000 + month * 100 + day;
  let date = datesByDigits.get(digits);
  if (date === undefined) {
    if (datesByDigits.size >= 4096) {
      datesByDigits.clear();
    }
    date = CalendarDate.of(year, month, day);
    datesByDigits.set(digits, date);
  }
  const seconds = (digitsAt(text, 11, 2) * 60 + digitsAt(text, 14, 2)) * 60 + digitsAt(text, 17, 2);
  const millisOfDay = seconds * 1000 + digitsAt(text, 20, 3);
  return date && new Instant(date.epochDays * MILLIS_PER_DAY + millisOfDay, digitsAt(text, 23, 3) * 1000);
}

function digitsAt(text: string, start: number, count: number): number {
  let number = 0;
  for (let index = start; index < start + count; index++) {
    number = number * 10 + text.charCodeAt(index) - 0x30;
  }
  return number;
}

function dayText(epochDays: number): string {
  let text = dayTexts.get(epochDays);
  if (text === undefined) {
    if (dayTexts.size >= 4096) {
      dayTexts.clear();
    }
    text = new CalendarDate(epochDays).toString();
    dayTexts.set(epochDays, text);
  }
  return text;
}
