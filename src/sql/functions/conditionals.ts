import { quote, SqlError } from "../error.js";
import { cast, coerce, constant, type Evaluator, gather, mapTerm, NULL, reusing, type Term, unify } from "../term.js";
import { BOOLEAN, DOUBLE, INT, STRING, VOID } from "../values/types.js";
import { equals, equalsOrBothNull } from "./comparisons.js";
import { type Family, generic, pairsOf, variadic } from "./define.js";

const ZERO = constant(0, INT);

/** Conditions and results in turn, and perhaps a last result for all other rows. */
function choose(inputs: readonly Term[], toCondition: (input: Term) => Term = (input) => input): Term {
  const pairs = pairsOf(inputs);
  const fallback = inputs[2 * pairs.length] ?? NULL;
  const conditions = pairs.map(([condition]) => coerce(toCondition(condition), BOOLEAN).run);
  const { type, terms } = unify([...pairs.map(([, result]) => result), fallback]);
  const run: Evaluator = (row, context) => {
    const index = conditions.findIndex((condition) => condition(row, context) === true);
    return (terms.at(index) ?? NULL).run(row, context);
  };
  return { type, run };
}

function chooseByValue([subject = NULL, ...rest]: readonly Term[], test: (left: Term, right: Term) => Term): Term {
  return reusing(subject, (value) => choose(rest, (candidate) => test(value, candidate)));
}

/** `decode(value, search, result, ..., default)`, in which null matches null. */
export function decodeByValue(inputs: readonly Term[]): Term {
  return chooseByValue(inputs, equalsOrBothNull);
}

function coalesce(inputs: readonly Term[]): Term {
  const { type, terms } = unify(inputs);
  const run: Evaluator = (row, context) => {
    for (const term of terms) {
      const value = term.run(row, context);
      if (value !== null) {
        return value;
      }
    }
    return null;
  };
  return { type, run };
}

function nullIf(input: Term, other: Term): Term {
  return reusing(input, (value) => choose([equals(value, other), NULL, value]));
}

function isNotANumber(input: Term): Term {
  return gather([coerce(input, DOUBLE)], BOOLEAN, ([value]) => Number.isNaN(value));
}

function raise(message: Term): Term {
  return gather([coerce(message, STRING)], VOID, ([text]) => {
    throw new SqlError("USER_RAISED_EXCEPTION", quote(String(text)));
  });
}

export const CONDITIONALS: Family = {
  "case when": variadic(2, (inputs) => choose(inputs)),
  "case of": variadic(3, (inputs) => chooseByValue(inputs, equals)),
  "if,iff": generic(3, 3, (...inputs) => choose(inputs)),
  coalesce: variadic(1, coalesce),
  "nvl,ifnull": generic(2, 2, (...inputs) => coalesce(inputs)),
  nvl2: generic(3, 3, (input, present, absent) => choose([mapTerm(input, BOOLEAN, () => true), present, absent])),
  nullif: generic(2, 2, nullIf),
  nullifzero: generic(1, 1, (input) => nullIf(input, ZERO)),
  zeroifnull: generic(1, 1, (input) => coalesce([input, ZERO])),
  isnan: generic(1, 1, isNotANumber),
  nanvl: generic(2, 2, (input, other) =>
    reusing(coerce(input, DOUBLE), (value) => choose([isNotANumber(value), cast(other, DOUBLE), value])),
  ),
  raise_error: generic(1, 1, raise),
  assert_true: generic(1, 2, (condition, message = constant("The condition is not true.", STRING)) =>
    choose([condition, NULL, raise(message)]),
  ),
};
