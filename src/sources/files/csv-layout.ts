import { isUtf8 } from "node:buffer";
import { BadInputError, CupelError, outcomeOf } from "../../errors.js";
import { type CsvLayout, csvCells, csvText } from "../../formats/input/csv.js";
import { dateOrderShown } from "../../formats/typing/date-text.js";
import { inferTypes } from "../../formats/typing/inferred-types.js";
import { decimalMarkShown } from "../../formats/typing/number-text.js";
import type { Field } from "../../values/schema.js";
import { isNumeric } from "../../values/types.js";
import { columnsOf, earlierSpellings, foldedName } from "./csv-header.js";
import { CsvSplitter } from "./csv-splitter.js";
import { type Subheader, subheaderIn } from "./csv-subheader.js";
import { type Habits, spellingOf } from "./habits.js";
import type { Reading } from "./reading.js";
import type { Text } from "./text.js";

const DELIMITERS = [",", ";", "\t", "|"] as const;
/** How many rows may stand above a header that is to be found. */
const MAX_TITLE_ROWS = 50;
const MAX_SAMPLE_ROWS = 2000;
const EXCEL_DELIMITER_LINE = /^"?sep=([\t -~])"?[\r\n]/i;
const FIGURE = /^-?\d[\d.,]*$/;
const POINT_OR_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;

export const CODE_FENCE: RegExp = /^```\w*$/;

/** A file's layout, and where its rows begin. */
export interface CsvShape {
  readonly layout: CsvLayout;
  /** 0 if there is no header. */
  readonly headerLine: number;
  readonly headerCells: readonly string[];
  readonly titleRowCount: number;
  /** The columns that are spelt as in earlier files, by their names in this one. */
  readonly respelt: ReadonlyMap<string, string>;
  /** The rows under the header that are not data: those that `units_rows` skips, or one that looks like units. */
  readonly unitRows: readonly SampleRow[];
  /** What the first row looks like, where `units_rows` does not say. */
  readonly subheader: { readonly kind: Subheader; readonly line: number } | undefined;
  readonly shown: Habits;
  readonly hasAmbiguousNumber: boolean;
}

export interface SampleRow {
  readonly line: number;
  readonly cells: readonly string[];
}

/** The start of a file as one delimiter cuts it. */
interface Candidate {
  readonly delimiter: string;
  readonly rows: readonly SampleRow[];
  readonly header: SampleRow;
  /** Compared left to right. */
  readonly merits: readonly number[];
}

type Hints = Pick<Reading, "path" | "settings" | "declared" | "knownColumns" | "earlierColumns" | "inherited">;

/** Works out from a file's start how it was saved. Undefined if that has no row. Throws `CupelError`. */
export function findCsvShape(text: Text, hints: Hints): CsvShape | undefined {
  const { settings, declared, knownColumns, inherited } = hints;
  const encoding = text.isEncodingKnown ? undefined : encodingShown(text.head);
  const mayBeWindows1252 = !text.isEncodingKnown && (encoding ?? inherited.encoding) !== "utf-8";
  const stated = settings.delimiter ?? EXCEL_DELIMITER_LINE.exec(text.head.toString("latin1", 0, 10))?.[1];
  const [best, second] = rankedCandidates(text.head, stated === undefined ? DELIMITERS : [stated], (delimiter) =>
    candidateFor(delimiter, sampleRows(text, delimiter, mayBeWindows1252, hints), hints),
  );
  if (best === undefined) {
    return undefined;
  }
  if (second !== undefined && compareMerits(best, second) === 0 && best.header.cells.length > 1) {
    const both = [best, second].map(({ delimiter }) => JSON.stringify(delimiter)).join(" or by ");
    throw new CupelError(`The cells of ${hints.path} may be separated by ${both}. Set \`delimiter\`.`);
  }
  const { delimiter, rows, header } = best;
  const hasHeader = settings.header_row !== 0;
  const headerLine = hasHeader ? header.line : 0;
  const named = hasHeader ? columnsOf(header.cells, knownColumns) : declared.map((field) => field.name);
  const respelt = earlierSpellings(named, knownColumns, hints.earlierColumns);
  const columns = named.map((name) => respelt.get(name) ?? name);
  const below = rows.filter((row) => row.line > headerLine);
  const { unitRows, subheader } = underHeader(header, below, hasHeader ? settings.units_rows : 0);
  const dataRows = below.slice(unitRows.length);
  const cells = dataRows.map((row) => row.cells).slice(0, dataRows.length - (settings.footer_rows ?? 0));
  const inferred = settings.infer_types ? inferTypes(columns, cells, settings.null_values) : undefined;
  const { dates, numbers } = typedCells(dataRows, columns, declared);
  const shown: Habits = {
    decimal_mark: onlySign(numbers, decimalMarkShown),
    date_order: onlySign(dates, dateOrderShown),
    encoding,
  };
  return {
    layout: { delimiter, columns, mayBeWindows1252, spelling: spellingOf(inherited, shown), inferred },
    shown,
    hasAmbiguousNumber: numbers.some((cell) => POINT_OR_THOUSANDS.test(cell)),
    headerLine,
    headerCells: hasHeader ? header.cells : [],
    titleRowCount: rows.filter((row) => row.line < headerLine).length,
    respelt,
    unitRows,
    subheader,
  };
}

/**
 * The best first. The delimiters that do not occur all give the same rows of one cell, so the first stands for them.
 * Such a row names at most one known column, and so cannot beat a wider header that names any.
 */
function rankedCandidates(
  head: Buffer,
  delimiters: readonly string[],
  candidateOf: (delimiter: string) => Candidate | undefined,
): Candidate[] {
  const occurring = delimiters.filter((delimiter) => head.includes(delimiter));
  const candidates = occurring.flatMap((delimiter) => candidateOf(delimiter) ?? []);
  const isBeaten = candidates.some(({ merits: [knownCount = 0], header }) => knownCount > 0 && header.cells.length > 1);
  const absent = delimiters.find((delimiter) => !occurring.includes(delimiter));
  const uncut = absent === undefined || isBeaten ? undefined : candidateOf(absent);
  const rank = ({ delimiter }: Candidate): number => delimiters.indexOf(delimiter);
  return candidates.concat(uncut ?? []).sort((left, right) => compareMerits(right, left) || rank(left) - rank(right));
}

function underHeader(
  header: SampleRow,
  below: readonly SampleRow[],
  statedCount: number | undefined,
): Pick<CsvShape, "unitRows" | "subheader"> {
  if (statedCount !== undefined) {
    // Counted in lines, so that a blank row of units does not cost the first row of data.
    const headerEnd = header.line + (header.cells.join().match(/\r\n?|\n/g)?.length ?? 0);
    const unitRows = statedCount === 0 ? [] : below.filter((row) => row.line <= headerEnd + statedCount);
    return { unitRows, subheader: undefined };
  }
  const [first, ...others] = below;
  // Files that were joined repeat both rows.
  const repeated = new Set([header.cells.join(), first?.cells.join()]);
  const data = others.map((row) => row.cells).filter((cells) => !repeated.has(cells.join()));
  const kind = first && subheaderIn(first.cells, data);
  if (first === undefined || kind === undefined) {
    return { unitRows: [], subheader: undefined };
  }
  return { unitRows: kind === "units" ? [first] : [], subheader: { kind, line: first.line } };
}

/** Bytes at the very end show nothing, since they may be half a character. */
function encodingShown(head: Buffer): Habits["encoding"] {
  const [, firstNonAscii, next] = /([\x80-\xff]+)(.?)/s.exec(head.toString("latin1")) ?? [];
  if (firstNonAscii !== undefined && isUtf8(Buffer.from(firstNonAscii, "latin1"))) {
    return "utf-8";
  }
  return next ? "windows-1252" : undefined;
}

function sampleRows(text: Text, delimiter: string, mayBeWindows1252: boolean, { path }: Hints): SampleRow[] {
  const splitter = new CsvSplitter(delimiter);
  const pieces = [...splitter.push(text.head), ...(text.isWhole ? splitter.end() : [])];
  const rows: SampleRow[] = [];
  for (const { line, bytes, error } of pieces.slice(0, MAX_SAMPLE_ROWS)) {
    const rowText = outcomeOf(() => csvText(bytes, mayBeWindows1252));
    if (rowText instanceof BadInputError) {
      if (mayBeWindows1252 || rows.length === 0) {
        throw new CupelError(
          `Line ${line} of ${path} is neither UTF-8 nor Western text. Set \`encoding\`, such as windows-1251 or shift_jis.`,
        );
      }
      continue;
    }
    const cells = error ?? outcomeOf(() => csvCells(rowText, delimiter, true));
    if (cells instanceof BadInputError) {
      // A row that this delimiter cannot cut counts against it.
      rows.push({ line, cells: [] });
    } else if (filledCount(cells) > 0 && !CODE_FENCE.test(rowText) && !EXCEL_DELIMITER_LINE.test(`${rowText}\n`)) {
      rows.push({ line, cells });
    }
  }
  return rows;
}

function candidateFor(delimiter: string, rows: readonly SampleRow[], hints: Hints): Candidate | undefined {
  const known = new Set(hints.knownColumns.map(foldedName));
  const knownIn = (row: SampleRow): number => new Set(row.cells.map(foldedName).filter((name) => known.has(name))).size;
  const headerLine = hints.settings.header_row;
  const header = headerLine === undefined ? likelyHeader(rows, knownIn) : rows.find((row) => row.line >= headerLine);
  if (header === undefined || header.cells.length === 0) {
    return undefined;
  }
  const below = rows.filter((row) => row.line >= header.line);
  const width = header.cells.length;
  const evenShare = below.filter((row) => row.cells.length === width).length / below.length;
  return { delimiter, rows, header, merits: [knownIn(header), width > 1 ? 1 : 0, -header.line, evenShare, width] };
}

/** The first row that names the most known columns. Failing that, the first that is about as full as the table. */
function likelyHeader(rows: readonly SampleRow[], knownIn: (row: SampleRow) => number): SampleRow | undefined {
  const top = rows.slice(0, MAX_TITLE_ROWS);
  const widths = top
    .map((row) => row.cells.findLastIndex((cell) => cell !== "") + 1)
    .sort((left, right) => left - right);
  const usualWidth = widths[Math.floor(widths.length / 2)] ?? 0;
  const isFull = (row: SampleRow): boolean => filledCount(row.cells) > usualWidth / 2;
  const mostKnown = Math.max(0, ...top.map(knownIn));
  const naming = mostKnown === 0 ? [] : top.filter((row) => knownIn(row) === mostKnown);
  const firstFull = top.find(isFull);
  // A header that is merely too short must not hand its place to a row of data.
  const holdsFigures = firstFull?.cells.some((cell) => FIGURE.test(cell)) === true;
  return naming.find(isFull) ?? naming[0] ?? (holdsFigures ? top[0] : firstFull);
}

function filledCount(cells: readonly string[]): number {
  return cells.filter((cell) => cell !== "").length;
}

function compareMerits(left: Candidate, right: Candidate): number {
  const orders = left.merits.map((merit, index) => merit - (right.merits[index] ?? 0));
  return orders.find((order) => order !== 0) ?? 0;
}

function typedCells(
  rows: readonly SampleRow[],
  columns: readonly string[],
  declared: readonly Field[],
): { dates: string[]; numbers: string[] } {
  const cellsOf = (fields: readonly Field[]): string[] => {
    const indexes = fields.map(({ name }) => columns.indexOf(name));
    return rows.flatMap((row) => indexes.map((index) => row.cells[index] ?? ""));
  };
  return {
    dates: cellsOf(declared.filter(({ type }) => type.kind === "date" || type.kind === "timestamp")),
    numbers: cellsOf(declared.filter(({ type }) => isNumeric(type))),
  };
}

/** A spelling holds for the file if some typed cell shows it and none shows the other. */
function onlySign<Sign>(cells: readonly string[], signOf: (cell: string) => Sign | undefined): Sign | undefined {
  const signs = new Set(cells.map(signOf).filter((sign) => sign !== undefined));
  return signs.size === 1 ? [...signs][0] : undefined;
}
