import { openTable, type TableOptions } from "../../engine/tables/read-table.js";
import { resolveTable } from "../../engine/tables/resolve.js";
import { withLog } from "../../log/open.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function table(invocation: Invocation<TableOptions & { format: PrintFormat }>): Promise<void> {
  const { args, options, logger } = invocation;
  const topology = await topologyOf(invocation);
  const table = resolveTable(topology, args[1] ?? "");
  exitOnInterrupt();
  const contents = await withLog(topology, { access: "read", logger }, (log) =>
    openTable(log, topology, table, options),
  );
  await writeOutput(printRows(contents, options.format));
}
