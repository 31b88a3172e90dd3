import { checkSize, invalidArgument, SqlError } from "../error.js";
import { bounded, coerce, combine, gather, NULL, type Term } from "../term.js";
import { characterCount, sliceCharacters } from "../values/characters.js";
import { BINARY, BOOLEAN, INT, STRING } from "../values/types.js";
import { join } from "./concatenation.js";
import { type Family, generic, type SqlFunction, scalar, variadic } from "./define.js";

const SPACE: ReadonlySet<string> = new Set(" ");

/** Where the part that starts at `position` lies. Positions count from 1, or from the end if negative. */
function rangeOf(total: number, position: number, length: number): [number, number] {
  const start = position > 0 ? position - 1 : position < 0 ? total + position : 0;
  return [Math.max(start, 0), Math.max(start + length, 0)];
}

function substring(text: string, position: number, length: number = Number.POSITIVE_INFINITY): string {
  return sliceCharacters(text, ...rangeOf(position < 0 ? characterCount(text) : 0, position, length));
}

/** Lets a function of text serve bytes too, with one character standing for each byte. */
export function alsoForBytes(onText: SqlFunction, onBytes: SqlFunction = onText): SqlFunction {
  const toText = (input: Term): Term =>
    input.type.kind === "binary"
      ? combine([input], STRING, (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1"))
      : input;
  const build = (inputs: readonly Term[]): Term => {
    if (inputs[0]?.type.kind !== "binary" || inputs.some(({ type }) => type.kind === "string")) {
      return onText.build(inputs);
    }
    const result = onBytes.build(inputs.map(toText));
    return result.type.kind === "string"
      ? combine([result], BINARY, (text: string) => Buffer.from(text, "latin1"))
      : result;
  };
  return { ...onText, build };
}

function trim(text: string, characters: string, fromStart: boolean, fromEnd: boolean): string {
  const units = characters === " " ? text : [...text];
  const unwanted = characters === " " ? SPACE : new Set(characters);
  let start = 0;
  let end = units.length;
  while (fromStart && start < end && unwanted.has(units[start] ?? "")) {
    start++;
  }
  while (fromEnd && start < end && unwanted.has(units[end - 1] ?? "")) {
    end--;
  }
  return typeof units === "string" ? units.slice(start, end) : units.slice(start, end).join("");
}

/** With two arguments, the characters come first. */
function trimming(fromStart: boolean, fromEnd: boolean): SqlFunction {
  const apply = (first: string, second: string | undefined): string =>
    trim(second ?? first, second === undefined ? " " : first, fromStart, fromEnd);
  return scalar(["string", "string"], STRING, apply, 1);
}

function padding(atStart: boolean, defaultPad: string): SqlFunction {
  const apply = (text: string, length: number, pad: string = defaultPad): string => {
    checkSize(length);
    const missing = length - characterCount(text);
    if (missing <= 0 || pad === "") {
      return sliceCharacters(text, 0, Math.max(length, 0));
    }
    const filler = sliceCharacters(pad.repeat(Math.ceil(missing / characterCount(pad))), 0, missing);
    return atStart ? filler + text : text + filler;
  };
  return scalar(["string", "int", "string"], STRING, apply, 2);
}

function repeat(text: string, count: number): string {
  checkSize(text.length * count);
  return text.repeat(Math.max(count, 0));
}

function locate(wanted: string, text: string, position: number = 1): number {
  if (position < 1 || wanted === "") {
    return position < 1 ? 0 : 1;
  }
  const index = text.indexOf(wanted, sliceCharacters(text, 0, position - 1).length);
  return index < 0 ? 0 : characterCount(text.slice(0, index)) + 1;
}

function splitPart(text: string, delimiter: string, position: number): string {
  if (position === 0) {
    throw new SqlError("INVALID_INDEX_OF_ZERO", "Parts count from 1, or from -1 at the end.");
  }
  return (delimiter === "" ? [text] : text.split(delimiter)).at(position > 0 ? position - 1 : position) ?? "";
}

function substringIndex(text: string, delimiter: string, count: number): string {
  const parts = delimiter === "" ? [] : text.split(delimiter);
  return (count < 0 ? parts.slice(count) : parts.slice(0, count)).join(delimiter);
}

function translate(text: string, from: string, to: string): string {
  const targets = [...to];
  const replacements = new Map(
    [...from].map((character, index) => [character, targets[index] ?? ""] as const).reverse(),
  );
  return Array.from(text, (character) => replacements.get(character) ?? character).join("");
}

function overlay(text: string, insert: string, position: number, length: number = -1): string {
  const rest = substring(text, position + (length < 0 ? characterCount(insert) : length));
  return bounded(substring(text, 1, position - 1) + insert + rest);
}

function elt([position = NULL, ...choices]: readonly Term[]): Term {
  const terms = [coerce(position, INT), ...choices.map((choice) => coerce(choice, STRING))];
  return gather(terms, STRING, ([index, ...texts]) => {
    const text = index === null ? null : texts[Number(index) - 1];
    if (text === undefined) {
      throw new SqlError("INVALID_ARRAY_INDEX", `There is no choice ${index} among ${texts.length}.`);
    }
    return text;
  });
}

function mask(input: Term, ...masks: Term[]): Term {
  const texts = [input, ...masks].map((term) => coerce(term, STRING));
  return gather(texts, STRING, ([text, upper = "X", lower = "x", digit = "n", other = null]) => {
    if ([upper, lower, digit, other].some((mark) => typeof mark === "string" && characterCount(mark) !== 1)) {
      throw invalidArgument("Each mask must be one character, or null to keep those characters.");
    }
    const replace = (character: string, isUpper?: string, isLower?: string, isDigit?: string): string => {
      if (isUpper || isLower) {
        return String((isUpper ? upper : lower) ?? character);
      }
      return String((isDigit ? digit : other) ?? character);
    };
    return typeof text === "string" ? text.replace(/(\p{Lu})|(\p{Ll})|(\p{Nd})|./gsu, replace) : null;
  });
}

function initcap(text: string): string {
  return text.toLowerCase().replace(/(?<=^| )./gu, (first) => {
    const [capital = "", ...rest] = first.toUpperCase();
    return capital + rest.join("").toLowerCase();
  });
}

export const STRINGS: Family = {
  "upper,ucase": scalar(["string"], STRING, (text) => text.toUpperCase()),
  "lower,lcase": scalar(["string"], STRING, (text) => text.toLowerCase()),
  initcap: scalar(["string"], STRING, initcap),
  "length,len,char_length,character_length": alsoForBytes(scalar(["string"], INT, characterCount)),
  "substring,substr": alsoForBytes(scalar(["string", "int", "int"], STRING, substring, 2)),
  left: alsoForBytes(scalar(["string", "int"], STRING, (text, length) => substring(text, 1, length))),
  right: scalar(["string", "int"], STRING, (text, length) => (length > 0 ? substring(text, -length) : "")),
  trim: trimming(true, true),
  ltrim: trimming(true, false),
  rtrim: trimming(false, true),
  btrim: scalar(["string", "string"], STRING, (text, characters = " ") => trim(text, characters, true, true), 1),
  lpad: alsoForBytes(padding(true, " "), padding(true, "\0")),
  rpad: alsoForBytes(padding(false, " "), padding(false, "\0")),
  repeat: scalar(["string", "int"], STRING, repeat),
  space: scalar(["int"], STRING, (count) => repeat(" ", count)),
  replace: scalar(
    ["string", "string", "string"],
    STRING,
    (text, search, replacement = "") => (search === "" ? text : join(text.split(search), replacement)),
    2,
  ),
  translate: scalar(["string", "string", "string"], STRING, translate),
  overlay: alsoForBytes(scalar(["string", "string", "int", "int"], STRING, overlay, 3)),
  instr: scalar(["string", "string"], INT, (text, wanted) => locate(wanted, text)),
  "locate,position": scalar(["string", "string", "int"], INT, locate, 2),
  find_in_set: scalar(["string", "string"], INT, (wanted, list) => list.split(",").indexOf(wanted) + 1),
  startswith: scalar(["string", "string"], BOOLEAN, (text, start) => text.startsWith(start)),
  endswith: scalar(["string", "string"], BOOLEAN, (text, end) => text.endsWith(end)),
  contains: scalar(["string", "string"], BOOLEAN, (text, part) => text.includes(part)),
  split_part: scalar(["string", "string", "int"], STRING, splitPart),
  substring_index: scalar(["string", "string", "int"], STRING, substringIndex),
  ascii: scalar(["string"], INT, (text) => text.codePointAt(0) ?? 0),
  "char,chr": scalar(["bigint"], STRING, (code) => (code < 0 ? "" : String.fromCharCode(Number(BigInt(code) % 256n)))),
  elt: variadic(2, elt),
  mask: generic(1, 5, mask),
};
