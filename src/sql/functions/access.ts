import { column, isRow, type Row, type Value } from "../../values/value.js";
import { mismatch, quote, SqlError } from "../error.js";
import { byValueType, cast, coerce, combine, mapTerm, NULL, type Term } from "../term.js";
import { matchField, member } from "../values/member.js";
import { ANY, arrayOf, INT, type SqlField, STRING, typeName } from "../values/types.js";
import { asArray } from "./arrays.js";
import { constantText, type Family, generic, type SqlFunction } from "./define.js";

type Lookup = (items: Value[], index: number) => Value;

function fieldOf(fields: readonly SqlField[], key: Term): SqlField {
  const name = constantText(key, "The name of a field");
  const field = matchField(fields, name);
  if (field === undefined) {
    const names = fields.map((one) => one.name).join(", ");
    throw new SqlError("FIELD_NOT_FOUND", `The struct has no field ${quote(name)}, only ${quote(names)}.`);
  }
  return field;
}

function outOfRange(errorClass: string, items: Value[], index: number, remedy: string): SqlError {
  return new SqlError(
    errorClass,
    `There is no index ${index} among ${items.length} elements. Use ${remedy} to get null.`,
  );
}

function fromZero(items: Value[], index: number): Value {
  if (index < 0 || index >= items.length) {
    throw outOfRange("INVALID_ARRAY_INDEX", items, index, "get");
  }
  return items[index] ?? null;
}

function fromOneOrNull(items: Value[], index: number): Value {
  if (index === 0) {
    throw new SqlError("INVALID_INDEX_OF_ZERO", "element_at counts from 1, or from -1 at the end.");
  }
  return items.at(index > 0 ? index - 1 : index) ?? null;
}

function fromOne(items: Value[], index: number): Value {
  if (Math.abs(index) > items.length) {
    throw outOfRange("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", items, index, "try_element_at");
  }
  return fromOneOrNull(items, index);
}

function element(base: Term, key: Term, lookup: Lookup): Term {
  const { type } = base;
  switch (type.kind) {
    case "void":
      return NULL;
    case "struct": {
      const field = fieldOf(type.fields, key);
      return mapTerm(base, field.type, (row) => column(row as Row, field.name));
    }
    case "map":
      // An untyped object may be meant as a struct, whose fields match in any letter case.
      return combine(
        [base, cast(coerce(key, type.key ?? STRING), STRING)],
        type.value,
        type.value.kind === "any" ? member : column,
      );
    case "array":
      return typeof key.constant === "string"
        ? fieldOfEach(base, key)
        : combine([base, coerce(key, INT)], type.element, lookup);
    default:
      throw new SqlError(
        "INVALID_EXTRACT_BASE_FIELD_TYPE",
        `A value of type ${typeName(type)} has no fields or elements.`,
      );
  }
}

/** `items.price` lists that field of every element. */
function fieldOfEach(base: Term, key: Term): Term {
  const type = asArray(base).element;
  if (type.kind !== "struct" && type.kind !== "any") {
    throw mismatch(`The elements are of type ${typeName(type)}, and have no fields.`);
  }
  const field = type.kind === "struct" ? fieldOf(type.fields, key) : { name: constantText(key, "A field"), type: ANY };
  return combine([base], arrayOf(field.type), (items: Value[]) =>
    items.map((item) => (isRow(item) ? member(item, field.name) : null)),
  );
}

function access(lookup: Lookup): SqlFunction {
  return generic(2, 2, (input, key) => byValueType([input], (base) => element(base, key, lookup)));
}

export const ACCESS: Family = {
  "[]": access(fromZero),
  get: access((items, index) => items[index] ?? null),
  element_at: access(fromOne),
  try_element_at: access(fromOneOrNull),
};
