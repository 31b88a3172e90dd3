import { isNoValue, isTypeName, isUnit } from "./unit-names.js";

/** A number, a date or a time, however it is spelt. */
const FIGURE = /^[-+−(\p{Sc} ]*[.,]?\d[\d.,:'/ \u00a0TZeE+-]*[)%\p{Sc}]?$/u;
const ROW_LABEL = /^#? ?units?:?$/i;
const ROWS_COMPARED = 50;
const LEAST_SHARE_OF_FIGURES = 0.8;
/** Without a known unit, fewer rows say too little about what is usual in a column. */
const LEAST_ROWS_FOR_LABELS = 3;

type Cells = readonly string[];

/** `units` is sure enough to keep the row out of the table. `labels` is only worth a warning. */
export type Subheader = "units" | "labels";

/** What the first row under a header is, if the rows below it show that it is not data. */
export function subheaderIn(first: Cells, below: readonly Cells[]): Subheader | undefined {
  if (first.length < 2 || hasFigure(first)) {
    return undefined;
  }
  const rows = below.slice(0, ROWS_COMPARED);
  const filled = [...first.entries()].filter(([, cell]) => !isNoValue(cell) && !ROW_LABEL.test(cell));
  const overFigures = filled.filter(([index]) => holdsFigures(rows, index)).map(([, cell]) => cell);
  const overText = filled.filter(([index]) => !holdsFigures(rows, index)).map(([, cell]) => cell);
  const units = overFigures.filter(isUnit);
  const hasNoData = overText.every((cell) => isTypeName(cell) || (cell.length > 1 && isUnit(cell)));
  // One letter may as well be a size or a grade.
  if ((units.length > 0 && hasNoData) || units.filter((unit) => unit.length > 1).length > 1) {
    return "units";
  }
  const words = new Set(overFigures.filter((cell) => cell.length > 1 && !/\d/.test(cell)));
  return rows.length >= LEAST_ROWS_FOR_LABELS && words.size >= (hasNoData ? 1 : 2) ? "labels" : undefined;
}

export function hasFigure(cells: Cells): boolean {
  return cells.some((cell) => FIGURE.test(cell));
}

function holdsFigures(rows: readonly Cells[], index: number): boolean {
  const cells = rows.map((row) => row[index] ?? "").filter((cell) => !isNoValue(cell));
  const figures = cells.filter((cell) => FIGURE.test(cell));
  return figures.length > 0 && figures.length >= cells.length * LEAST_SHARE_OF_FIGURES;
}
