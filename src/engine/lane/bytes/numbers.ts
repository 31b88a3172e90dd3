import { MINUS, POINT, ZERO } from "../../../values/json-bytes.js";
import { bytes, putByte, scratch } from "./scratch.js";

// Each function writes what its namesake in `values` returns as text. Doubles divide slowly, so a large number is
// split once into two halves that 32 bits hold.
const DIGITS: Buffer = Buffer.from("0123456789abcdefghijklmnopqrstuv");
const DECIMAL_HALF = 1e9;
const SORTABLE_HALF: number = 2 ** 30;
const SORTABLE_LENGTH_BASE = 0x60;

/** For a safe integer that is not negative. */
export function putInteger(integer: number): void {
  if (integer < DECIMAL_HALF) {
    putDigits(integer | 0, decimalDigitsOf(integer | 0));
    return;
  }
  // The quotient of the largest safe integers may be rounded up to a whole number.
  const quotient = Math.floor(integer / DECIMAL_HALF) | 0;
  const high = quotient * DECIMAL_HALF > integer ? quotient - 1 : quotient;
  const low = integer - high * DECIMAL_HALF;
  putDigits(high, decimalDigitsOf(high));
  putDigits(low | 0, 9);
}

/** With zeros in front, up to that many digits. */
export function putDigits(integer: number, count: number): void {
  const start = scratch.length;
  let rest = integer;
  for (let at = start + count - 1; at >= start; at--) {
    const higher = (rest / 10) | 0;
    bytes[at] = ZERO + rest - 10 * higher;
    rest = higher;
  }
  scratch.length = start + count;
}

function decimalDigitsOf(integer: number): number {
  let count = 1;
  for (let rest = integer; rest >= 10; rest = (rest / 10) | 0) {
    count++;
  }
  return count;
}

/** A safe integer with that many of its digits after the point. */
export function putDecimal(unscaled: number, scale: number): void {
  if (unscaled < 0) {
    putByte(MINUS);
  }
  const start = scratch.length;
  const magnitude = Math.abs(unscaled);
  putInteger(magnitude);
  if (scale === 0) {
    return;
  }
  const zeros = scale + 1 - (scratch.length - start);
  if (zeros > 0) {
    scratch.length = start;
    putDigits(0, zeros);
    putInteger(magnitude);
  }
  const end = scratch.length++;
  for (let at = end; at > end - scale; at--) {
    bytes[at] = bytes[at - 1] as number;
  }
  bytes[end - scale] = POINT;
}

export function putSortableInteger(integer: number): void {
  const start = scratch.length++;
  const high = Math.floor(integer / SORTABLE_HALF) | 0;
  const low = (integer - high * SORTABLE_HALF) | 0;
  if (high > 0) {
    putBase32(high, base32DigitsOf(high));
  }
  putBase32(low, high > 0 ? 6 : base32DigitsOf(low));
  bytes[start] = SORTABLE_LENGTH_BASE + scratch.length - start - 1;
}

function base32DigitsOf(integer: number): number {
  return (((31 - Math.clz32(integer | 1)) / 5) | 0) + 1;
}

function putBase32(integer: number, count: number): void {
  const start = scratch.length;
  for (let index = 0; index < count; index++) {
    bytes[start + index] = DIGITS[(integer >>> (5 * (count - 1 - index))) & 31] as number;
  }
  scratch.length = start + count;
}
