import { MAX_NUMBER_DIGITS } from "../../limits.js";
import { Decimal } from "../../values/decimal.js";
import { type DecimalMark, MISFIT, Misfit } from "./spelling.js";

const PLAIN = /^-?\d+(?:\.\d+)?$/;
const HUGE_EXPONENT = /e[+-]?0*[1-9]\d{3}|e[+-]?[5-9]\d\d/i;
const SPELT: Readonly<Record<DecimalMark, RegExp>> = {
  ".": /^[+-]?(?:\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i,
  ",": /^[+-]?(?:\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d*)?(?:e[+-]?\d+)?$/i,
};

export const AMBIGUOUS_NUMBER: Misfit = new Misfit(
  'Its mark may set off decimals or thousands. Set `decimal_mark` to "." or ",".',
);

/** Reads a number as people write it: with either decimal mark, grouped digits, or an accountant's minus. */
export function readNumber(text: string, mark: DecimalMark | undefined): Decimal | Misfit {
  if (text.length > MAX_NUMBER_DIGITS / 2) {
    return text.length <= MAX_NUMBER_DIGITS && PLAIN.test(text) ? (Decimal.parse(text) ?? MISFIT) : MISFIT;
  }
  if (mark !== "," && PLAIN.test(text)) {
    return Decimal.parse(text) ?? MISFIT;
  }
  const tidy = tidied(text);
  if (mark !== undefined) {
    return readWith(tidy, mark) ?? new Misfit(otherMarkAdvice(tidy, mark));
  }
  const withPoint = readWith(tidy, ".");
  const withComma = readWith(tidy, ",");
  if (withPoint !== undefined && withComma !== undefined && tidy.includes(",")) {
    return AMBIGUOUS_NUMBER;
  }
  return withPoint ?? withComma ?? MISFIT;
}

/** The decimal mark, if the text is a number with only one of them. */
export function decimalMarkShown(text: string): DecimalMark | undefined {
  if (text.length > MAX_NUMBER_DIGITS / 2) {
    return undefined;
  }
  const tidy = tidied(text);
  const withPoint = readWith(tidy, ".") !== undefined;
  if (withPoint === (readWith(tidy, ",") !== undefined)) {
    return undefined;
  }
  return withPoint ? "." : ",";
}

function tidied(text: string): string {
  // Compatibility forms are folded one by one, since NFKC would also turn 10² into 102.
  return text
    .trim()
    .replace(/[\uff0b-\uff19\u00a0\u2009\u202f]/g, (character) => character.normalize("NFKC"))
    .replace("\u2212", "-")
    .replace(/^\((.+)\)$|^(.+)-$/, "-$1$2");
}

function readWith(text: string, mark: DecimalMark): Decimal | undefined {
  if (!SPELT[mark].test(text) || HUGE_EXPONENT.test(text)) {
    return undefined;
  }
  return Decimal.parse(mark === "." ? text.replace(/[, '’]/g, "") : text.replace(/[. '’]/g, "").replace(",", "."));
}

function otherMarkAdvice(text: string, mark: DecimalMark): string {
  const other = mark === "." ? "," : ".";
  return readWith(text, other) === undefined ? "" : `The decimal mark here is "${mark}". See \`decimal_mark\`.`;
}
