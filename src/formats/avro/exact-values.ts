import { parseJson } from "../../values/json-reader.js";
import { column, isRow, type Row, setColumn } from "../../values/value.js";

/** In Cupel's typed output: a JSON object with the values that their columns' types cannot hold. */
export const EXACT_COLUMN = "_cupel_exact";

/** Takes that column out of the row, and gives its text. */
export function takeExactText(row: Row): string | undefined {
  const text = column(row, EXACT_COLUMN);
  if (Object.hasOwn(row, EXACT_COLUMN)) {
    delete row[EXACT_COLUMN];
  }
  return typeof text === "string" ? text : undefined;
}

/** Puts those values back in their columns, as JSON gives them. True if there were any. */
export function restoreExactValues(row: Row): boolean {
  const text = takeExactText(row);
  const exact = text === undefined ? null : parseJson(text);
  if (!isRow(exact)) {
    return false;
  }
  for (const [name, value] of Object.entries(exact)) {
    setColumn(row, name, value);
  }
  return true;
}
