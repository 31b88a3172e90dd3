import { suggestion } from "../../flow/topology/problems.js";
import { toCanonical } from "../../values/canonical.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { column, isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { alignedPrinter } from "../printers/aligned.js";

const MAX_ROWS_SHOWN = 20;
const PUBLISHED_TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6,9}Z$/;

/**
 * Undefined if the rows are the expected ones, in any order. Else a table of the differences. Only the columns, and
 * the members within them, that some expected row names are compared.
 */
export function diffRows(expected: readonly Row[], actual: readonly Row[]): string | undefined {
  const named = namesIn(expected);
  const present = namesIn(actual);
  const unknown = named.find((name) => !present.includes(name));
  if (unknown !== undefined && actual.length > 0) {
    return `The table has no column "${unknown}". ${suggestion(unknown, present)}`;
  }
  const timeColumns = named.filter((name) => actual.some((row) => isTime(column(row, name))));
  const wanted = expected.map((row) => withTimes(row, timeColumns));
  const found = actual.map((row) => withTimes(narrow(row, expected) as Row, timeColumns));
  const missing = unmatched(wanted, found).map((index) => wanted[index] ?? {});
  const extra = unmatched(found, wanted).map((index) => (named.length === 0 ? actual : found)[index] ?? {});
  if (missing.length === 0 && extra.length === 0) {
    return undefined;
  }
  const heading = `${expected.length - missing.length} of ${expected.length} expected rows match.`;
  const table = differenceTable(named.length === 0 ? present : named, missing, extra);
  return `${heading} "-" is missing (${missing.length}), "+" is not expected (${extra.length}).\n${table}`;
}

function namesIn(rows: readonly Row[]): string[] {
  return [...new Set(rows.flatMap((row) => Object.keys(row)))];
}

function isTime(value: Value): boolean {
  return value instanceof Instant || (typeof value === "string" && PUBLISHED_TIMESTAMP.test(value));
}

/** Lets a test write `2024-01-05` for midnight. */
function withTimes(row: Row, timeColumns: readonly string[]): Row {
  const copy = { ...row };
  for (const name of timeColumns) {
    const value = column(row, name);
    setColumn(copy, name, typeof value === "string" ? (Instant.parse(value) ?? value) : value);
  }
  return copy;
}

/** The parts of a value that any of the examples has. An example without parts asks for the whole value. */
function narrow(value: Value, examples: readonly Value[], isTop: boolean = true): Value {
  if (Array.isArray(value)) {
    const items = examples.filter((example) => Array.isArray(example)).flat();
    return value.map((item) => narrow(item, items, false));
  }
  const rows = examples.filter(isRow);
  const names = namesIn(rows);
  if (!isRow(value) || (names.length === 0 && !isTop)) {
    return value;
  }
  const narrowed: Row = {};
  for (const name of names) {
    const members = rows.map((row) => column(row, name));
    setColumn(narrowed, name, narrow(column(value, name), members, false));
  }
  return narrowed;
}

/** The indexes of the rows that have no partner among the others. */
function unmatched(rows: readonly Row[], others: readonly Row[]): number[] {
  const counts = new Map<string, number>();
  for (const text of others.map(toCanonical)) {
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return rows.map(toCanonical).flatMap((text, index) => {
    const count = counts.get(text) ?? 0;
    counts.set(text, count - 1);
    return count > 0 ? [] : [index];
  });
}

/** Each missing row is followed by the unexpected row most like it, which shows the columns that differ. */
function differenceTable(columns: readonly string[], missing: readonly Row[], extra: readonly Row[]): string {
  const differing = (left: Row, right: Row): string[] =>
    columns.filter((name) => toCanonical(column(left, name)) !== toCanonical(column(right, name)));
  // Text keeps its quotes, so that "1" can be told from 1.
  const line = (sign: string, row: Row, note: string = ""): string[] =>
    [sign, ...columns.map((name) => toJson(column(row, name))), note].map((text) => JSON.stringify(text));
  const remaining = [...extra];
  const lines: string[][] = [];
  for (const row of missing.slice(0, MAX_ROWS_SHOWN)) {
    lines.push(line("-", row));
    const counts = remaining.map((other) => differing(row, other).length);
    const fewest = counts.reduce((least, count) => Math.min(least, count), columns.length);
    const [partner] = fewest < columns.length ? remaining.splice(counts.indexOf(fewest), 1) : [];
    if (partner !== undefined) {
      lines.push(line("+", partner, `<- ${differing(row, partner).join(", ")}`));
    }
  }
  lines.push(...remaining.slice(0, MAX_ROWS_SHOWN).map((row) => line("+", row)));
  const hidden = missing.length + extra.length - lines.length;
  return alignedPrinter(["", ...columns, ""])(lines) + (hidden > 0 ? `and ${hidden} more\n` : "");
}
