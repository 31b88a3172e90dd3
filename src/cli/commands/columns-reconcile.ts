import { deployedColumns, reconcileColumns } from "../../engine/operations/reconcile.js";
import { diffColumnSets } from "../../flow/columns/column-set.js";
import { withLog } from "../../log/open.js";
import { terminalText } from "../../tools/printers/terminal-text.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { chosenFlows, topologyOf } from "../session.js";

export default async function reconcile(invocation: Invocation<{ yes?: true }>): Promise<void> {
  const { args, options, logger } = invocation;
  const topology = await topologyOf(invocation);
  const flows = chosenFlows(topology, args[1]);
  await withLog(topology, { access: options.yes ? "write" : "read", logger }, async (log) => {
    for (const flow of flows) {
      const deployed = await deployedColumns(log, topology, flow);
      const differences = deployed === undefined ? [] : diffColumnSets(deployed, flow.columns);
      if (differences.length === 0) {
        await writeOutput(`${flow.name}: ${deployed === undefined ? "not deployed yet" : "up to date"}.\n`);
        continue;
      }
      await writeOutput(`${flow.name}:\n${differences.map((line) => `  ${terminalText(line)}\n`).join("")}`);
      if (options.yes) {
        await reconcileColumns(log, topology, flow, logger);
      }
      await writeOutput(options.yes ? "  Applied.\n" : "  Not applied. Add --yes to apply this.\n");
    }
  });
}
