import type { Value } from "../../values/value.js";
import { checkSize } from "../error.js";
import { bounded, byValueType, coerce, combine, gather, mapTerm, NULL, type Term, unify } from "../term.js";
import { sparkText } from "../values/text.js";
import { arrayOf, BINARY, STRING } from "../values/types.js";
import { type Family, variadic } from "./define.js";

export function join(parts: readonly string[], separator: string): string {
  checkSize(parts.reduce((size, part) => size + part.length + separator.length, -separator.length));
  return parts.join(separator);
}

function concat(inputs: readonly Term[]): Term {
  if (inputs.some(({ type }) => type.kind === "array")) {
    const { type, terms } = unify(inputs);
    const arrays = terms.map((term) => coerce(term, type.kind === "array" ? type : arrayOf(type)));
    return combine(arrays, type, (...lists: Value[][]) => bounded(lists.flat()));
  }
  if (inputs.length > 0 && inputs.every(({ type }) => type.kind === "binary")) {
    return combine(inputs, BINARY, (...parts: Uint8Array[]) => Buffer.concat(bounded(parts)));
  }
  const isUnknown = inputs.length > 0 && inputs.every(({ type }) => type.kind === "any");
  if (isUnknown) {
    return byValueType(inputs.slice(0, 1), (first) => concat([first, ...inputs.slice(1)]));
  }
  const texts = inputs.map((input) => coerce(input, STRING));
  return combine(texts, STRING, (...parts: string[]) => join(parts, ""));
}

function concatWithSeparator([separator = NULL, ...inputs]: readonly Term[]): Term {
  const lists = inputs.map((input): Term => {
    const { type } = input;
    const itemType = type.kind === "array" ? type.element : type;
    const toTexts = (value: Value): Value =>
      [value].flat().flatMap((item) => (item === null ? [] : sparkText(item, itemType)));
    return mapTerm(input, arrayOf(STRING), toTexts);
  });
  return gather([coerce(separator, STRING), ...lists], STRING, ([between, ...texts]) =>
    typeof between === "string" ? join(texts.flatMap((list) => list ?? []) as string[], between) : null,
  );
}

export const CONCATENATION: Family = {
  "||,concat": variadic(0, concat),
  concat_ws: variadic(1, concatWithSeparator),
};
