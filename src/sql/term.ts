import { MAX_NESTING_DEPTH } from "../limits.js";
import { isRow, type Row, type Value } from "../values/value.js";
import { checkSize, mismatch, orNull, SqlError } from "./error.js";
import { type Conversion, conversion, UNCHANGED } from "./values/cast.js";
import { commonType } from "./values/common-type.js";
import { leaving } from "./values/conform.js";
import { ANY, isNested, isNumeric, isTemporal, type SqlType, typeName, typeOfValue, VOID } from "./values/types.js";

export interface EvaluationContext {
  /** The record's received time in ISO 8601. It stands in for the clock, so that a replay repeats the result. */
  readonly receivedAt: string;
}

export type Evaluator = (row: Row, context: EvaluationContext) => Value;

/** A compiled part of an expression. */
export interface Term {
  readonly type: SqlType;
  readonly run: Evaluator;
  /** Its value, if that is the same for every row. */
  readonly constant?: Value;
  /** The name that it gives a field of `struct(...)`. */
  readonly name?: string;
  /** If it is a lambda: compiles its body for parameters of these types. */
  readonly lambda?: (types: readonly SqlType[]) => Lambda;
}

export interface Lambda {
  readonly type: SqlType;
  readonly call: (values: readonly Value[], row: Row, context: EvaluationContext) => Value;
}

const NO_CONTEXT: EvaluationContext = { receivedAt: "" };

export function constant(value: Value, type: SqlType): Term {
  return { type, run: () => value, constant: value };
}

export const NULL: Term = constant(null, VOID);

/** Computes a term now if its inputs are constant. A failure waits for a row that reaches it. */
export function folded(term: Term, inputs: readonly Term[]): Term {
  if (inputs.length === 0 || inputs.some((input) => input.constant === undefined)) {
    return term;
  }
  try {
    return constant(term.run({}, NO_CONTEXT), term.type);
  } catch {
    return term;
  }
}

/** Null in, null out. */
export function mapTerm(input: Term, type: SqlType, convert: Conversion): Term {
  const { run } = input;
  const mapped: Evaluator = (row, context) => {
    const value = run(row, context);
    return value === null ? null : convert(value);
  };
  return folded({ type, run: mapped }, [input]);
}

/** Null if any input is. */
export function combine(inputs: readonly Term[], type: SqlType, apply: (...values: never[]) => Value): Term {
  const compute = apply as (...values: Value[]) => Value;
  const [first, second] = inputs;
  if (first !== undefined && inputs.length === 1) {
    return mapTerm(first, type, compute);
  }
  if (first !== undefined && second !== undefined && inputs.length === 2) {
    const [runFirst, runSecond] = [first.run, second.run];
    const run: Evaluator = (row, context) => {
      const left = runFirst(row, context);
      const right = left === null ? null : runSecond(row, context);
      return right === null ? null : compute(left, right);
    };
    return { type, run };
  }
  const run: Evaluator = (row, context) => {
    const values: Value[] = [];
    for (const input of inputs) {
      const value = input.run(row, context);
      if (value === null) {
        return null;
      }
      values.push(value);
    }
    return compute(...values);
  };
  return { type, run };
}

/** Sees nulls too. */
export function gather(inputs: readonly Term[], type: SqlType, apply: (values: Value[]) => Value): Term {
  return { type, run: (row, context) => apply(inputs.map((input) => input.run(row, context))) };
}

export function cast(input: Term, type: SqlType): Term {
  const convert = conversion(input.type, type);
  return convert === UNCHANGED ? { ...input, type } : mapTerm(input, type, convert);
}

/** The cast that Spark applies to a function's argument without being asked. */
export function coerce(input: Term, type: SqlType): Term {
  const from = input.type;
  const isAllowed =
    from.kind === type.kind ||
    from.kind === "any" ||
    from.kind === "void" ||
    from.kind === "string" ||
    type.kind === "any" ||
    (type.kind === "string" && !isNested(from)) ||
    (isNumeric(from) && isNumeric(type)) ||
    (isTemporal(from) && isTemporal(type));
  if (!isAllowed) {
    throw mismatch(`Expected ${typeName(type)} but found ${typeName(from)}. Add a cast.`);
  }
  return cast(input, type);
}

/** Brings terms to their common type. Untyped text among typed terms is read as their type. */
export function unify(inputs: readonly Term[]): { readonly type: SqlType; readonly terms: Term[] } {
  const known = commonType(inputs.map((input) => input.type).filter((type) => type.kind !== "any"));
  const isTyped = inputs.every((input) => input.type.kind !== "any");
  if (isTyped || known.kind === "timestamp" || known.kind === "boolean" || known.kind === "interval") {
    return { type: known, terms: inputs.map((input) => cast(input, known)) };
  }
  const terms = inputs.map((input) => (input.type.kind === "any" ? readTextAs(input, known) : untyped(input)));
  return { type: ANY, terms };
}

function untyped(input: Term): Term {
  const convert = leaving(input.type);
  return convert === UNCHANGED ? { ...input, type: ANY } : mapTerm(input, ANY, convert);
}

function readTextAs(input: Term, known: SqlType): Term {
  if (!isNumeric(known) && known.kind !== "date") {
    return input;
  }
  const convert = conversion(ANY, commonType([typeOfValue(""), known]));
  return mapTerm(input, ANY, (value) => (typeof value === "string" ? convert(value) : value));
}

/** Lets `build` use an input several times while it is computed once. */
export function reusing(input: Term, build: (input: Term) => Term): Term {
  if (input.constant !== undefined) {
    return build(input);
  }
  let value: Value = null;
  const body = build({ type: input.type, run: () => value });
  const run: Evaluator = (row, context) => {
    value = input.run(row, context);
    return body.run(row, context);
  };
  return { type: body.type, run };
}

/**
 * Lets code for known types serve untyped inputs: `build` runs once for each combination of types that turns up.
 * `type` is the result's type if that is the same for all of them.
 */
export function byValueType(inputs: readonly Term[], build: (...inputs: Term[]) => Term, type: SqlType = ANY): Term {
  const position = inputs.findIndex((input) => input.type.kind === "any");
  const input = inputs[position];
  if (input === undefined) {
    return build(...inputs);
  }
  const variants = new Map<SqlType, Evaluator>();
  let value: Value = null;
  const variantFor = (valueType: SqlType): Evaluator => {
    const variant = byValueType(inputs.with(position, { type: valueType, run: () => value }), build, type);
    return type.kind === "any" ? untyped(variant).run : variant.run;
  };
  const run: Evaluator = (row, context) => {
    value = input.run(row, context);
    const valueType = typeOfValue(value);
    let variant = variants.get(valueType);
    if (variant === undefined) {
      variant = variantFor(valueType);
      variants.set(valueType, variant);
    }
    return variant(row, context);
  };
  return { type, run };
}

/** For the try_ functions: null where `build` fails, while a failure of an input stays a failure. */
export function nullOnFailure(inputs: readonly Term[], build: (...inputs: Term[]) => Term): Term {
  const values: Value[] = [];
  const body = build(
    ...inputs.map((input, index) =>
      input.constant === undefined ? { type: input.type, run: () => values[index] ?? null } : input,
    ),
  );
  const run: Evaluator = (row, context) => {
    inputs.forEach((input, index) => {
      values[index] = input.run(row, context);
    });
    return orNull(() => body.run(row, context));
  };
  return { type: body.type, run };
}

/** Refuses a result that outgrew the limit, counting all that it holds. */
export function bounded<Result extends Value>(result: Result): Result {
  sizeOf(result);
  return result;
}

export function sizeOf(value: Value, depth: number = 0): number {
  if (depth >= MAX_NESTING_DEPTH) {
    throw new SqlError("LIMIT_EXCEEDED", `The result would nest more than ${MAX_NESTING_DEPTH} deep.`);
  }
  let size = 1;
  if (typeof value === "string" || value instanceof Uint8Array) {
    size = Math.max(size, value.length);
  } else if (Array.isArray(value) || isRow(value)) {
    for (const item of Object.values(value)) {
      size += sizeOf(item, depth + 1);
      checkSize(size);
    }
  }
  checkSize(size);
  return size;
}
