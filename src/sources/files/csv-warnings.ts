import { preview } from "../../values/preview.js";
import type { CsvShape } from "./csv-layout.js";
import { hasFigure } from "./csv-subheader.js";
import { DISPUTED, HABIT_NAMES } from "./habits.js";
import type { Piece } from "./pieces.js";
import type { Reading } from "./reading.js";

const MAX_RESPELLINGS_SHOWN = 5;

export const UNITS_REMEDY = "Set `units_rows` to 1 to skip it, or to 0 to load it.";

type Hints = Pick<Reading, "path" | "settings" | "inherited">;

export function codePageWarning({ line }: Piece, path: string): string {
  return (
    `Line ${line} of ${path} is not UTF-8, so Windows-1252 is guessed. Central European, Turkish or Baltic letters ` +
    "would come out wrong. Set `encoding` to windows-1252, or to the right one, such as windows-1250, and replay the flow."
  );
}

/** What was guessed about a file, or is doubtful in it, each with the setting that settles it. */
export function shapeWarnings(shape: CsvShape, reading: Hints): string[] {
  const { path, settings } = reading;
  const { headerLine, respelt, subheader, unitRows } = shape;
  const warnings = habitWarnings(shape, reading);
  if (shape.titleRowCount > 0 && settings.header_row === undefined) {
    warnings.push(
      `The header of ${path} is taken from line ${headerLine}, and the rows above it are skipped. If that is wrong, set \`header_row\`.`,
    );
  }
  if (respelt.size > 0) {
    const pairs = [...respelt].map(([name, earlier]) => `${preview(name)} as ${preview(earlier)}`);
    const shown =
      pairs.slice(0, MAX_RESPELLINGS_SHOWN).join(", ") + (pairs.length > MAX_RESPELLINGS_SHOWN ? ", and so on" : "");
    warnings.push(
      `The header of ${path} is spelt unlike earlier files, and is read as they have it: ${shown}. Name a column in \`schema\` to settle its spelling.`,
    );
  }
  if (subheader !== undefined) {
    const finding =
      subheader.kind === "units"
        ? "looks like units, and goes to quarantine"
        : "has words where the rows below have figures. It may be part of the header, but is read as data";
    warnings.push(`Line ${subheader.line} of ${path} ${finding}. ${UNITS_REMEDY}`);
  }
  const skippedData = unitRows.find((row) => hasFigure(row.cells));
  if (skippedData !== undefined) {
    warnings.push(
      `Line ${skippedData.line} of ${path} has figures, and \`units_rows\` skips it. If it is data, deliver the file again with its units.`,
    );
  }
  return warnings;
}

function habitWarnings({ shown, hasAmbiguousNumber }: CsvShape, { path, settings, inherited }: Hints): string[] {
  const warnings: string[] = [];
  for (const name of HABIT_NAMES.filter((each) => settings[each] === undefined)) {
    const [before, now] = [inherited[name], shown[name]];
    const remedy = `Set \`${name}\`, or read the two kinds of file as two sources.`;
    if (now !== undefined && before !== undefined && before !== now && before !== DISPUTED) {
      warnings.push(
        `${path} shows the ${name} "${now}", and earlier files showed "${before}". It is read as it shows, and neither holds for later files. ${remedy}`,
      );
    } else if (name === "decimal_mark" && now === undefined && before === DISPUTED && hasAmbiguousNumber) {
      warnings.push(
        `${path} does not show its decimal mark, and earlier files have shown both. A number such as 1.234 is read with a decimal point. ${remedy}`,
      );
    }
  }
  return warnings;
}
