import type { Row, Value } from "../../values/value.js";
import { checkSize, mismatch } from "../error.js";
import { type Evaluator, type Lambda, sizeOf, type Term } from "../term.js";
import { conversion, keepingNull } from "../values/cast.js";
import { commonType } from "../values/common-type.js";
import { compareValues } from "../values/compare.js";
import { ANY, arrayOf, BOOLEAN, INT, type SqlType, typeName } from "../values/types.js";
import { asArray } from "./arrays.js";
import { type Family, generic, type SqlFunction } from "./define.js";
import { asMap, type Entry, type MapTerm, mapOf, mapType } from "./maps.js";

/** Runs a lambda for the current row. */
type Call = (...values: Value[]) => Value;

function lambdaOf(input: Term, parameterTypes: readonly SqlType[], resultType?: SqlType): Lambda {
  if (input.lambda === undefined) {
    throw mismatch("Expected a lambda, such as x -> x + 1.");
  }
  const lambda = input.lambda(parameterTypes);
  if (resultType === undefined) {
    return lambda;
  }
  if (resultType.kind === "boolean" && !["boolean", "any", "void"].includes(lambda.type.kind)) {
    throw mismatch(`The lambda must give a boolean, not ${typeName(lambda.type)}.`);
  }
  const convert = keepingNull(conversion(lambda.type, resultType));
  return { type: resultType, call: (values, row, context) => convert(lambda.call(values, row, context)) };
}

/** Null if a collection is. What the lambda returns counts towards the limit on a result's size. */
function over(
  collections: readonly Term[],
  lambda: Lambda,
  type: SqlType,
  apply: (call: Call, ...values: never[]) => Value,
): Term {
  const run: Evaluator = (row, context) => {
    const values = collections.map((collection) => collection.run(row, context));
    let size = 0;
    const call: Call = (...given) => {
      const result = lambda.call(given, row, context);
      size += sizeOf(result);
      checkSize(size);
      return result;
    };
    return values.includes(null) ? null : apply(call, ...(values as never[]));
  };
  return { type, run };
}

function higherOrder(fewestInputs: number, mostInputs: number, build: (...inputs: Term[]) => Term): SqlFunction {
  return { ...generic(fewestInputs, mostInputs, build), takesLambda: true };
}

/** `exists` is decided by true, and `forall` by false. */
function quantifier(deciding: boolean): SqlFunction {
  return higherOrder(2, 2, (input, test) => {
    const array = asArray(input);
    return over([array], lambdaOf(test, [array.element], BOOLEAN), BOOLEAN, (call, items: Value[]) => {
      let result: Value = !deciding;
      for (const item of items) {
        const value = call(item);
        if (value === deciding) {
          return deciding;
        }
        result = value === null ? null : result;
      }
      return result;
    });
  });
}

function transform(input: Term, change: Term): Term {
  const array = asArray(input);
  const lambda = lambdaOf(change, [array.element, INT]);
  return over([array], lambda, arrayOf(lambda.type), (call, items: Value[]) =>
    items.map((item, index) => call(item, index)),
  );
}

function filter(input: Term, test: Term): Term {
  const array = asArray(input);
  return over([array], lambdaOf(test, [array.element, INT], BOOLEAN), array.type, (call, items: Value[]) =>
    items.filter((item, index) => call(item, index)),
  );
}

function aggregate(input: Term, start: Term, merge: Term, finish?: Term): Term {
  const array = asArray(input);
  // With untyped elements the sum may outgrow the start's type, as when fractions are added to 0.
  const type = commonType([start.type, array.element.kind === "any" ? ANY : start.type]);
  const step = lambdaOf(merge, [type, array.element]);
  if (commonType([type, step.type]).kind !== type.kind && step.type.kind !== "any") {
    throw mismatch(`The lambda gives ${typeName(step.type)}, so the start must be of that type too.`);
  }
  const convert = keepingNull(conversion(step.type, type));
  const last = finish && lambdaOf(finish, [type]);
  const run: Evaluator = (row, context) => {
    const items = array.run(row, context) as Value[] | null;
    let total = start.run(row, context);
    for (const item of items ?? []) {
      total = convert(step.call([total, item], row, context));
    }
    if (items === null) {
      return null;
    }
    return last === undefined ? total : last.call([total], row, context);
  };
  return { type: last?.type ?? type, run };
}

function zipWith(left: Term, right: Term, merge: Term): Term {
  const arrays = [asArray(left), asArray(right)];
  const lambda = lambdaOf(
    merge,
    arrays.map((array) => array.element),
  );
  return over(arrays, lambda, arrayOf(lambda.type), (call, first: Value[], second: Value[]) =>
    Array.from({ length: Math.max(first.length, second.length) }, (_, index) =>
      call(first[index] ?? null, second[index] ?? null),
    ),
  );
}

const NULLS_LAST: Lambda = {
  type: INT,
  call: ([left = null, right = null]) => compareValues(left, right) * (left === null || right === null ? -1 : 1),
};

function arraySort(input: Term, comparator?: Term): Term {
  const array = asArray(input);
  const lambda = comparator === undefined ? NULLS_LAST : lambdaOf(comparator, [array.element, array.element], INT);
  return over([array], lambda, array.type, (call, items: Value[]) =>
    items.toSorted((left, right) => Number(call(left, right))),
  );
}

function overEntries(
  typesOf: (map: MapTerm, resultType: SqlType) => readonly [key: SqlType, value: SqlType],
  change: (entry: Entry, result: Value) => Entry[],
  resultType?: SqlType,
): SqlFunction {
  return higherOrder(2, 2, (input, body) => {
    const map = asMap(input);
    const lambda = lambdaOf(body, [map.keyType, map.valueType], resultType);
    const [keyType, valueType] = typesOf(map, lambda.type);
    return over([map], lambda, mapType(keyType, valueType), (call, value: Row) => {
      const entries = map.entriesOf(value).flatMap((entry) => change(entry, call(...entry)));
      return mapOf(entries, keyType);
    });
  });
}

export const LAMBDAS: Family = {
  transform: higherOrder(2, 2, transform),
  filter: higherOrder(2, 2, filter),
  exists: quantifier(true),
  forall: quantifier(false),
  "aggregate,reduce": higherOrder(3, 4, aggregate),
  zip_with: higherOrder(3, 3, zipWith),
  array_sort: higherOrder(1, 2, arraySort),
  map_filter: overEntries(
    (map) => [map.keyType, map.valueType],
    (entry, isKept) => (isKept ? [entry] : []),
    BOOLEAN,
  ),
  transform_keys: overEntries(
    (map, type) => [type, map.valueType],
    ([, value], key) => [[key, value]],
  ),
  transform_values: overEntries(
    (map, type) => [map.keyType, type],
    ([key], value) => [[key, value]],
  ),
};
