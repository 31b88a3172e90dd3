import { type Cell, cellText, NULL_CELL } from "../../engine/tables/cells.js";
import type { Printer } from "./printer.js";

const NEEDS_QUOTES = /^$|[",;\t\r\n]|^\s|\s$/;
const STARTS_FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;

/** Null is an empty field and empty text is `""`. For spreadsheets, an apostrophe keeps text from running as a formula. */
export function csvPrinter(columns: readonly string[], forSpreadsheets: boolean): Printer {
  const field = (cell: Cell): string => {
    if (cell === NULL_CELL) {
      return "";
    }
    const text = cellText(cell);
    const safe = forSpreadsheets && cell.startsWith('"') && STARTS_FORMULA.test(text) ? `'${text}` : text;
    return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const line = (cells: readonly Cell[]): string => `${cells.map(field).join(",")}\n`;
  // Without a byte order mark, Excel does not read UTF-8.
  let heading = (forSpreadsheets ? "\uFEFF" : "") + line(columns.map((name) => JSON.stringify(name)));
  return (chunk) => {
    const text = heading + chunk.map(line).join("");
    heading = "";
    return text;
  };
}
