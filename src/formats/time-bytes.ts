import { COLON, MINUS, POINT, QUOTE, ZERO } from "../values/json-bytes.js";

// Reads dates and timestamps from the bytes of JSON strings, quotes included, without making an object.

export const DATE_BYTES: number = '"2024-01-05"'.length;
export const TIMESTAMP_BYTES: number = '"2024-01-05T10:00:00.000000Z"'.length;
const CAPITAL_T = 0x54;
const CAPITAL_Z = 0x5a;
const DAYS_BEFORE_MONTH: readonly number[] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
const DAYS_BEFORE_1970 = 719_528;
/** So far below zero that no digits around it make up for it. */
const NO_DIGITS = -1_000_000;

/** The days since 1970 of a date as Cupel spells it. NaN for anything else. */
export function epochDaysIn(bytes: Buffer, start: number, end: number): number {
  const isQuoted = bytes[start] === QUOTE && bytes[end - 1] === QUOTE;
  return end - start === DATE_BYTES && isQuoted ? daysAt(bytes, start + 1) : Number.NaN;
}

/** The whole seconds since 1970 of a timestamp as Cupel spells it, without nanoseconds. NaN for anything else. */
export function epochSecondsIn(bytes: Buffer, start: number, end: number): number {
  if (end - start !== TIMESTAMP_BYTES || bytes[start] !== QUOTE || bytes[end - 1] !== QUOTE) {
    return Number.NaN;
  }
  const hasMarks =
    bytes[start + 11] === CAPITAL_T &&
    bytes[start + 14] === COLON &&
    bytes[start + 17] === COLON &&
    bytes[start + 20] === POINT &&
    bytes[start + 27] === CAPITAL_Z;
  const hour = twoDigits(bytes, start + 12);
  const minute = twoDigits(bytes, start + 15);
  const second = twoDigits(bytes, start + 18);
  if (!hasMarks || (hour | minute | second | microsAt(bytes, start)) < 0 || hour > 23 || minute > 59 || second > 59) {
    return Number.NaN;
  }
  return daysAt(bytes, start + 1) * 86_400 + (hour * 60 + minute) * 60 + second;
}

/** The fraction of such a timestamp. */
export function microsAt(bytes: Buffer, start: number): number {
  const high = twoDigits(bytes, start + 21);
  return high < 0 ? high : high * 10_000 + twoDigits(bytes, start + 23) * 100 + twoDigits(bytes, start + 25);
}

function daysAt(bytes: Buffer, at: number): number {
  const year = twoDigits(bytes, at) * 100 + twoDigits(bytes, at + 2);
  const month = twoDigits(bytes, at + 5);
  const day = twoDigits(bytes, at + 8);
  if (bytes[at + 4] !== MINUS || bytes[at + 7] !== MINUS || year < 0 || month < 1 || month > 12 || day < 1) {
    return Number.NaN;
  }
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const dayOfYear = (DAYS_BEFORE_MONTH[month - 1] as number) + (month > 2 ? leapDay : 0) + day;
  if (dayOfYear > (DAYS_BEFORE_MONTH[month] as number) + (month > 1 ? leapDay : 0)) {
    return Number.NaN;
  }
  const earlierLeapDays = ((year + 3) >> 2) - (((year + 99) / 100) | 0) + (((year + 399) / 400) | 0);
  return year * 365 + earlierLeapDays + dayOfYear - 1 - DAYS_BEFORE_1970;
}

function twoDigits(bytes: Buffer, at: number): number {
  const tens = (bytes[at] as number) - ZERO;
  const ones = (bytes[at + 1] as number) - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NO_DIGITS;
}
