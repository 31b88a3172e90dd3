import { MAX_NUMBER_DIGITS } from "../../limits.js";
import { Decimal, magnitude, powerOfTen } from "../../values/decimal.js";
import type { DataType } from "../../values/schema.js";
import { integerValue } from "../../values/value.js";
import { type Digits, digitsOfType } from "../../values/widen.js";
import { SqlError } from "../error.js";
import { type DecimalType, fitsInteger, MAX_PRECISION, type SqlType, typeName } from "./types.js";

export type Integer = number | bigint;
export type Numeric = number | bigint | Decimal;
export type Rounding = "half_up" | "half_even" | "floor" | "ceiling" | "down";

const MIN_ADJUSTED_SCALE = 6;

/** `Decimal.from`, without the detour through text for the short fractions that JSON is full of. */
export function toDecimal(value: Numeric): Decimal {
  if (typeof value === "number") {
    for (let scale = 0, factor = 1; scale <= 8; scale++, factor *= 10) {
      const unscaled = Math.round(value * factor);
      // No two decimals of 15 digits share a double.
      if (Math.abs(unscaled) < 1e15 && unscaled / factor === value) {
        return new Decimal(BigInt(unscaled), scale);
      }
    }
  }
  return Decimal.from(value);
}

export function divideRounding(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  const quotient = dividend / divisor;
  const twiceTheRest = magnitude(dividend % divisor) * 2n;
  if (twiceTheRest === 0n || rounding === "down") {
    return quotient;
  }
  const isNegative = dividend < 0n !== divisor < 0n;
  const awayFromZero = quotient + (isNegative ? -1n : 1n);
  if (rounding === "floor" || rounding === "ceiling") {
    return isNegative === (rounding === "floor") ? awayFromZero : quotient;
  }
  if (rounding === "half_even" && twiceTheRest === magnitude(divisor)) {
    return quotient % 2n === 0n ? quotient : awayFromZero;
  }
  return twiceTheRest >= magnitude(divisor) ? awayFromZero : quotient;
}

/** A negative scale rounds to tens, hundreds and so on. */
export function rescale(decimal: Decimal, scale: number, rounding: Rounding = "half_up"): Decimal {
  if (scale >= decimal.scale) {
    return decimal.padded(scale);
  }
  return new Decimal(divideRounding(decimal.unscaled, powerOfTen(decimal.scale - scale), rounding), scale);
}

export function toDouble(value: Numeric): number {
  return value instanceof Decimal ? value.toNumber() : Number(value);
}

/** Undefined for a decimal that Spark has no type for. Arithmetic on those is exact. */
export function digitsOf(type: SqlType): Digits | undefined {
  // Spark gives a bigint one digit more than it needs.
  const digits = type.kind === "bigint" ? { precision: 20, scale: 0 } : digitsOfType(type as DataType);
  return digits !== undefined && digits.precision <= MAX_PRECISION ? digits : undefined;
}

/** Past 38 digits Spark gives up fractional digits, but keeps six. */
export function boundedDecimal(precision: number, scale: number): DecimalType {
  if (precision <= MAX_PRECISION) {
    return { kind: "decimal", precision, scale };
  }
  const adjusted = Math.max(MAX_PRECISION - (precision - scale), Math.min(scale, MIN_ADJUSTED_SCALE));
  return { kind: "decimal", precision: MAX_PRECISION, scale: adjusted };
}

export function fitDecimal(decimal: Decimal, type: DecimalType): Decimal {
  const fitted = type.scale === undefined ? decimal : rescale(decimal, type.scale);
  const size = magnitude(fitted.unscaled);
  if (size >= powerOfTen(type.precision ?? MAX_PRECISION) && size >= powerOfTen(type.precision ?? MAX_NUMBER_DIGITS)) {
    throw new SqlError("NUMERIC_VALUE_OUT_OF_RANGE", `The number does not fit ${typeName(type)}. Use a wider type.`);
  }
  return fitted;
}

/** The result of integer arithmetic as a value, if its type holds it. */
export function checkedInteger(integer: Integer, type: SqlType): Integer {
  if (!fitsInteger(integer, type)) {
    const isSmall = type.kind === "tinyint" || type.kind === "smallint";
    const errorClass = isSmall ? "BINARY_ARITHMETIC_OVERFLOW" : "ARITHMETIC_OVERFLOW";
    throw new SqlError(errorClass, `The result does not fit ${typeName(type)}. Cast to a wider type first.`);
  }
  // Adding zero turns -0 into 0.
  return typeof integer === "bigint" ? integerValue(integer) : integer + 0;
}

export function divisionByZero(): SqlError {
  return new SqlError("DIVIDE_BY_ZERO", "Division by zero. Use try_divide to get null instead.");
}
