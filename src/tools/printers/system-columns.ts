import { tablesOf } from "../../engine/tables/resolve.js";
import { typeLabel } from "../../flow/columns/difference.js";
import { tableColumns } from "../../flow/columns/layout.js";
import type { Flow } from "../../flow/topology/plan.js";
import { type PrintFormat, printRows } from "./print.js";

const HEADINGS = ["table", "name", "role", "type", "nullable", "origin", "description"];

export function printSystemColumns(flows: readonly Flow[], format: PrintFormat): AsyncGenerator<string> {
  const tables = flows.flatMap(tablesOf).filter(({ kind }) => kind !== "quarantine");
  const rows = tables.flatMap((table) =>
    tableColumns(table.flow.columns, table.kind, table.silver?.strategy).map((column) => {
      const { name, role, nullable, origin, description } = column;
      const type = format === "table" ? typeLabel(column).replace(/<.*>/, "<...>") : typeLabel(column);
      return [table.name, name, role, type, nullable, origin, description].map((cell) => JSON.stringify(cell));
    }),
  );
  return printRows({ columns: HEADINGS, chunks: [rows] }, format);
}
