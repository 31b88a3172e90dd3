import type { Row, Value } from "../../values/value.js";

/** The name that `wanted` refers to: itself if it is there, else the first that differs only in letter case. */
export function matchName(names: readonly string[], wanted: string): string | undefined {
  if (names.includes(wanted)) {
    return wanted;
  }
  const folded = wanted.toLowerCase();
  return names.find((name) => name.length === wanted.length && name.toLowerCase() === folded);
}

export function matchField<Named extends { readonly name: string }>(
  fields: readonly Named[],
  wanted: string,
): Named | undefined {
  const names = fields.map((field) => field.name);
  const name = matchName(names, wanted);
  return fields.find((field) => field.name === name);
}

/** A column by a name in any letter case. An absent one is null. */
export function member(row: Row, wanted: string): Value {
  const name = Object.hasOwn(row, wanted) ? wanted : matchName(Object.keys(row), wanted);
  return name === undefined ? null : (row[name] ?? null);
}
