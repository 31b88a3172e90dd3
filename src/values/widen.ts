import type { DataType, Field } from "./schema.js";
import { DOUBLE, EXACT, isFloating, isNested } from "./types.js";

export interface Digits {
  readonly precision: number;
  readonly scale: number;
}

/** What a store allows where two types differ and are not containers of one kind. Undefined if nothing. */
export type Promotion = (old: DataType, next: DataType) => DataType | undefined;

const INTEGER_DIGITS: Readonly<Record<string, number>> = { tinyint: 3, smallint: 5, int: 10, bigint: 19 };

/** Undefined for a type whose digits have no bound. */
export function digitsOfType(type: DataType): Digits | undefined {
  const { precision, scale } = type.kind === "decimal" ? type : { precision: INTEGER_DIGITS[type.kind], scale: 0 };
  return precision === undefined || scale === undefined ? undefined : { precision, scale };
}

/** The narrowest type for the values of two numeric types. A decimal may come out wider than a store allows. */
export function widerNumber(left: DataType, right: DataType, digitsOf: typeof digitsOfType = digitsOfType): DataType {
  const hasDecimal = left.kind === "decimal" || right.kind === "decimal";
  if (!hasDecimal && (isFloating(left) || isFloating(right))) {
    return DOUBLE;
  }
  const [first, second] = [digitsOf(left), digitsOf(right)];
  if (first === undefined || second === undefined) {
    return EXACT;
  }
  if (!hasDecimal) {
    return first.precision >= second.precision ? left : right;
  }
  const scale = Math.max(first.scale, second.scale);
  const whole = Math.max(first.precision - first.scale, second.precision - second.scale);
  return { kind: "decimal", precision: whole + scale, scale };
}

/**
 * The type of a column that was `old` and must now hold `next` too. Containers widen part by part, and a struct gains
 * fields. It is `old` itself where that will do, and undefined where `promote` refuses a part.
 */
export function widen(old: DataType, next: DataType, promote: Promotion): DataType | undefined {
  if (isSameType(old, next)) {
    return old;
  }
  const wider = widenParts(old, next, promote);
  return wider !== undefined && isSameType(old, wider) ? old : wider;
}

function widenParts(old: DataType, next: DataType, promote: Promotion): DataType | undefined {
  if (old.kind === "array" && next.kind === "array") {
    const element = widen(old.element, next.element, promote);
    return element && { kind: "array", element };
  }
  if (old.kind === "map" && next.kind === "map") {
    const value = widen(old.value, next.value, promote);
    return value && { kind: "map", value };
  }
  if (old.kind !== "struct" || next.kind !== "struct") {
    return promote(old, next);
  }
  const fields = new Map<string, Field>(old.fields.map((field) => [field.name, field]));
  for (const field of next.fields) {
    const type = widen((fields.get(field.name) ?? field).type, field.type, promote);
    if (type === undefined) {
      return undefined;
    }
    fields.set(field.name, { name: field.name, type });
  }
  return { kind: "struct", fields: [...fields.values()] };
}

function isSameType(left: DataType, right: DataType): boolean {
  const hasParameters = left.kind === "decimal" || isNested(left);
  return (
    left === right || (left.kind === right.kind && (!hasParameters || JSON.stringify(left) === JSON.stringify(right)))
  );
}
