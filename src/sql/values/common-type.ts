import type { DataType } from "../../values/schema.js";
import { widerNumber } from "../../values/widen.js";
import { mismatch } from "../error.js";
import { spanOf } from "./intervals.js";
import { digitsOf } from "./numbers.js";
import {
  ANY,
  arrayOf,
  BIGINT,
  DOUBLE,
  EXACT,
  isFloating,
  isIntegral,
  isNested,
  isNumeric,
  isTemporal,
  MAX_PRECISION,
  type SqlType,
  STRING,
  TIMESTAMP,
  typeName,
  UNTYPED_TEXT,
  VOID,
} from "./types.js";

/** The type that Spark's ANSI rules bring values of all these types to. */
export function commonType(types: readonly SqlType[]): SqlType {
  return types.reduce(widerType, VOID);
}

function widerType(left: SqlType, right: SqlType): SqlType {
  const type = findWider(left, right);
  if (type === undefined) {
    throw mismatch(`${typeName(left)} and ${typeName(right)} do not go together. Cast one of them.`);
  }
  return type;
}

function findWider(left: SqlType, right: SqlType): SqlType | undefined {
  if (left.kind === "void" || right.kind === "void") {
    return left.kind === "void" ? right : left;
  }
  if (left.kind === "any" || right.kind === "any") {
    return ANY;
  }
  if (typeName(left) === typeName(right)) {
    return left;
  }
  if (left.kind === "string" || right.kind === "string") {
    return left.kind === "string" ? promoteText(left, right) : promoteText(right, left);
  }
  if (isNumeric(left) && isNumeric(right)) {
    return commonNumber(left as DataType, right as DataType);
  }
  if (left.kind === "interval" && right.kind === "interval") {
    return spanOf([left.from, left.to, right.from, right.to]);
  }
  return isTemporal(left) && isTemporal(right) ? TIMESTAMP : widerNested(left, right);
}

function promoteText(text: SqlType, other: SqlType): SqlType | undefined {
  if (!isNumeric(other)) {
    // An interval that was computed from untyped values is text by now.
    return isNested(other) || (other.kind === "interval" && text !== UNTYPED_TEXT) ? undefined : other;
  }
  // Nobody declared untyped text to be text, so "19.99" from a CSV file may meet an integer.
  if (text === UNTYPED_TEXT && !isFloating(other)) {
    return EXACT;
  }
  return isIntegral(other) ? BIGINT : DOUBLE;
}

/** Unlike a stored column, Spark gives up digits: to a double, and past 38 of them. */
function commonNumber(left: DataType, right: DataType): SqlType {
  const type = isFloating(left) || isFloating(right) ? DOUBLE : widerNumber(left, right, digitsOf);
  const { precision = 0, scale = 0 } = type.kind === "decimal" ? type : {};
  const excess = precision - MAX_PRECISION;
  return excess > 0 ? { kind: "decimal", precision: MAX_PRECISION, scale: scale - excess } : type;
}

function widerNested(left: SqlType, right: SqlType): SqlType | undefined {
  if (left.kind === "array" && right.kind === "array") {
    return arrayOf(widerType(left.element, right.element));
  }
  if (left.kind === "map" && right.kind === "map") {
    const key = widerType(left.key ?? STRING, right.key ?? STRING);
    return { kind: "map", key, value: widerType(left.value, right.value) };
  }
  if (left.kind === "struct" && right.kind === "struct" && left.fields.length === right.fields.length) {
    const fields = left.fields.map(({ name, type }, index) => ({
      name,
      type: widerType(type, right.fields[index]?.type ?? VOID),
    }));
    return { kind: "struct", fields };
  }
  const struct = [left, right].find((type) => type.kind === "struct");
  const isObject = (type: SqlType): boolean => type.kind === "map" && type.value.kind === "any";
  return isObject(left) || isObject(right) ? struct : undefined;
}
