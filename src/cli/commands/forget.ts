import { UsageError } from "../../errors.js";
import { forgetKey } from "../../tools/library/operations.js";
import type { Invocation } from "../invocation.js";
import { topologyOf } from "../session.js";

export default async function forget(invocation: Invocation<{ yes?: boolean }>): Promise<void> {
  const { args, options, logger } = invocation;
  const [, flow = "", key = ""] = args;
  const topology = await topologyOf(invocation);
  if (!options.yes) {
    throw new UsageError("An erasure cannot be undone, not even by a replay. Add --yes to go ahead.");
  }
  await forgetKey(topology, flow, key, { logger });
  // The key stays out of the log, which is one more place to erase it from.
  logger.info({ flow }, `${flow}: the key is erased.`);
}
