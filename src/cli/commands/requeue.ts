import { requeueFlow } from "../../tools/library/operations.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { topologyOf } from "../session.js";

export default async function requeue(invocation: Invocation<{ code?: string }>): Promise<void> {
  const { args, options, logger } = invocation;
  const flow = args[1] ?? "";
  exitOnInterrupt();
  const result = await requeueFlow(await topologyOf(invocation), flow, { code: options.code, logger });
  logger.info({ flow, ...result }, `${flow}: ${result.requeued} fed back, ${result.remaining} now in quarantine`);
}
