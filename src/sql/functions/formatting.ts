import { MAX_NUMBER_DIGITS } from "../../limits.js";
import { Decimal } from "../../values/decimal.js";
import type { Value } from "../../values/value.js";
import { isNumber } from "../../values/value.js";
import { checkSize, invalidArgument, quote } from "../error.js";
import { coerce, combine, gather, NULL, type Term } from "../term.js";
import { type Numeric, type Rounding, rescale } from "../values/numbers.js";
import { sparkText } from "../values/text.js";
import { ANY, DOUBLE, EXACT, INT, isFloating, type SqlType, STRING, typeOfValue } from "../values/types.js";
import { type Family, generic, variadic } from "./define.js";

const SPECIFIER = /%(?:(\d+)\$)?([-+0,]{0,4})(\d{0,7})(?:\.(\d{1,3}))?(.?)/gs;

function fixed(value: Numeric, digits: number, rounding: Rounding, isGrouped: boolean): string {
  if (typeof value === "number" && !Number.isFinite(value)) {
    return String(value);
  }
  const [whole = "", fraction] = rescale(Decimal.from(value), digits, rounding).toString().split(".");
  return (
    (isGrouped ? whole.replace(/\B(?=(?:\d{3})+$)/g, ",") : whole) + (fraction === undefined ? "" : `.${fraction}`)
  );
}

function formatNumber(input: Term, digits: Term): Term {
  const isDouble = isFloating(input.type);
  return combine(
    [coerce(input, isDouble ? DOUBLE : EXACT), coerce(digits, INT)],
    STRING,
    (value: Numeric, count: number) => {
      // Java rounds a double by its binary value, by which 0.15 is less than a half.
      const exact = isDouble && Math.abs(Number(value)) < 1e15 ? Decimal.parse(Number(value).toFixed(100)) : undefined;
      return count < 0 ? null : fixed(exact ?? value, Math.min(count, MAX_NUMBER_DIGITS), "half_even", true);
    },
  );
}

function convert(letter: string, value: Value, type: SqlType, flags: string, precision: number | undefined): string {
  if (letter === "s" || letter === "S" || value === null) {
    const text = sparkText(value, type).slice(0, precision);
    return letter === "S" ? text.toUpperCase() : text;
  }
  const isInteger = typeOfValue(value).kind === "bigint" && !isFloating(type);
  if (isNumber(value) && (letter === "f" || (letter === "d" && isInteger))) {
    const text = fixed(value, letter === "d" ? 0 : (precision ?? 6), "half_up", flags.includes(","));
    return flags.includes("+") && !text.startsWith("-") ? `+${text}` : text;
  }
  if (isInteger && (letter === "x" || letter === "X")) {
    const text = BigInt.asUintN(type.kind === "int" ? 32 : 64, BigInt(String(value))).toString(16);
    return letter === "X" ? text.toUpperCase() : text;
  }
  throw invalidArgument(`${quote(`%${letter}`)} does not suit its value. Use %s, %d, %f or %x.`);
}

function padded(text: string, flags: string, width: number): string {
  if (flags.includes("-")) {
    return text.padEnd(width);
  }
  const sign = flags.includes("0") && /^[+-]/.test(text) ? text.charAt(0) : "";
  return sign + text.slice(sign.length).padStart(width - sign.length, flags.includes("0") ? "0" : " ");
}

function format(template: string, values: readonly Value[], types: readonly SqlType[]): string {
  let next = 0;
  let size = 0;
  return template.replace(SPECIFIER, (_: string, ...groups: (string | undefined)[]): string => {
    const [position, flags = "", width, precision, letter = ""] = groups;
    if (letter === "%" || letter === "n") {
      return letter === "%" ? "%" : "\n";
    }
    const index = position === undefined ? next++ : Number(position) - 1;
    const value = values[index];
    if (value === undefined) {
      throw invalidArgument(`The format needs a value number ${index + 1}.`);
    }
    const text = convert(
      letter,
      value,
      types[index] ?? ANY,
      flags,
      precision === undefined ? undefined : Number(precision),
    );
    size += Math.max(text.length, Number(width));
    checkSize(size);
    return padded(text, flags, Number(width));
  });
}

export const FORMATTING: Family = {
  format_number: generic(2, 2, formatNumber),
  "format_string,printf": variadic(1, ([template = NULL, ...inputs]) => {
    const types = inputs.map((input) => input.type);
    return gather([coerce(template, STRING), ...inputs], STRING, ([text, ...values]) =>
      typeof text === "string" ? format(text, values, types) : null,
    );
  }),
};
