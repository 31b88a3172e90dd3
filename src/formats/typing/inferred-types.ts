import { CalendarDate } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import type { Field, SimpleKind } from "../../values/schema.js";

// A number with leading zeros, or with more digits than its type holds, is a code and stays text.
const INTEGER = /^(?:0|-?[1-9]\d{0,17})$/;
const FRACTION = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d{1,2})?$/i;
const MAX_DOUBLE_DIGITS = 15;

const KINDS: readonly (readonly [SimpleKind, (cell: string) => boolean])[] = [
  ["bigint", (cell) => INTEGER.test(cell)],
  ["double", (cell) => FRACTION.test(cell) && cell.replace(/e.*|\D/gi, "").length <= MAX_DOUBLE_DIGITS],
  ["boolean", (cell) => /^(?:true|false)$/i.test(cell)],
  ["date", (cell) => /^\d{4}-\d\d-\d\d$/.test(cell) && CalendarDate.parse(cell) !== undefined],
  ["timestamp", (cell) => /^\d{4}-\d\d-\d\d/.test(cell) && Instant.parse(cell) !== undefined],
];

/** The narrowest type that all of a column's cells fit. A column of text, or without cells, is left out. */
export function inferTypes(
  columns: readonly string[],
  rows: readonly (readonly string[])[],
  nullCells: readonly string[] = [],
): Field[] {
  const whole = rows.filter((cells) => cells.length >= columns.length);
  return columns.flatMap((name, index): Field[] => {
    const cells = whole.map((row) => row[index] ?? "").filter((cell) => cell !== "" && !nullCells.includes(cell));
    const kind = KINDS.find(([, fits]) => cells.every(fits))?.[0];
    return kind === undefined || cells.length === 0 ? [] : [{ name, type: { kind } }];
  });
}
