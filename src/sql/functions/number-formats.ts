import { Decimal, magnitude } from "../../values/decimal.js";
import { quote, SqlError } from "../error.js";
import { byValueType, coerce, combine, type Term } from "../term.js";
import type { Numeric } from "../values/numbers.js";
import { formatTime } from "../values/time-format.js";
import { EXACT, isTemporal, MAX_PRECISION, STRING, TIMESTAMP } from "../values/types.js";
import { attempting, constantText, type Family, generic } from "./define.js";

const FORMAT = /^(S|MI)?(\$?)([09](?:[09,]*[09])?)?(\.[09]*)?(S|MI|PR)?$/;
const NUMBER = /^([-+<]?)(\$?)(\d[\d,]*)?(?:\.(\d*))?([-+>]?)$/;

interface NumberFormat {
  readonly text: string;
  readonly leadingSign: string;
  readonly currency: string;
  /** Of 0, 9 and commas. */
  readonly whole: string;
  readonly wholeDigits: number;
  readonly hasPoint: boolean;
  readonly scale: number;
  readonly trailingSign: string;
}

function formatOf(input: Term): NumberFormat {
  const text = constantText(input, "The format");
  const match = FORMAT.exec(text.toUpperCase().replaceAll("G", ",").replace("D", "."));
  const [, leadingSign = "", currency = "", whole = "", fraction = "", trailingSign = ""] = match ?? [];
  const [wholeDigits, scale] = [whole.replaceAll(",", "").length, fraction.slice(1).length];
  if (wholeDigits + scale === 0 || wholeDigits + scale > MAX_PRECISION) {
    throw new SqlError("INVALID_FORMAT", `${quote(text)} is no number format. Write one like S$9,999.99.`);
  }
  return { text, leadingSign, currency, whole, wholeDigits, hasPoint: fraction !== "", scale, trailingSign };
}

/** What stands before and after the digits. A blank stands for a sign that is left out. */
function signsOf({ leadingSign, trailingSign }: NumberFormat, isNegative: boolean): [string, string] {
  if (trailingSign === "PR") {
    return isNegative ? ["<", ">"] : ["", "  "];
  }
  const plusOf = (token: string): string => (token === "S" ? "+" : " ");
  const signOf = (token: string): string => (isNegative ? "-" : plusOf(token));
  return [leadingSign && signOf(leadingSign), trailingSign && signOf(trailingSign)];
}

/** Lays digits over the whole part of a format, from the right. */
function overlaid(digits: string, { whole }: NumberFormat): string {
  const remaining = [...digits];
  const filler = whole.startsWith("0") ? "0" : " ";
  const characters = [...whole].reverse().map((place) => {
    if (place === ",") {
      return remaining.length > 0 || filler === "0" ? "," : " ";
    }
    return remaining.pop() ?? filler;
  });
  return characters.reverse().join("");
}

function parseNumber(text: string, format: NumberFormat): Decimal {
  const [matched, before = "", currency, whole = "", fraction = "", after = ""] = NUMBER.exec(text.trim()) ?? [];
  const digits = whole.replaceAll(",", "");
  const isNegative = /[-<]/.test(before + after);
  const signs = signsOf(format, isNegative).join("|").replaceAll(" ", "");
  const fits =
    matched !== undefined &&
    digits + fraction !== "" &&
    currency === format.currency &&
    fraction.length <= format.scale &&
    overlaid(digits, format).trim() === whole &&
    (before + after === "" || signs === `${before}|${after}`);
  if (!fits) {
    throw new SqlError(
      "INVALID_FORMAT",
      `${quote(text)} does not match ${quote(format.text)}. Use try_to_number for null.`,
    );
  }
  return new Decimal(BigInt(`${isNegative ? "-" : ""}${digits}${fraction.padEnd(format.scale, "0")}`), format.scale);
}

/** Digits that the format has no room for turn their part into `#`. */
function printNumber(value: Numeric, format: NumberFormat): string {
  const { unscaled, scale } = Decimal.from(value);
  const [whole = "", fraction = ""] = new Decimal(magnitude(unscaled), scale).toCanonical().split(".");
  const digits = whole === "0" && format.scale > 0 ? "" : whole;
  const wholeText = digits.length > format.wholeDigits ? format.whole.replace(/\d/g, "#") : overlaid(digits, format);
  const fractionText = fraction.length > format.scale ? "#".repeat(format.scale) : fraction.padEnd(format.scale, "0");
  const [before, after] = signsOf(format, unscaled < 0n);
  const number = format.currency + wholeText + (format.hasPoint ? `.${fractionText}` : "");
  return number.replace(/^ */, (blanks) => blanks + before) + after;
}

function toNumber(input: Term, pattern: Term): Term {
  const format = formatOf(pattern);
  const type = { kind: "decimal", precision: format.wholeDigits + format.scale, scale: format.scale } as const;
  return combine([coerce(input, STRING)], type, (text: string) => parseNumber(text, format));
}

function toChar(input: Term, pattern: Term): Term {
  if (isTemporal(input.type)) {
    return combine([coerce(input, TIMESTAMP), coerce(pattern, STRING)], STRING, formatTime);
  }
  if (input.type.kind === "void") {
    return coerce(input, STRING);
  }
  const format = formatOf(pattern);
  return combine([coerce(input, EXACT)], STRING, (value: Numeric) => printNumber(value, format));
}

export const NUMBER_FORMATS: Family = {
  to_number: generic(2, 2, toNumber),
  try_to_number: attempting(generic(2, 2, toNumber)),
  "to_char,to_varchar": generic(2, 2, (input, pattern) =>
    byValueType([input], (value) => toChar(value, pattern), STRING),
  ),
};
