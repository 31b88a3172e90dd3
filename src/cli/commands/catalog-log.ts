import { matching } from "../../tools/catalog/select.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import { namesOf, withCatalog } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

const COLUMNS = ["at", "by", "action", "kind", "name", "version", "reason"] as const;

export default async function catalogLog(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const { log } = await withCatalog(invocation, (catalog) => catalog.read());
  const rows = matching(log, namesOf(invocation)).map((line) => COLUMNS.map((name) => JSON.stringify(line[name])));
  await writeOutput(printRows({ columns: COLUMNS, chunks: [rows] }, invocation.options.format));
}
