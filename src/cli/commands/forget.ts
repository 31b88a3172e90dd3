import type { FoundKey } from "../../engine/operations/find-key.js";
import { forget } from "../../engine/operations/forget.js";
import { splitCells } from "../../engine/tables/cells.js";
import { UsageError } from "../../errors.js";
import { withLog } from "../../log/open.js";
import { terminalText } from "../../tools/printers/terminal-text.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function forgetKey(invocation: Invocation<{ yes?: boolean }>): Promise<void> {
  const { args, options, logger } = invocation;
  const [, flow = "", key = ""] = args;
  const topology = await topologyOf(invocation);
  const confirm = async (found: FoundKey): Promise<void> => {
    await writeOutput(describeKey(found));
    if (!options.yes) {
      throw new UsageError("An erasure cannot be undone, not even by a replay. Add --yes to go ahead.");
    }
  };
  // A mere look can run beside a writer of the local log.
  const access = options.yes ? "write" : "read";
  await withLog(topology, { access, logger }, (log) => forget(topology, flow, key, { log, logger, confirm }));
  // The key stays out of the log, which is one more place to erase it from.
  logger.info({ flow }, `${flow}: the key is erased.`);
}

function describeKey({ key, rowCounts }: FoundKey): string {
  const columns = [...splitCells(key)].map(([name, cell]) => `${name}=${cell}`);
  const counts = [...rowCounts].map(([layer, count]) => `${count} in ${layer}`);
  return `Key: ${terminalText(columns.join(","))}\nRows: ${counts.join(", ")}\n`;
}
