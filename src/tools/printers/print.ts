import type { Cell } from "../../engine/tables/cells.js";
import { cellJoiner } from "../../engine/tables/cells.js";
import { alignedPrinter } from "./aligned.js";
import { csvPrinter } from "./csv.js";
import type { Printer } from "./printer.js";
import { terminalLines } from "./terminal-text.js";

export type PrintFormat = "table" | "jsonl" | "csv" | "csv-safe";

export interface Rows {
  readonly columns: readonly string[];
  /** Each row has one cell per column. */
  readonly chunks: AsyncIterable<readonly (readonly Cell[])[]> | Iterable<readonly (readonly Cell[])[]>;
}

/** The rows as pieces of text, made as they are asked for. */
export async function* printRows({ columns, chunks }: Rows, format: PrintFormat): AsyncGenerator<string> {
  const printer = printerFor(format, columns);
  for await (const rows of chunks) {
    // The widths of a heading come from the first rows.
    yield rows.length === 0 ? "" : printer(rows);
  }
  yield printer([]);
}

function printerFor(format: PrintFormat, columns: readonly string[]): Printer {
  switch (format) {
    case "table":
      return alignedPrinter(columns);
    case "csv":
    case "csv-safe":
      return csvPrinter(columns, format === "csv-safe");
    case "jsonl": {
      const join = cellJoiner(columns);
      return (rows) => terminalLines(rows.map(join));
    }
  }
}
