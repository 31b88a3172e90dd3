import { MAX_NUMBER_DIGITS } from "../../limits.js";
import { shortestFloat } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import { integerValue } from "../../values/value.js";
import { mismatch } from "../error.js";
import { byValueType, cast, coerce, combine, constant, NULL, type Term } from "../term.js";
import { commonType } from "../values/common-type.js";
import {
  checkedInteger,
  digitsOf,
  fitDecimal,
  type Integer,
  type Numeric,
  type Rounding,
  rescale,
} from "../values/numbers.js";
import {
  BIGINT,
  type DecimalType,
  DOUBLE,
  INT,
  isFloating,
  isIntegral,
  MAX_PRECISION,
  type SqlType,
  typeName,
} from "../values/types.js";
import { numberFromText, ofNumber } from "./arithmetic.js";
import { type Family, generic, type SqlFunction, scalar } from "./define.js";

const MAX_FACTORIAL = 20;

function roundedType(type: SqlType, scale: number): DecimalType {
  const digits = digitsOf(type);
  if (digits === undefined) {
    return { kind: "decimal" };
  }
  const whole = digits.precision - digits.scale + 1;
  const kept = Math.max(Math.min(digits.scale, scale), 0);
  return { kind: "decimal", precision: Math.min(Math.max(whole + kept, 1 - scale), MAX_PRECISION), scale: kept };
}

function roundTo(input: Term, scale: number, rounding: Rounding): Term {
  const { type } = input;
  const round = (value: Numeric): Decimal => {
    const decimal = Decimal.from(value);
    return rescale(decimal, Math.min(scale, decimal.scale), rounding);
  };
  if (type.kind === "decimal") {
    const resultType = roundedType(type, scale);
    return combine([input], resultType, (value: Numeric) => fitDecimal(round(value), resultType));
  }
  if (!isFloating(type)) {
    return combine([input], type, (value: Integer) => checkedInteger(round(value).unscaled, type));
  }
  const isFloat = type.kind === "float";
  return combine([input], type, (value: number) => {
    const rounded = Number.isFinite(value) ? round(isFloat ? shortestFloat(value) : value).toNumber() : value;
    return isFloat ? Math.fround(rounded) : rounded;
  });
}

function withScale(input: Term, scale: Term, build: (input: Term, scale: number) => Term): Term {
  const digits = coerce(scale, INT).constant;
  if (digits === undefined) {
    throw mismatch("The number of digits must be a constant.");
  }
  const limited = Math.max(Number(digits), -MAX_NUMBER_DIGITS);
  return digits === null ? NULL : ofNumber(input, (operand) => build(operand, limited));
}

function rounding(mode: Rounding): SqlFunction {
  return generic(1, 2, (input, scale = constant(0, INT)) =>
    withScale(input, scale, (operand, digits) => roundTo(operand, digits, mode)),
  );
}

function toLong(whole: number): Integer {
  return integerValue(BigInt(checkedInteger(whole || 0, BIGINT)));
}

function toWhole(mode: Rounding, onDouble: (value: number) => number): SqlFunction {
  const whole = (operand: Term): Term => {
    if (isFloating(operand.type)) {
      return combine([operand], BIGINT, (value: number) => toLong(onDouble(value)));
    }
    return isIntegral(operand.type) ? cast(operand, BIGINT) : roundTo(operand, 0, mode);
  };
  const asDecimal = (operand: Term): Term => {
    const digits = operand.type.kind === "float" ? { precision: 14, scale: 7 } : digitsOf(operand.type);
    const fallback = operand.type.kind === "double" ? { precision: 30, scale: 15 } : {};
    return cast(operand, { kind: "decimal", ...(digits ?? fallback) });
  };
  return generic(1, 2, (input, scale?: Term) =>
    scale === undefined
      ? ofNumber(input, whole)
      : withScale(input, scale, (operand, digits) => roundTo(asDecimal(operand), digits, mode)),
  );
}

function ofDouble(apply: (value: number) => number | null): SqlFunction {
  return scalar(["double"], DOUBLE, apply);
}

function logarithm(apply: (value: number) => number, above: number = 0): SqlFunction {
  return ofDouble((value) => (value <= above ? null : apply(value)));
}

function log(first: number, second: number | undefined): number | null {
  if (first <= 0 || (second ?? 1) <= 0) {
    return null;
  }
  return second === undefined ? Math.log(first) : Math.log(second) / Math.log(first);
}

function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function factorial(count: number): Integer | null {
  if (count < 0 || count > MAX_FACTORIAL) {
    return null;
  }
  return count === 0 ? 1 : integerValue(BigInt(count) * BigInt(factorial(count - 1) ?? 1));
}

function widthBucket(value: number, from: number, to: number, count: Integer): Integer | null {
  if (count <= 0 || from === to || Number.isNaN(value) || !Number.isFinite(from) || !Number.isFinite(to)) {
    return null;
  }
  const bucket = Math.floor((Number(count) * (value - from)) / (to - from)) + 1;
  return toLong(Math.min(Math.max(bucket, 0), Number(count) + 1));
}

function integralType(types: readonly SqlType[]): SqlType {
  const type = commonType(types);
  if (type.kind !== "void" && !isIntegral(type)) {
    throw mismatch(`Expected an integer but found ${typeName(type)}. Add a cast.`);
  }
  return type.kind === "void" ? INT : type;
}

function bitwise(count: number, apply: (left: bigint, right: bigint) => bigint): SqlFunction {
  const build = (...operands: Term[]): Term => {
    const type = integralType(operands.map((operand) => operand.type));
    const integers = operands.map((operand) => cast(operand, type));
    return combine(integers, type, (a: Integer, b: Integer = 0) => integerValue(apply(BigInt(a), BigInt(b))));
  };
  return generic(count, count, (...inputs) => byValueType(inputs.map(numberFromText), build));
}

function shift(apply: (value: bigint, distance: bigint, bits: number) => bigint): SqlFunction {
  return generic(2, 2, (input, distance) =>
    byValueType([numberFromText(input)], (operand) => {
      const [type, bits] = operand.type.kind === "bigint" ? [BIGINT, 64] : [INT, 32];
      return combine([coerce(operand, type), coerce(distance, INT)], type, (value: Integer, by: number) =>
        integerValue(BigInt.asIntN(bits, apply(BigInt(value), BigInt(by & (bits - 1)), bits))),
      );
    }),
  );
}

const PLAIN_FUNCTIONS = [
  ...(["sqrt", "cbrt", "exp", "expm1", "sin", "cos", "tan", "asin", "acos", "atan"] as const),
  ...(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"] as const),
];

export const MATH: Family = {
  ...Object.fromEntries(PLAIN_FUNCTIONS.map((name) => [name, ofDouble(Math[name])])),
  round: rounding("half_up"),
  bround: rounding("half_even"),
  floor: toWhole("floor", Math.floor),
  "ceil,ceiling": toWhole("ceiling", Math.ceil),
  rint: ofDouble(roundHalfEven),
  "sign,signum": ofDouble(Math.sign),
  "pow,power": scalar(["double", "double"], DOUBLE, Math.pow),
  ln: logarithm(Math.log),
  log10: logarithm(Math.log10),
  log2: logarithm((value) => Math.log(value) / Math.LN2),
  log1p: logarithm(Math.log1p, -1),
  log: scalar(["double", "double"], DOUBLE, log, 1),
  atan2: scalar(["double", "double"], DOUBLE, Math.atan2),
  hypot: scalar(["double", "double"], DOUBLE, Math.hypot),
  degrees: ofDouble((value) => value * (180 / Math.PI)),
  radians: ofDouble((value) => value * (Math.PI / 180)),
  pi: scalar([], DOUBLE, () => Math.PI),
  e: scalar([], DOUBLE, () => Math.E),
  factorial: scalar(["int"], BIGINT, factorial),
  width_bucket: scalar(["double", "double", "double", "bigint"], BIGINT, widthBucket),
  bit_count: scalar(
    ["bigint"],
    INT,
    (value) => BigInt.asUintN(64, BigInt(value)).toString(2).replaceAll("0", "").length,
  ),
  "&": bitwise(2, (a, b) => a & b),
  "|": bitwise(2, (a, b) => a | b),
  "^": bitwise(2, (a, b) => a ^ b),
  "~": bitwise(1, (a) => ~a),
  "<<,shiftleft": shift((value, distance) => value << distance),
  ">>,shiftright": shift((value, distance) => value >> distance),
  ">>>,shiftrightunsigned": shift((value, distance, bits) => BigInt.asUintN(bits, value) >> distance),
};
