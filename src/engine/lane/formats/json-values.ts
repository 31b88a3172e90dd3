import type { ConnectType } from "../../../formats/input/connect-schema.js";
import { type Encoding, OTHER, PLAIN } from "../../../formats/typing/encoding.js";
import {
  CLOSE_BRACE,
  COMMA,
  endOfDigits,
  endOfNumber,
  endOfPlainNumber,
  endOfPlainString,
  endOfValue,
  integerIn,
  isDigit,
  MINUS,
  NO_END,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  ZERO,
} from "../../../values/json-bytes.js";
import { parseJson } from "../../../values/json-reader.js";
import type { Value } from "../../../values/value.js";
import { bytes, endOf, lengthOf, NO_SPAN, type Span, spanOf, startOf, textOf, words } from "../bytes/scratch.js";
import { isPlainContainer } from "./plain-containers.js";
import { MAX_DECIMAL_BYTES, spellCount, spellDecimal, spellIsoTime } from "./spelling.js";
import type { ValueReader } from "./template.js";

const HIGH_HALVES = 0xf0f0f0f0 | 0;
const HIGH_BITS = 0x80808080 | 0;
const LONGEST_COUNT = 20;
const LETTER_N = 0x6e;
const PADDING = 0x3d;
/** Any integer of this length is safe. One with a digit more may be. */
const SAFE_DIGITS = 15;
const BASE64_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const BASE64_DIGITS: Int8Array = Int8Array.from({ length: 256 }, (_, code) =>
  BASE64_ALPHABET.indexOf(String.fromCharCode(code)),
);

/** Reads one value of JSON, bare or with a type of Kafka Connect's. */
export class JsonValue implements ValueReader {
  /** Whether the last string that `endOf` passed was spelt as `toJson` spells it. */
  private isPlainString = false;

  constructor(
    private readonly convert: ConnectType["convert"],
    readonly encoding: Encoding = convert === undefined ? PLAIN : OTHER,
  ) {}

  declaring(encoding: Encoding): ValueReader {
    return new JsonValue(this.convert, this.convert === undefined ? encoding : OTHER);
  }

  endOf(start: number): number {
    const first = bytes[start];
    if (first === QUOTE) {
      const end = endOfPlainString(bytes, endOfOrdinaryWords(start + 1) - 1);
      this.isPlainString = end !== NO_END;
      return this.isPlainString ? end : endOfValue(bytes, start);
    }
    return isDigit(first) ? endOfUnsigned(start) : endOfValue(bytes, start);
  }

  spell(token: Span): Span {
    const first = bytes[startOf(token)];
    if (first === QUOTE) {
      return this.isPlainString ? this.spellText(token) : NO_SPAN;
    }
    if (first === MINUS || isDigit(first)) {
      return this.spellNumber(token);
    }
    const isScalar = first !== OPEN_BRACE && first !== OPEN_BRACKET;
    const staysAsItIs = this.encoding.kind === "plain" && (isScalar || isPlainContainer(token));
    return first === LETTER_N || staysAsItIs ? token : NO_SPAN;
  }

  decode(token: Span): Value {
    const value = parseJson(textOf(token));
    return value === null || this.convert === undefined ? value : this.convert(value);
  }

  private spellText(token: Span): Span {
    const { encoding } = this;
    switch (encoding.kind) {
      case "plain":
      case "text":
        return token;
      case "iso":
        return spellIsoTime(token);
      case "decimal":
        return spellDecimal(integerInBase64(startOf(token) + 1, endOf(token) - 1), encoding);
      default:
        return NO_SPAN;
    }
  }

  private spellNumber(token: Span): Span {
    const { encoding } = this;
    switch (encoding.kind) {
      case "plain":
        return plainNumber(token);
      case "double":
        return lengthOf(token) <= SAFE_DIGITS ? plainNumber(token) : NO_SPAN;
      case "integer":
        return Math.abs(safeIntegerIn(token)) < 10 ** encoding.digits ? plainNumber(token) : NO_SPAN;
      case "days":
      case "millis":
      case "micros":
        return spellCount(safeIntegerIn(token), encoding.kind);
      default:
        return NO_SPAN;
    }
  }
}

/** Passes four bytes at a time while they are ASCII, and none is a control character, a quote or a backslash. */
function endOfOrdinaryWords(start: number): number {
  for (let at = start; ; at += 4) {
    const word = words.getInt32(at, true);
    // A byte that is too low borrows, and so gets its high bit.
    const marks = word | (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    if ((marks & HIGH_BITS) !== 0) {
      return at;
    }
  }
}

/** As `endOfNumber`. Most are times and counts with many digits, which it passes four at a time. */
function endOfUnsigned(start: number): number {
  let at = start;
  for (let word = words.getInt32(at); areDigits(word) && at - start < LONGEST_COUNT; word = words.getInt32(at)) {
    at += 4;
  }
  const end = at - start < LONGEST_COUNT ? endOfDigits(bytes, at) : at;
  const isCount = bytes[start] !== ZERO && (bytes[end] === COMMA || bytes[end] === CLOSE_BRACE);
  return isCount ? end : endOfNumber(bytes, start);
}

/** Only the digits have 3 in their high half both as they are and with 6 added. */
function areDigits(word: number): boolean {
  return (word & HIGH_HALVES) === 0x30303030 && ((word + 0x06060606) & HIGH_HALVES) === 0x30303030;
}

function plainNumber(token: Span): Span {
  const end = endOfPlainNumber(bytes, startOf(token), endOf(token));
  return end === NO_END ? NO_SPAN : spanOf(startOf(token), end);
}

/** NaN for any other JSON. */
export function safeIntegerIn(json: Span): number {
  const isNegative = bytes[startOf(json)] === MINUS;
  const start = startOf(json) + (isNegative ? 1 : 0);
  const end = endOf(json);
  const isInteger = end > start && end - start <= SAFE_DIGITS + 1 && endOfDigits(bytes, start) >= end;
  const integer = isInteger ? integerIn(bytes, start, end) : Number.NaN;
  return integer > Number.MAX_SAFE_INTEGER ? Number.NaN : isNegative ? 0 - integer : integer;
}

/** NaN unless it is short and sound. Digits alone are left to the cast too, which warns of them. */
function integerInBase64(start: number, end: number): number {
  const paddingBytes = (bytes[end - 1] === PADDING ? 1 : 0) + (bytes[end - 2] === PADDING ? 1 : 0);
  const byteCount = (3 * (end - start)) / 4 - paddingBytes;
  if ((end - start) % 4 !== 0 || byteCount > MAX_DECIMAL_BYTES || endOfDigits(bytes, start) === end) {
    return Number.NaN;
  }
  let bits = 0;
  for (let at = start; at < end - paddingBytes; at++) {
    const digit = BASE64_DIGITS[bytes[at] as number] as number;
    bits = digit < 0 ? Number.NaN : bits * 64 + digit;
  }
  const unsigned = Math.floor(bits / 4 ** paddingBytes);
  return unsigned < 2 ** (8 * byteCount - 1) ? unsigned : unsigned - 2 ** (8 * byteCount);
}
