import { toCanonical } from "../../values/canonical.js";
import { isRow, type Value } from "../../values/value.js";
import { checkSize, invalidArgument, mismatch, SqlError } from "../error.js";
import { bounded, byValueType, cast, coerce, combine, constant, gather, sizeOf, type Term, unify } from "../term.js";
import { commonType } from "../values/common-type.js";
import { compareValues, equalValues, extremeOf } from "../values/compare.js";
import { ANY_ARRAY, arrayOf, BIGINT, BOOLEAN, INT, type SqlType, STRING, typeName } from "../values/types.js";
import { join } from "./concatenation.js";
import { type Family, generic, type SqlFunction, scalar, variadic } from "./define.js";
import { alsoForBytes } from "./strings.js";

export interface ArrayTerm extends Term {
  readonly element: SqlType;
}

export function asArray(input: Term): ArrayTerm {
  const { type } = input;
  if (type.kind === "array") {
    return { ...input, element: type.element };
  }
  if (type.kind !== "any" && type.kind !== "void") {
    throw mismatch(`Expected an array but found ${typeName(type)}.`);
  }
  return { ...cast(input, ANY_ARRAY), element: { kind: "any" } };
}

/** Gives the array's elements and the item one type. */
function withItem(build: (array: Term, item: Term) => Term): SqlFunction {
  return generic(2, 2, (input, item) => {
    const array = asArray(input);
    const element = commonType([array.element, item.type]);
    return build(cast(array, arrayOf(element)), cast(item, element));
  });
}

function ofTwoArrays(apply: (left: Value[], right: Value[]) => Value, resultType?: SqlType): SqlFunction {
  return generic(2, 2, (...inputs) => {
    const { type, terms } = unify(inputs.map(asArray));
    return combine(terms, resultType ?? type, apply);
  });
}

function rearranging(apply: (items: Value[]) => Value[]): SqlFunction {
  return generic(1, 1, (input) => {
    const array = asArray(input);
    return combine([array], array.type, apply);
  });
}

function adding(add: (items: Value[], item: Value) => Value[]): SqlFunction {
  return withItem((array, item) =>
    gather([array, item], array.type, ([items, value = null]) =>
      Array.isArray(items) ? bounded(add(items, value)) : null,
    ),
  );
}

function extreme(sign: number): SqlFunction {
  return generic(1, 1, (input) => {
    const array = asArray(input);
    return combine([array], array.element, (items: Value[]) => extremeOf(items, sign));
  });
}

function distinct(items: readonly Value[]): Value[] {
  return [...new Map(items.map((item) => [toCanonical(item), item])).values()];
}

function filterBy(items: readonly Value[], others: readonly Value[], keepsShared: boolean): Value[] {
  const keys = new Set(others.map(toCanonical));
  return distinct(items.filter((item) => keys.has(toCanonical(item)) === keepsShared));
}

function contains(items: Value[], wanted: Value): Value {
  return items.some((item) => equalValues(item, wanted)) || (items.includes(null) ? null : false);
}

function overlap(left: Value[], right: Value[]): Value {
  const isUnknown = left.length > 0 && right.length > 0 && (left.includes(null) || right.includes(null));
  return filterBy(left, right, true).some((item) => item !== null) || (isUnknown ? null : false);
}

function slice(items: Value[], position: number, length: number): Value[] {
  if (position === 0 || length < 0) {
    throw invalidArgument("The start counts from 1, or from -1 at the end, and the length cannot be negative.");
  }
  const start = position > 0 ? position - 1 : items.length + position;
  return start < 0 ? [] : items.slice(start, start + length);
}

function arrayJoin(input: Term, ...texts: Term[]): Term {
  const terms = [cast(asArray(input), arrayOf(STRING)), ...texts.map((text) => coerce(text, STRING))];
  return combine(terms, STRING, (items: (string | null)[], separator: string, forNull?: string) => {
    const parts = items.flatMap((item) => item ?? forNull ?? []);
    return join(parts, separator);
  });
}

function size(input: Term): Term {
  const collection = input.type.kind === "map" || input.type.kind === "any" ? input : asArray(input);
  return combine([collection], INT, (value: Value) => {
    if (!Array.isArray(value) && !isRow(value)) {
      throw mismatch("size takes an array or a map. For text, use length.");
    }
    return Array.isArray(value) ? value.length : Object.keys(value).length;
  });
}

function flatten(input: Term): Term {
  const outer = asArray(input);
  const { type } = asArray(constant(null, outer.element));
  return combine([cast(outer, arrayOf(type))], type, (lists: Value[]) => (lists.includes(null) ? null : lists.flat()));
}

function arrayRepeat(item: Term, count: Term): Term {
  return gather([item, coerce(count, INT)], arrayOf(item.type), ([value = null, times]) => {
    checkSize(sizeOf(value) * Number(times));
    return times === null ? null : new Array<Value>(Math.max(Number(times), 0)).fill(value);
  });
}

/** Positions count from 1, or from -1 for the end. A position beyond the array pads it with nulls. */
function insert(items: Value[], position: number, item: Value): Value[] {
  if (position === 0) {
    throw new SqlError("INVALID_INDEX_OF_ZERO", "Positions count from 1, or from -1 at the end.");
  }
  checkSize(Math.abs(position));
  const padding = new Array<Value>(Math.max(Math.abs(position) - 1 - items.length, 0)).fill(null);
  const padded = position > 0 ? items.concat(padding) : padding.concat(items);
  return bounded(padded.toSpliced(position > 0 ? position - 1 : padded.length + position + 1, 0, item));
}

function arrayInsert(input: Term, position: Term, item: Term): Term {
  const build = (array: Term, value: Term): Term =>
    gather([array, coerce(position, INT), value], array.type, ([items, at, added = null]) =>
      Array.isArray(items) && at !== null ? insert(items, Number(at), added) : null,
    );
  return withItem(build).build([input, item]);
}

const REVERSE_TEXT = alsoForBytes(scalar(["string"], STRING, (text) => [...text].reverse().join("")));
const REVERSE_ARRAY = rearranging((items) => items.toReversed());

export const ARRAYS: Family = {
  array: variadic(0, (inputs) => {
    const { type, terms } = unify(inputs);
    return gather(terms, arrayOf(type), bounded);
  }),
  "size,cardinality,array_size": generic(1, 1, size),
  array_contains: withItem((...terms) => combine(terms, BOOLEAN, contains)),
  array_position: withItem((...terms) =>
    combine(terms, BIGINT, (items: Value[], wanted: Value) => items.findIndex((item) => equalValues(item, wanted)) + 1),
  ),
  array_remove: withItem((array, item) =>
    combine([array, item], array.type, (items: Value[], unwanted: Value) =>
      items.filter((one) => !equalValues(one, unwanted)),
    ),
  ),
  array_append: adding((items, item) => [...items, item]),
  array_prepend: adding((items, item) => [item, ...items]),
  array_insert: generic(3, 3, arrayInsert),
  array_distinct: rearranging(distinct),
  array_compact: rearranging((items) => items.filter((item) => item !== null)),
  array_union: ofTwoArrays((left, right) => bounded(distinct([...left, ...right]))),
  array_intersect: ofTwoArrays((left, right) => filterBy(left, right, true)),
  array_except: ofTwoArrays((left, right) => filterBy(left, right, false)),
  arrays_overlap: ofTwoArrays(overlap, BOOLEAN),
  array_max: extreme(1),
  array_min: extreme(-1),
  array_join: generic(2, 3, arrayJoin),
  array_repeat: generic(2, 2, arrayRepeat),
  sort_array: generic(1, 2, (input, ascending = constant(true, BOOLEAN)) =>
    combine([asArray(input), coerce(ascending, BOOLEAN)], asArray(input).type, (items: Value[], isAscending: boolean) =>
      items.toSorted((left, right) => compareValues(left, right) * (isAscending ? 1 : -1)),
    ),
  ),
  slice: generic(3, 3, (input, start, length) =>
    combine([asArray(input), coerce(start, INT), coerce(length, INT)], asArray(input).type, slice),
  ),
  flatten: generic(1, 1, flatten),
  reverse: generic(1, 1, (input) =>
    byValueType([input], (operand) => (operand.type.kind === "array" ? REVERSE_ARRAY : REVERSE_TEXT).build([operand])),
  ),
};
