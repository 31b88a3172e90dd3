import { assert, BadInputError, messageOf, outcomeOf } from "../errors.js";
import { MAX_INPUT_BYTES, MAX_NESTING_DEPTH } from "../limits.js";
import { Decimal } from "./decimal.js";
import { integerValue, type Row, setColumn, type Value } from "./value.js";

/** What follows the point of a number that is long or has an exponent, or the minus of a negative exponent. */
const RISKY_TAIL = /(?:\.(?:\d{9,}|(?<=\d{8}\.)\d+|\d+[eE][+-]?\d+)|-(?<=\d[eE]-)\d+)\s*(?:[,\]}]|$)/y;
const STRING_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
const BACKSLASH = 0x5c;
const LETTER_E = 0x65;

/**
 * Parses JSON and keeps every digit. The native parser does the work, and parses again only where it may have rounded.
 * `partsThatCount` spares that second parse when the only long integers lie in parts that the caller never reads.
 */
export function parseJson(text: string, partsThatCount?: (rough: Value) => Value): Value {
  const rough = parseNatively(text);
  const rounded = hasUnsafeNumber(partsThatCount === undefined ? rough : partsThatCount(rough), 0);
  if (!rounded && !mayRoundUnseen(text, ".") && !mayRoundUnseen(text, "-")) {
    return rough;
  }
  return restoreDigits(rough, parseNatively(quoteLongNumbers(text)), 0);
}

/** Undefined if the text is no JSON, or is past a limit. */
export function tryParseJson(text: string): Value | undefined {
  const outcome = outcomeOf(() => parseJson(text));
  return outcome instanceof BadInputError ? undefined : outcome;
}

/** The value of a JSON number: a `number` if that loses nothing. Undefined if the text is no number. */
export function parseNumber(text: string): number | bigint | Decimal | undefined {
  const exact = Decimal.parse(text);
  if (exact === undefined) {
    return undefined;
  }
  if (exact.scale === 0) {
    return integerValue(exact.unscaled);
  }
  const double = Number(text);
  const fits = Math.abs(double) <= Number.MAX_SAFE_INTEGER && Decimal.from(double).compare(exact) === 0;
  return fits ? double : exact;
}

/**
 * A double holds any 15 digits. Longer integers show after parsing, but longer fractions and negative exponents do not.
 * Jumping from sign to sign is many times faster than letting a pattern search the text.
 */
function mayRoundUnseen(text: string, sign: "." | "-"): boolean {
  for (let index = text.indexOf(sign); index >= 0; index = text.indexOf(sign, index + 1)) {
    if (sign === "." ? mayBeLongFraction(text, index) : (text.charCodeAt(index - 1) | 0x20) === LETTER_E) {
      RISKY_TAIL.lastIndex = index;
      if (RISKY_TAIL.test(text)) {
        return true;
      }
    }
  }
  return false;
}

function mayBeLongFraction(text: string, point: number): boolean {
  let end = point + 1;
  while (isDigit(text.charCodeAt(end))) {
    end++;
  }
  const isLong = end - point > 9 || isDigit(text.charCodeAt(point - 8));
  return end > point + 1 && (isLong || (text.charCodeAt(end) | 0x20) === LETTER_E);
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

function parseNatively(text: string): Value {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new BadInputError("invalid_json", `Not valid JSON: ${messageOf(error)}`);
  }
}

function checkDepth(depth: number): void {
  if (depth >= MAX_NESTING_DEPTH) {
    throw new BadInputError(
      "too_deep",
      `Values nest more than ${MAX_NESTING_DEPTH} deep. Send the inner part as text.`,
    );
  }
}

function hasUnsafeNumber(value: Value, depth: number): boolean {
  if (typeof value === "number") {
    return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  }
  if (typeof value !== "object" || value === null) {
    return false;
  }
  checkDepth(depth);
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    if (hasUnsafeNumber(item, depth + 1)) {
      return true;
    }
  }
  return false;
}

function quoteLongNumbers(text: string): string {
  let quoted = "";
  let copiedUntil = 0;
  let impliedDigits = 0;
  STRING_OR_NUMBER.lastIndex = 0;
  for (let match = STRING_OR_NUMBER.exec(text); match !== null; match = STRING_OR_NUMBER.exec(text)) {
    const token = match[0];
    if (token === '"') {
      STRING_OR_NUMBER.lastIndex = endOfString(text, match.index);
    } else if (token.length > 15 || /e/i.test(token)) {
      quoted += `${text.slice(copiedUntil, match.index)}"${token}"`;
      copiedUntil = match.index + token.length;
      impliedDigits += Math.abs(Number(token.split(/e/i)[1] ?? 0));
    }
  }
  // Five characters can stand for a thousand digits, and every digit is written out.
  if (impliedDigits > MAX_INPUT_BYTES) {
    const message = `The exponents add up to more than ${MAX_INPUT_BYTES} digits. Send such numbers as text.`;
    throw new BadInputError("number_too_long", message);
  }
  return quoted + text.slice(copiedUntil);
}

/** The index just past the string that opens at `start`, in valid JSON. */
export function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); ; quote = text.indexOf('"', quote + 1)) {
    assert(quote !== -1, "JSON text ends inside a string");
    let backslashes = 0;
    while (text.charCodeAt(quote - 1 - backslashes) === BACKSLASH) {
      backslashes++;
    }
    if (backslashes % 2 === 0) {
      return quote + 1;
    }
  }
}

/** Where the rough parse has a number and the quoted one has text, that text is the number's digits. */
function restoreDigits(rough: Value, quoted: Value, depth: number): Value {
  if (typeof rough === "number" && typeof quoted === "string") {
    return parseNumber(quoted) ?? rough;
  }
  if (typeof rough === "object" && rough !== null) {
    checkDepth(depth);
    for (const [name, item] of Object.entries(rough)) {
      setColumn(rough as Row, name, restoreDigits(item, (quoted as Row)[name] ?? null, depth + 1));
    }
  }
  return rough;
}
