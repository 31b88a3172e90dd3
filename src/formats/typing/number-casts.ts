import { parseNotFinite } from "../../values/cast.js";
import { Decimal } from "../../values/decimal.js";
import type { DataType } from "../../values/schema.js";
import { fitsInteger } from "../../values/types.js";
import { integerValue, isFiniteNumber, type Value } from "../../values/value.js";
import type { Cast, CastOptions } from "./cast-options.js";
import { connectDecimal, variableScaleDecimal } from "./logical-types.js";
import { AMBIGUOUS_NUMBER, readNumber } from "./number-text.js";
import { MISFIT, Misfit } from "./spelling.js";

const SHORT_INTEGER = /^-?\d{1,15}$/;
const SHORT_FRACTION = /^-?\d{1,30}(?:\.\d{1,30})?$/;
const MAYBE_THOUSANDS = /^\s*-?[1-9]\d{0,2}\.\d{3}\s*$/;
const LOSES_DIGITS = new Misfit("Digits would be lost. Declare more decimal places.");
const OUT_OF_RANGE = new Misfit("It is out of that type's range. Declare a wider type.");
const DIGITS_AS_BASE64 =
  "has digits that are read as base64. Set `decimals` to base64, or to string under `decimal.handling.mode=string`.";

export function integerCast(type: DataType, options: CastOptions): Cast {
  const inRange = (integer: number | bigint): Value | Misfit => (fitsInteger(integer, type) ? integer : OUT_OF_RANGE);
  return (value) => {
    if (typeof value === "number" && Number.isSafeInteger(value)) {
      return inRange(value);
    }
    if (typeof value === "string" && SHORT_INTEGER.test(value)) {
      // Adding zero turns -0 into 0.
      return inRange(Number(value) + 0);
    }
    if (typeof value === "string" && options.decimalMark === undefined && MAYBE_THOUSANDS.test(value)) {
      return AMBIGUOUS_NUMBER;
    }
    const exact = exactNumber(value, options);
    const whole = exact instanceof Misfit ? exact : (exact.withoutRounding(0) ?? LOSES_DIGITS);
    return whole instanceof Misfit ? whole : inRange(integerValue(whole.unscaled));
  };
}

/** A FLOAT keeps the digits that arrived too: rounding them to 32 bits would only add noise to the output. */
export function doubleCast(options: CastOptions): Cast {
  return (value) => {
    if (typeof value === "number") {
      return value;
    }
    if (typeof value === "string") {
      if (options.decimalMark !== "," && SHORT_FRACTION.test(value)) {
        return Number(value);
      }
      const notFinite = parseNotFinite(value.trim());
      if (notFinite !== undefined) {
        return notFinite;
      }
    }
    const exact = exactNumber(value, options);
    if (exact instanceof Misfit) {
      return exact;
    }
    return Number.isFinite(exact.toNumber()) ? exact.toNumber() : OUT_OF_RANGE;
  };
}

export function decimalCast(precision: number | undefined, scale: number | undefined, options: CastOptions): Cast {
  return (value) => {
    const isBase64 = options.decimals !== "string" && typeof value === "string";
    const exact = isBase64 ? (connectDecimal(value, scale ?? 0) ?? MISFIT) : exactNumber(value, options);
    let fitted = exact instanceof Misfit ? exact : (exact.withoutRounding(scale) ?? LOSES_DIGITS);
    if (fitted instanceof Decimal && !fitted.fitsPrecision(precision)) {
      fitted = OUT_OF_RANGE;
    }
    if (fitted instanceof Misfit && isBase64) {
      return new Misfit("It was read as base64. If the connector sends decimals as text, set `decimals: string`.");
    }
    if (isBase64 && options.decimals === undefined && SHORT_INTEGER.test(value)) {
      options.doubt(DIGITS_AS_BASE64);
    }
    return fitted;
  };
}

function exactNumber(value: Value, options: CastOptions): Decimal | Misfit {
  if (typeof value === "string") {
    return readNumber(value, options.decimalMark);
  }
  if (isFiniteNumber(value)) {
    return Decimal.from(value);
  }
  return (options.connect ? variableScaleDecimal(value) : undefined) ?? MISFIT;
}
