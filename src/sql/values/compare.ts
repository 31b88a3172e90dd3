import { CalendarDate } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { column, isFiniteNumber, isNumber, isRow, type Value } from "../../values/value.js";
import { mismatch } from "../error.js";
import { type Numeric, toDecimal, toDouble } from "./numbers.js";
import { typeName, typeOfValue } from "./types.js";

/** Orders two values of one type as Spark does: null first, NaN last, text by code point. */
export function compareValues(left: Value, right: Value): number {
  if (left === right) {
    return 0;
  }
  if (typeof left === "string" && typeof right === "string") {
    return compareText(left, right);
  }
  if (isNumber(left) && isNumber(right)) {
    return compareNumbers(left, right);
  }
  if (left === null || right === null) {
    return left === null ? -1 : 1;
  }
  if (typeof left === "boolean" && typeof right === "boolean") {
    return left ? 1 : -1;
  }
  if (left instanceof Instant && right instanceof Instant) {
    return left.compare(right);
  }
  if (left instanceof CalendarDate && right instanceof CalendarDate) {
    return compareNumbers(left.epochDays, right.epochDays);
  }
  if (left instanceof Uint8Array && right instanceof Uint8Array) {
    return Buffer.compare(left, right);
  }
  if (Array.isArray(left) && Array.isArray(right)) {
    return compareLists(left, right);
  }
  if (isRow(left) && isRow(right)) {
    // Typed structs have the same names by now. Untyped objects may list theirs in any order.
    const names = [...new Set([...Object.keys(left), ...Object.keys(right)])];
    return compareLists(
      names.map((name) => column(left, name)),
      names.map((name) => column(right, name)),
    );
  }
  throw mismatch(`Cannot compare ${typeName(typeOfValue(left))} with ${typeName(typeOfValue(right))}. Cast one side.`);
}

export function equalValues(left: Value, right: Value): boolean {
  return typeof left === "string" && typeof right === "string" ? left === right : compareValues(left, right) === 0;
}

/** The greatest for a sign of 1, and the least for -1. Nulls do not count. */
export function extremeOf(values: readonly Value[], sign: number): Value {
  const isBetter = (value: Value, best: Value): boolean => value !== null && compareValues(value, best) * sign > 0;
  return values.reduce((best, value) => (best === null || isBetter(value, best) ? value : best), null);
}

function compareNumbers(left: Numeric, right: Numeric): number {
  if (typeof left !== "object" && typeof right !== "object") {
    if (left < right) {
      return -1;
    }
    return left > right ? 1 : Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  }
  if (!isFiniteNumber(left) || !isFiniteNumber(right)) {
    return compareNumbers(toDouble(left), toDouble(right));
  }
  return toDecimal(left).compare(toDecimal(right));
}

function compareText(left: string, right: string): number {
  const shared = Math.min(left.length, right.length);
  for (let index = 0; index < shared; index++) {
    if (left.charCodeAt(index) !== right.charCodeAt(index)) {
      return (left.codePointAt(index) ?? 0) - (right.codePointAt(index) ?? 0);
    }
  }
  return left.length - right.length;
}

function compareLists(left: readonly Value[], right: readonly Value[]): number {
  const shared = Math.min(left.length, right.length);
  for (let index = 0; index < shared; index++) {
    const order = compareValues(left[index] ?? null, right[index] ?? null);
    if (order !== 0) {
      return order;
    }
  }
  return left.length - right.length;
}
