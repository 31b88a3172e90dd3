import { tablesOf } from "../../engine/tables/resolve.js";
import { typeLabel } from "../../flow/columns/difference.js";
import { tableColumns } from "../../flow/columns/layout.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { chosenFlows, topologyOf } from "../session.js";

const HEADINGS = ["table", "name", "role", "type", "nullable", "origin", "description"];

export default async function columns(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const flows = chosenFlows(await topologyOf(invocation), invocation.args[1]);
  const tables = flows.flatMap(tablesOf).filter(({ kind }) => kind !== "quarantine");
  const rows = tables.flatMap((table) =>
    tableColumns(table.flow.columns, table.kind, table.silver?.strategy).map((column) => {
      const { name, role, nullable, origin, description } = column;
      const type = typeLabel(column).replace(/<.*>/, (inner) =>
        invocation.options.format === "table" ? "<...>" : inner,
      );
      return [table.name, name, role, type, nullable, origin, description].map((cell) => JSON.stringify(cell));
    }),
  );
  await writeOutput(printRows({ columns: HEADINGS, chunks: [rows] }, invocation.options.format));
}
