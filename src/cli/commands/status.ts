import { readStatus } from "../../tools/library/operations.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

const COLUMNS = ["flow", "partition", "owner", "lag", "keys", "records", "quarantined", "note"] as const;

export default async function status(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const tasks = await readStatus(await topologyOf(invocation), { logger: invocation.logger });
  const rows = tasks.map((task) => COLUMNS.map((name) => JSON.stringify(task[name])));
  await writeOutput(printRows({ columns: COLUMNS, chunks: [rows] }, invocation.options.format));
}
