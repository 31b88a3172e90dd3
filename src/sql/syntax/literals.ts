import { Decimal, magnitude } from "../../values/decimal.js";
import { integerValue, type Value } from "../../values/value.js";
import { locate, quote, SqlError } from "../error.js";
import { fromText } from "../values/from-text.js";
import { type Interval, isUnitWord, parseUnitList, parseUnitRange } from "../values/intervals.js";
import {
  BIGINT,
  BINARY,
  BOOLEAN,
  DATE,
  DOUBLE,
  fitsInteger,
  INT,
  MAX_PRECISION,
  type SqlType,
  STRING,
  TIMESTAMP,
  VOID,
} from "../values/types.js";
import type { Tokens } from "./tokens.js";
import type { Node } from "./tree.js";

type Literal = readonly [Value, SqlType];

const WORDS = new Map<string, Literal>([
  ["null", [null, VOID]],
  ["true", [true, BOOLEAN]],
  ["false", [false, BOOLEAN]],
]);
const PREFIXES = new Map<string, SqlType>([
  ["date", DATE],
  ["timestamp", TIMESTAMP],
  ["timestamp_ntz", TIMESTAMP],
  ["timestamp_ltz", TIMESTAMP],
  ["x", BINARY],
]);
const SUFFIXES: Readonly<Record<string, SqlType>> = {
  y: { kind: "tinyint" },
  s: { kind: "smallint" },
  l: BIGINT,
  f: { kind: "float" },
  d: DOUBLE,
};

/** Undefined if no literal comes next. */
export function readLiteral(tokens: Tokens): Node | undefined {
  const { offset } = tokens.peek();
  try {
    const literal = readValue(tokens);
    return literal && { kind: "literal", value: literal[0], type: literal[1], offset };
  } catch (error) {
    throw locate(error, tokens.text, offset);
  }
}

function readValue(tokens: Tokens): Literal | undefined {
  const { kind, key } = tokens.peek();
  if (kind === "number" || (key === "-" && tokens.peek(1).kind === "number")) {
    return numberLiteral((tokens.accept("-") ? "-" : "") + tokens.next().text.toLowerCase());
  }
  if (kind === "string") {
    let text = "";
    while (tokens.peek().kind === "string") {
      text += tokens.next().text;
    }
    return [text, STRING];
  }
  const prefixed = tokens.peek(1).kind === "string" ? PREFIXES.get(key) : undefined;
  if (prefixed !== undefined) {
    tokens.next();
    return typedLiteral(tokens.next().text, prefixed);
  }
  if (key === "interval" && (tokens.peek(1).kind === "string" || startsAmount(tokens, 1))) {
    tokens.next();
    const { amount, type } = readInterval(tokens);
    return [amount, type];
  }
  return WORDS.has(key) ? WORDS.get(tokens.next().key) : undefined;
}

function numberLiteral(source: string): Literal {
  const digits = source.replace(/[a-z]+$/, "");
  const suffix = source.slice(digits.length);
  const outOfRange = (): SqlError => new SqlError("INVALID_NUMERIC_LITERAL_RANGE", "The number does not fit its type.");
  const named = SUFFIXES[suffix] ?? (suffix === "" && digits.includes("e") ? DOUBLE : undefined);
  if (named !== undefined) {
    const value = fromText(digits, named);
    if (value === undefined || !Number.isFinite(Number(value))) {
      throw outOfRange();
    }
    return [value, named];
  }
  const decimal = Decimal.parse(digits);
  if (decimal === undefined) {
    throw outOfRange();
  }
  const { unscaled, scale } = decimal;
  if (suffix === "" && !digits.includes(".") && fitsInteger(unscaled, BIGINT)) {
    return [integerValue(unscaled), fitsInteger(unscaled, INT) ? INT : BIGINT];
  }
  const precision = Math.max(String(magnitude(unscaled)).length, scale);
  if (precision > MAX_PRECISION) {
    throw new SqlError("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", `A number has over ${MAX_PRECISION} digits.`);
  }
  return [decimal, { kind: "decimal", precision, scale }];
}

export function parseHex(text: string): Uint8Array | undefined {
  return /^[\da-f]*$/i.test(text) ? Buffer.from(text.length % 2 === 0 ? text : `0${text}`, "hex") : undefined;
}

function typedLiteral(text: string, type: SqlType): Literal {
  const value = type.kind === "binary" ? parseHex(text) : fromText(text, type);
  if (value === undefined) {
    throw new SqlError("INVALID_TYPED_LITERAL", `${quote(text)} is no ${type.kind}.`);
  }
  return [value, type];
}

/** Whether a number and a unit come at this distance. */
function startsAmount(tokens: Tokens, ahead: number): boolean {
  const { key } = tokens.peek(ahead);
  const position = key === "-" || key === "+" ? ahead + 1 : ahead;
  const { kind } = tokens.peek(position);
  return (kind === "number" || kind === "string") && isUnitWord(tokens.peek(position + 1).key);
}

function readInterval(tokens: Tokens): Interval {
  if (!startsAmount(tokens, 0)) {
    return parseUnitList(tokens.next().text);
  }
  const parts: string[] = [];
  while (startsAmount(tokens, 0)) {
    const isNegated = tokens.peek().kind === "symbol" && tokens.next().key === "-";
    const amount = `${isNegated ? "-" : ""}${tokens.next().text}`.replace(/^--/, "");
    const unit = tokens.next().key;
    if (parts.length === 0 && tokens.accept("to")) {
      return parseUnitRange(amount, unit, tokens.name());
    }
    parts.push(`${amount} ${unit}`);
  }
  return parseUnitList(parts.join(" "));
}
