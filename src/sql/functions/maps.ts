import { column, isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { checkSize, mismatch, quote, SqlError } from "../error.js";
import { bounded, cast, coerce, combine, constant, gather, type Term, unify } from "../term.js";
import { conversion } from "../values/cast.js";
import { sparkText } from "../values/text.js";
import { ANY, ANY_MAP, arrayOf, BOOLEAN, isNested, type SqlType, STRING, typeName } from "../values/types.js";
import { asArray } from "./arrays.js";
import { constantText, type Family, generic, pairsOf, scalar, variadic } from "./define.js";
import { split } from "./patterns.js";

export type Entry = readonly [key: Value, value: Value];

export interface MapTerm extends Term {
  readonly keyType: SqlType;
  readonly valueType: SqlType;
  /** With the keys in their own type again. */
  readonly entriesOf: (map: Row) => Entry[];
}

export function asMap(input: Term): MapTerm {
  const term = input.type.kind === "any" || input.type.kind === "void" ? cast(input, ANY_MAP) : input;
  if (term.type.kind !== "map") {
    throw mismatch(`Expected a map but found ${typeName(input.type)}.`);
  }
  const keyType = term.type.key ?? STRING;
  const toKey = conversion(STRING, keyType);
  const entriesOf = (map: Row): Entry[] => Object.entries(map).map(([key, value]) => [toKey(key), value]);
  return { ...term, keyType, valueType: term.type.value, entriesOf };
}

export function mapType(key: SqlType, value: SqlType): SqlType {
  if (isNested(key) || key.kind === "interval") {
    throw mismatch(`The keys of a map cannot be of type ${typeName(key)}.`);
  }
  return { kind: "map", key: key.kind === "any" || key.kind === "void" ? STRING : key, value };
}

export function mapOf(entries: readonly Entry[], keyType: SqlType): Row {
  const map: Row = {};
  for (const [key, value] of entries) {
    if (key === null) {
      throw new SqlError("NULL_MAP_KEY", "The key of a map cannot be null.");
    }
    const name = sparkText(key, keyType);
    if (Object.hasOwn(map, name)) {
      throw new SqlError("DUPLICATED_MAP_KEY", `The key ${quote(name)} occurs twice.`);
    }
    setColumn(map, name, value);
  }
  return bounded(map);
}

function checkedPairs(inputs: readonly Term[]): [Term, Term][] {
  if (inputs.length % 2 !== 0) {
    throw new SqlError("WRONG_NUM_ARGS", "Expected names and values in pairs.");
  }
  return pairsOf(inputs);
}

function fromArrays(keys: Term, values: Term): Term {
  const [keyArray, valueArray] = [asArray(keys), asArray(values)];
  return combine(
    [keyArray, valueArray],
    mapType(keyArray.element, valueArray.element),
    (names: Value[], items: Value[]) => {
      if (names.length !== items.length) {
        throw new SqlError("MAP_KEY_VALUE_DIFF_SIZES", "There must be as many keys as values.");
      }
      const entries = names.map((name, index): Entry => [name, items[index] ?? null]);
      return mapOf(entries, keyArray.element);
    },
  );
}

function listOf(inputs: readonly Term[]): Term {
  const { type, terms } = unify(inputs);
  return gather(terms, arrayOf(type), (values) => values);
}

function struct(named: readonly (readonly [string, Term])[]): Term {
  const names = named.map(([name]) => name);
  if (new Set(names).size < names.length) {
    throw mismatch("Two fields of the struct have the same name. Rename one with AS.");
  }
  const type: SqlType = { kind: "struct", fields: named.map(([name, term]) => ({ name, type: term.type })) };
  const terms = named.map(([, term]) => term);
  return gather(terms, type, (values) =>
    bounded(Object.fromEntries(names.map((name, index) => [name, values[index] ?? null]))),
  );
}

function zip(inputs: readonly Term[]): Term {
  const arrays = inputs.map(asArray);
  const named = arrays.map(
    (array, index) => [inputs[index]?.name ?? String(index), constant(null, array.element)] as const,
  );
  return combine(arrays, arrayOf(struct(named).type), (...lists: Value[][]) => {
    const length = Math.max(...lists.map((list) => list.length));
    checkSize(length * lists.length);
    const rowAt = (at: number): Row =>
      Object.fromEntries(named.map(([name], index) => [name, lists[index]?.[at] ?? null]));
    return bounded(Array.from({ length }, (_, at) => rowAt(at)));
  });
}

function entryType(key: SqlType, value: SqlType): SqlType {
  return {
    kind: "struct",
    fields: [
      { name: "key", type: key },
      { name: "value", type: value },
    ],
  };
}

function fromEntries(input: Term): Term {
  const { element } = asArray(input);
  const [key = ANY, value = ANY] = element.kind === "struct" ? element.fields.map((field) => field.type) : [];
  const entries = cast(asArray(input), arrayOf(entryType(key, value)));
  const toEntry = (row: Row): Entry => [column(row, "key"), column(row, "value")];
  return combine([entries], mapType(key, value), (rows: Value[]) =>
    rows.every(isRow) ? mapOf(rows.map(toEntry), key) : null,
  );
}

function listing(elementOf: (map: MapTerm) => SqlType, pick: (entry: Entry) => Value): Family[string] {
  return generic(1, 1, (input) => {
    const map = asMap(input);
    return combine([map], arrayOf(elementOf(map)), (value: Row) => map.entriesOf(value).map(pick));
  });
}

function textToMap(text: string, betweenPairs: string = ",", withinPair: string = ":"): Row {
  const pairs = split(text, betweenPairs).map((pair) => split(pair, withinPair, 2));
  const entries = pairs.map(([key = "", value]): Entry => [key, value ?? null]);
  return mapOf(entries, STRING);
}

export const MAPS: Family = {
  struct: variadic(0, (inputs) => struct(inputs.map((input, index) => [input.name ?? `col${index + 1}`, input]))),
  named_struct: variadic(0, (inputs) =>
    struct(checkedPairs(inputs).map(([name, value]) => [constantText(name, "The name of a field"), value])),
  ),
  map: variadic(0, (inputs) => {
    const pairs = checkedPairs(inputs);
    return fromArrays(listOf(pairs.map(([key]) => key)), listOf(pairs.map(([, value]) => value)));
  }),
  arrays_zip: variadic(1, zip),
  map_from_arrays: generic(2, 2, fromArrays),
  map_from_entries: generic(1, 1, fromEntries),
  str_to_map: scalar(["string", "string", "string"], mapType(STRING, STRING), textToMap, 1),
  map_keys: listing(
    (map) => map.keyType,
    ([key]) => key,
  ),
  map_values: listing(
    (map) => map.valueType,
    ([, value]) => value,
  ),
  map_entries: listing(
    (map) => entryType(map.keyType, map.valueType),
    ([key, value]) => ({ key, value }),
  ),
  map_contains_key: generic(2, 2, (input, key) => {
    const map = asMap(input);
    return combine([map, cast(coerce(key, map.keyType), STRING)], BOOLEAN, (value: Row, name: string) =>
      Object.hasOwn(value, name),
    );
  }),
  map_concat: variadic(1, (inputs) => {
    const { type, terms } = unify(inputs.map(asMap));
    return combine(terms, type, (...maps: Row[]) => mapOf(maps.flatMap(Object.entries), STRING));
  }),
};
