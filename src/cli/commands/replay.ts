import { UsageError } from "../../errors.js";
import { type ReplayOptions, replayFlow } from "../../tools/library/operations.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { logSummary } from "../progress.js";
import { topologyOf } from "../session.js";

export default async function replay(invocation: Invocation<ReplayOptions & { yes?: boolean }>): Promise<void> {
  const { args, options, logger } = invocation;
  const flow = args[1] ?? "";
  const topology = await topologyOf(invocation);
  if (options.inPlace && options.as !== undefined) {
    throw new UsageError("--as names a replay beside the live topics, so it does not go with --in-place.");
  }
  if (options.inPlace && !options.yes) {
    throw new UsageError(
      `A replay in place rewrites the tables of ${flow} for all their readers. Add --yes to go ahead.`,
    );
  }
  exitOnInterrupt();
  const { name, counts } = await replayFlow(topology, flow, { ...options, overwrite: options.yes, logger });
  logSummary([counts], logger);
  logger.info(
    { name },
    options.inPlace ? `${flow} is rebuilt.` : `${flow} is rebuilt beside the live topics. Read it with --name ${name}.`,
  );
}
