import { BadInputError } from "../../errors.js";
import { preview } from "../../values/preview.js";
import type { Reading } from "./reading.js";

/** A spreadsheet writes numbers of twelve digits or more in this way. */
const SCIENTIFIC = /^-?\d(?:[.,](\d+))?E\+(1[1-9]|[2-9]\d)$/i;

/** A check of a row's cells. A key such as 1.23457E+15 has lost its last digits, and stands for many keys. */
export function roundedKeyCheck(
  columns: readonly string[],
  { keyColumns, declared }: Pick<Reading, "keyColumns" | "declared">,
): (cells: readonly string[]) => BadInputError | undefined {
  const inexact = declared.filter(({ type }) => type.kind === "double" || type.kind === "float");
  const names = keyColumns.filter((name) => columns.includes(name) && !inexact.some((field) => field.name === name));
  const indexes = names.map((name) => columns.indexOf(name));
  return (cells) => {
    const index = indexes.find((each) => isRounded(cells[each] ?? ""));
    if (index === undefined) {
      return undefined;
    }
    return new BadInputError(
      "rounded_key",
      `The key ${preview(cells[index] ?? "")} in ${preview(columns[index] ?? "")} has lost its last digits, as happens when a spreadsheet ` +
        "saves a long number. Export the file again, and do not save it from a spreadsheet unless that column is text there.",
    );
  };
}

function isRounded(cell: string): boolean {
  const match = cell.includes("+") ? SCIENTIFIC.exec(cell) : null;
  return match !== null && (match[1]?.length ?? 0) < Number(match[2]);
}
