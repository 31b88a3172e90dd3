import type { PrintFormat } from "../../tools/printers/print.js";
import { printSystemColumns } from "../../tools/printers/system-columns.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { chosenFlows, topologyOf } from "../session.js";

export default async function columns(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const flows = chosenFlows(await topologyOf(invocation), invocation.args[1]);
  await writeOutput(printSystemColumns(flows, invocation.options.format));
}
