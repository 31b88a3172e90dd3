import { Decimal } from "../../values/decimal.js";
import type { Value } from "../../values/value.js";
import {
  byValueType,
  cast,
  coerce,
  combine,
  constant,
  type Evaluator,
  gather,
  mapTerm,
  NULL,
  reusing,
  type Term,
  unify,
} from "../term.js";
import { commonType } from "../values/common-type.js";
import { compareValues, equalValues, extremeOf } from "../values/compare.js";
import { BOOLEAN, isFloating, isIntegral, isNumeric } from "../values/types.js";
import { type Family, generic, type SqlFunction, variadic } from "./define.js";

type Test = (left: Value, right: Value) => boolean;

/** Exact numbers compare as they are, whatever their types. Everything else needs a common type. */
function comparable(left: Term, right: Term): Term[] {
  const type = commonType([left.type, right.type]);
  if (isNumeric(left.type) && isNumeric(right.type) && !isFloating(type)) {
    return [cheapest(left, right), cheapest(right, left)];
  }
  return [cast(left, type), cast(right, type)];
}

/** Untyped fractions are held as doubles, which order like the decimals that they name, and compare much faster. */
function cheapest(term: Term, other: Term): Term {
  const isTypedDecimal = other.type.kind === "decimal" && other.type.scale !== undefined;
  if (!(term.constant instanceof Decimal) || isTypedDecimal) {
    return term;
  }
  const double = term.constant.toNumber();
  const isExact = Math.abs(double) < 2 ** 53 && Decimal.from(double).compare(term.constant) === 0;
  return isExact ? constant(double, term.type) : term;
}

function compare(left: Term, right: Term, test: Test): Term {
  return byValueType([left, right], (first, second) => combine(comparable(first, second), BOOLEAN, test), BOOLEAN);
}

function comparison(test: Test): SqlFunction {
  return generic(2, 2, (left, right) => compare(left, right, test));
}

export function equals(left: Term, right: Term): Term {
  return compare(left, right, equalValues);
}

export function equalsOrBothNull(left: Term, right: Term): Term {
  const test = ([first = null, second = null]: Value[]): boolean => equalValues(first, second);
  return byValueType([left, right], (first, second) => gather(comparable(first, second), BOOLEAN, test), BOOLEAN);
}

/** AND is decided by false, and OR by true. */
export function junction(inputs: readonly Term[], deciding: boolean): Term {
  const runs = inputs.map((input) => coerce(input, BOOLEAN).run);
  const run: Evaluator = (row, context) => {
    let result: Value = !deciding;
    for (const runOne of runs) {
      const value = runOne(row, context);
      if (value === deciding) {
        return deciding;
      }
      result = value === null ? null : result;
    }
    return result;
  };
  return { type: BOOLEAN, run };
}

function isIn(subject: Term, candidates: readonly Term[]): Term {
  const isText = candidates.every(({ type }) => type.kind === "string") && subject.type.kind === "string";
  const isInteger = candidates.every(({ type }) => isIntegral(type)) && isIntegral(subject.type);
  if ((isText || isInteger) && candidates.every((candidate) => (candidate.constant ?? null) !== null)) {
    const values = new Set(candidates.map((candidate) => candidate.constant));
    return mapTerm(subject, BOOLEAN, (value) => values.has(value));
  }
  return reusing(subject, (value) => {
    const tests = candidates.map((candidate) => equals(value, candidate));
    return junction(tests, true);
  });
}

const atLeast: Test = (left, right) => compareValues(left, right) >= 0;
const atMost: Test = (left, right) => compareValues(left, right) <= 0;

function valueTest(test: (value: Value) => boolean, prepare: (input: Term) => Term = (input) => input): SqlFunction {
  return generic(1, 1, (input) => {
    const { run } = prepare(input);
    return { type: BOOLEAN, run: (row, context) => test(run(row, context)) };
  });
}

function extreme(sign: number): SqlFunction {
  return variadic(2, (inputs) => {
    const { type, terms } = unify(inputs);
    return gather(terms, type, (values) => extremeOf(values, sign));
  });
}

const asBoolean = (input: Term): Term => coerce(input, BOOLEAN);

export const COMPARISONS: Family = {
  "=,==": comparison(equalValues),
  "<>,!=": comparison((left, right) => !equalValues(left, right)),
  "<": comparison((left, right) => compareValues(left, right) < 0),
  ">": comparison((left, right) => compareValues(left, right) > 0),
  "<=": comparison(atMost),
  ">=": comparison(atLeast),
  "<=>,equal_null": generic(2, 2, equalsOrBothNull),
  and: variadic(2, (inputs) => junction(inputs, false)),
  or: variadic(2, (inputs) => junction(inputs, true)),
  not: generic(1, 1, (input) => mapTerm(asBoolean(input), BOOLEAN, (value) => !value)),
  between: generic(3, 3, (subject, low, high) =>
    reusing(subject, (value) => junction([compare(value, low, atLeast), compare(value, high, atMost)], false)),
  ),
  in: variadic(2, ([subject = NULL, ...rest]) => byValueType([subject], (value) => isIn(value, rest), BOOLEAN)),
  "is true": valueTest((value) => value === true, asBoolean),
  "is false": valueTest((value) => value === false, asBoolean),
  isnull: valueTest((value) => value === null),
  isnotnull: valueTest((value) => value !== null),
  greatest: extreme(1),
  least: extreme(-1),
};
