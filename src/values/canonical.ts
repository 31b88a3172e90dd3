import { Decimal } from "./decimal.js";
import { toJson } from "./json-writer.js";
import { isRow, type Row, type Value } from "./value.js";

/**
 * The one spelling that equal values share: JSON with members sorted by UTF-16 code unit, null members left out, and
 * numbers without exponent or trailing zeros. Hashes of it are stored, so it must never change.
 */
export function toCanonical(value: Value): string {
  if (typeof value === "number") {
    const text = toJson(value);
    return text.includes("e") ? Decimal.from(value).toCanonical() : text;
  }
  if (typeof value !== "object") {
    return toJson(value);
  }
  if (value instanceof Decimal) {
    return value.toCanonical();
  }
  if (Array.isArray(value)) {
    return `[${value.map(toCanonical).join(",")}]`;
  }
  return isRow(value) ? canonicalColumns(value, Object.keys(value).sort()) : toJson(value);
}

/** True where `toJson` is known to give the canonical form. Outside these bounds a number has an exponent. */
export function isCanonicalAsJson(value: Value): boolean {
  if (typeof value === "number") {
    return value === 0 || (Math.abs(value) >= 1e-6 && Math.abs(value) < 1e21);
  }
  return typeof value !== "object";
}

/** The canonical form of some of a row's own columns, whose names the caller has sorted. */
export function canonicalColumns(row: Row, sortedNames: readonly string[]): string {
  const members: string[] = [];
  for (const name of sortedNames) {
    const value = row[name] ?? null;
    if (value !== null) {
      members.push(`${JSON.stringify(name)}:${toCanonical(value)}`);
    }
  }
  return `{${members.join(",")}}`;
}
