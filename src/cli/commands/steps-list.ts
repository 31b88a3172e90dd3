import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import { listSteps } from "../../tools/steps/listing.js";
import type { StepChoice } from "../../tools/steps/select.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function stepsList(invocation: Invocation<StepChoice & { format: PrintFormat }>): Promise<void> {
  const rows = await listSteps(await topologyOf(invocation), invocation.options);
  await writeOutput(printRows(rows, invocation.options.format));
}
