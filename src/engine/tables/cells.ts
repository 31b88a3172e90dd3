import { endOfString } from "../../values/json-reader.js";

/** A value as JSON text. Rows are passed on in this form, so that every digit stays as it was published. */
export type Cell = string;

export const NULL_CELL: Cell = "null";

/** JSON text has no bare control characters, so one can stand between cells. */
export const SEPARATOR = "\x01";

/** The members of a valid JSON object, in their order, without parsing their values. */
export function splitCells(json: string): Map<string, Cell> {
  const cells = new Map<string, Cell>();
  let nameStart = json.indexOf('"');
  while (nameStart !== -1) {
    const nameEnd = endOfString(json, nameStart);
    const valueStart = json.indexOf(":", nameEnd) + 1;
    const valueEnd = endOfValue(json, valueStart);
    cells.set(unquote(json.slice(nameStart, nameEnd)), json.slice(valueStart, valueEnd).trim());
    nameStart = json.indexOf('"', valueEnd);
  }
  return cells;
}

/** Gives the JSON object of a row with these columns. */
export function cellJoiner(columns: readonly string[]): (cells: readonly Cell[]) => string {
  const leads = columns.map((name, index) => `${index === 0 ? "" : ","}${JSON.stringify(name)}:`);
  return (cells) => `${leads.reduce((text, lead, index) => text + lead + (cells[index] ?? NULL_CELL), "{")}}`;
}

/** Text without its quotes, and anything else as its JSON. */
export function cellText(cell: Cell): string {
  return cell.startsWith('"') ? unquote(cell) : cell;
}

function unquote(quoted: string): string {
  return quoted.includes("\\") ? JSON.parse(quoted) : quoted.slice(1, -1);
}

function endOfValue(json: string, start: number): number {
  let depth = 0;
  for (let index = start; index < json.length; index++) {
    const sign = json[index];
    if (sign === '"') {
      index = endOfString(json, index) - 1;
    } else if (sign === "{" || sign === "[") {
      depth++;
    } else if ((sign === "," && depth === 0) || ((sign === "}" || sign === "]") && depth-- === 0)) {
      return index;
    }
  }
  return json.length;
}
