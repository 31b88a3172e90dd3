import { Decimal, powerOfTen } from "../../values/decimal.js";
import { parseNumber } from "../../values/json-reader.js";
import type { Value } from "../../values/value.js";
import type { Digits } from "../../values/widen.js";
import { mismatch, SqlError } from "../error.js";
import { byValueType, cast, combine, mapTerm, type Term } from "../term.js";
import { commonType } from "../values/common-type.js";
import {
  boundedDecimal,
  checkedInteger,
  digitsOf,
  divideRounding,
  divisionByZero,
  fitDecimal,
  type Integer,
  type Numeric,
  toDecimal,
} from "../values/numbers.js";
import {
  ANY,
  BIGINT,
  type DecimalType,
  DOUBLE,
  isFloating,
  isIntegral,
  isNumeric,
  type SqlType,
  typeName,
} from "../values/types.js";
import { attempting, type Family, generic, type SqlFunction } from "./define.js";
import { timeArithmetic } from "./time-arithmetic.js";

/** The fractional digits that a quotient of decimals without a declared scale keeps at least. */
const QUOTIENT_SCALE = 18;

interface Operator {
  readonly symbol: string;
  readonly onDoubles: (left: number, right: number) => number;
  readonly onIntegers: (left: bigint, right: bigint) => bigint;
  /** By default, `onIntegers` at the larger scale. */
  readonly onDecimals?: (left: Decimal, right: Decimal, scale: number | undefined) => Decimal;
  readonly decimalType: (left: Digits, right: Digits) => DecimalType;
}

function nonZero<Divisor extends Integer>(divisor: Divisor, failure: () => SqlError = divisionByZero): Divisor {
  if (divisor === 0 || divisor === 0n) {
    throw failure();
  }
  return divisor;
}

function remainderByZero(): SqlError {
  return new SqlError("REMAINDER_BY_ZERO", "Remainder by zero. Use try_mod to get null instead.");
}

function sumType(left: Digits, right: Digits): DecimalType {
  const scale = Math.max(left.scale, right.scale);
  return boundedDecimal(Math.max(left.precision - left.scale, right.precision - right.scale) + scale + 1, scale);
}

function remainderType(left: Digits, right: Digits): DecimalType {
  const scale = Math.max(left.scale, right.scale);
  return boundedDecimal(Math.min(left.precision - left.scale, right.precision - right.scale) + scale, scale);
}

function quotient(left: Decimal, right: Decimal, declaredScale: number | undefined): Decimal {
  const scale = declaredScale ?? Math.max(QUOTIENT_SCALE, left.scale);
  const dividend = left.unscaled * powerOfTen(scale + right.scale);
  const divisor = nonZero(right.unscaled) * powerOfTen(left.scale);
  const result = new Decimal(divideRounding(dividend, divisor, "half_up"), scale);
  return declaredScale === undefined ? (Decimal.parse(result.toCanonical()) ?? result) : result;
}

const ADD: Operator = { symbol: "+", onDoubles: (a, b) => a + b, onIntegers: (a, b) => a + b, decimalType: sumType };
const SUBTRACT: Operator = { ...ADD, symbol: "-", onDoubles: (a, b) => a - b, onIntegers: (a, b) => a - b };
const MULTIPLY: Operator = {
  symbol: "*",
  onDoubles: (a, b) => a * b,
  onIntegers: (a, b) => a * b,
  onDecimals: (a, b) => new Decimal(a.unscaled * b.unscaled, a.scale + b.scale),
  decimalType: (a, b) => boundedDecimal(a.precision + b.precision + 1, a.scale + b.scale),
};
const DIVIDE: Operator = {
  symbol: "/",
  onDoubles: (a, b) => a / nonZero(b),
  onIntegers: (a, b) => a / nonZero(b),
  onDecimals: quotient,
  decimalType: (a, b) => {
    const scale = Math.max(6, a.scale + b.precision + 1);
    return boundedDecimal(a.precision - a.scale + b.scale + scale, scale);
  },
};
const REMAINDER: Operator = {
  symbol: "%",
  onDoubles: (a, b) => a % nonZero(b, remainderByZero),
  onIntegers: (a, b) => a % nonZero(b, remainderByZero),
  decimalType: remainderType,
};
const POSITIVE_REMAINDER: Operator = {
  symbol: "pmod",
  onDoubles: (a, b) => (REMAINDER.onDoubles(a, b) < 0 ? ((a % b) + b) % b : a % b),
  onIntegers: (a, b) => (REMAINDER.onIntegers(a, b) < 0n ? ((a % b) + b) % b : a % b),
  decimalType: remainderType,
};

/** Beside a decimal, an integer constant has only the digits that it needs. */
function operandDigits(operand: Term): Digits | undefined {
  const { type, constant } = operand;
  if (isIntegral(type) && constant !== undefined && constant !== null) {
    return { precision: String(constant).replace("-", "").length, scale: 0 };
  }
  return digitsOf(type);
}

function onDecimals(operator: Operator, left: Term, right: Term): Term {
  const [first, second] = [operandDigits(left), operandDigits(right)];
  const type: DecimalType = first && second ? operator.decimalType(first, second) : { kind: "decimal" };
  const aligned = (a: Decimal, b: Decimal): Decimal => {
    const scale = Math.max(a.scale, b.scale);
    return new Decimal(operator.onIntegers(a.padded(scale).unscaled, b.padded(scale).unscaled), scale);
  };
  const apply = operator.onDecimals ?? aligned;
  return combine([left, right], type, (a: Numeric, b: Numeric) =>
    fitDecimal(apply(toDecimal(a), toDecimal(b), type.scale), type),
  );
}

function numericType(symbol: string, left: Term, right: Term): SqlType {
  const isUsable = ({ type }: Term): boolean => isNumeric(type) || type.kind === "string" || type.kind === "void";
  const type = isUsable(left) && isUsable(right) ? commonType([left.type, right.type]) : ANY;
  if (type.kind === "any" || (left.type.kind === "string" && right.type.kind === "string")) {
    throw mismatch(`${symbol} does not apply to ${typeName(left.type)} and ${typeName(right.type)}. Add a cast.`);
  }
  return isNumeric(type) ? type : DOUBLE;
}

function onNumbers(operator: Operator, left: Term, right: Term): Term {
  const common = numericType(operator.symbol, left, right);
  const type = operator === DIVIDE && common.kind !== "decimal" ? DOUBLE : common;
  if (type.kind === "decimal") {
    const exact = (operand: Term): Term => (operand.type.kind === "string" ? cast(operand, type) : operand);
    return onDecimals(operator, exact(left), exact(right));
  }
  const operands = [left, right].map((operand) => cast(cast(operand, common), type));
  if (isFloating(type)) {
    const onFloats = (a: number, b: number): number => Math.fround(operator.onDoubles(a, b));
    return combine(operands, type, type.kind === "float" ? onFloats : operator.onDoubles);
  }
  return combine(operands, type, (a: Integer, b: Integer) => {
    const quick = typeof a === "number" && typeof b === "number" ? operator.onDoubles(a, b) : Number.NaN;
    return checkedInteger(Number.isSafeInteger(quick) ? quick : operator.onIntegers(BigInt(a), BigInt(b)), type);
  });
}

/** Untyped text that is a number counts as that number, as it would in JSON. */
export function numberFromText(input: Term): Term {
  const read = (value: Value): Value => (typeof value === "string" ? (parseNumber(value.trim()) ?? value) : value);
  return input.type.kind === "any" ? mapTerm(input, ANY, read) : input;
}

function arithmetic(operator: Operator): SqlFunction {
  const build = (left: Term, right: Term): Term =>
    timeArithmetic(operator.symbol, left, right) ?? onNumbers(operator, left, right);
  return generic(2, 2, (left, right) => {
    const onTimes = timeArithmetic(operator.symbol, left, right);
    return onTimes ?? byValueType([left, right].map(numberFromText), build);
  });
}

function integerDivision(left: Term, right: Term): Term {
  const areIntervals = left.type.kind === "interval" && right.type.kind === "interval";
  const type = areIntervals ? commonType([left.type, right.type]) : numericType("div", left, right);
  if (isFloating(type) && left.type.kind !== "void" && right.type.kind !== "void") {
    throw mismatch("div takes integers or decimals. Add a cast.");
  }
  return combine([cast(left, type), cast(right, type)], BIGINT, (a: Numeric, b: Numeric) => {
    const [dividend, divisor] = [toDecimal(a), toDecimal(b)];
    const scale = Math.max(dividend.scale, divisor.scale);
    return checkedInteger(dividend.padded(scale).unscaled / nonZero(divisor.padded(scale).unscaled), BIGINT);
  });
}

/** A function of one number of any type. Text is read as a double. */
export function ofNumber(input: Term, build: (input: Term) => Term): Term {
  return byValueType([numberFromText(input)], (operand) => {
    const { type } = operand;
    if (type.kind === "string" || type.kind === "void") {
      return build(cast(operand, DOUBLE));
    }
    if (!isNumeric(type) && type.kind !== "interval") {
      throw mismatch(`Expected a number but found ${typeName(type)}. Add a cast.`);
    }
    return build(operand);
  });
}

function negate(value: Numeric, type: SqlType): Numeric {
  if (value instanceof Decimal) {
    return new Decimal(-value.unscaled, value.scale);
  }
  return isFloating(type) || type.kind === "decimal" ? -value : checkedInteger(-value, type);
}

function absolute(value: Numeric, type: SqlType): Numeric {
  const isNegative = (value instanceof Decimal ? value.unscaled : value) < 0 || Object.is(value, -0);
  return isNegative ? negate(value, type) : value;
}

function signChange(change: (value: Numeric, type: SqlType) => Numeric): SqlFunction {
  const build = (operand: Term): Term =>
    combine([operand], operand.type, (value: Numeric) => change(value, operand.type));
  return generic(1, 1, (input) => ofNumber(input, build));
}

export const ARITHMETIC: Family = {
  "+": arithmetic(ADD),
  "-": arithmetic(SUBTRACT),
  "*": arithmetic(MULTIPLY),
  "/": arithmetic(DIVIDE),
  "%,mod": arithmetic(REMAINDER),
  pmod: arithmetic(POSITIVE_REMAINDER),
  div: generic(2, 2, (...inputs) => byValueType(inputs.map(numberFromText), integerDivision, BIGINT)),
  try_add: attempting(arithmetic(ADD)),
  try_subtract: attempting(arithmetic(SUBTRACT)),
  try_multiply: attempting(arithmetic(MULTIPLY)),
  try_divide: attempting(arithmetic(DIVIDE)),
  try_mod: attempting(arithmetic(REMAINDER)),
  negative: signChange(negate),
  positive: signChange((value) => value),
  abs: signChange(absolute),
};
