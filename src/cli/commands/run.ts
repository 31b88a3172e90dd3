import { CupelError } from "../../errors.js";
import { type RunOptions, runTopology } from "../../library/run.js";
import type { RunWithSinks } from "../../sinks/run.js";
import { interruptSignal } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { logSinks, logSummary, showProgress } from "../progress.js";
import { topologyOf } from "../session.js";

export default async function run(invocation: Invocation<Pick<RunOptions, "once" | "metrics">>): Promise<void> {
  const { options, logger } = invocation;
  const running = options.catalog
    ? await runFromCatalog(invocation)
    : await runTopology(await topologyOf(invocation), { ...options, logger });
  const interrupt = interruptSignal();
  const stopped = new Promise((resolve) => interrupt.addEventListener("abort", resolve)).then(() => {
    logger.info({}, "Stopping after the present commit. Interrupt again to stop at once.");
    return running.stop();
  });
  const hideProgress = showProgress(running, options);
  try {
    await Promise.race([running.done, stopped]);
  } finally {
    hideProgress();
    logSummary(running.counts(), logger);
    logSinks(running.sinks(), logger);
  }
  if (options.once && interrupt.aborted) {
    throw new CupelError("Stopped before all input was done. The next run goes on from here.");
  }
}

async function runFromCatalog(invocation: Invocation<Pick<RunOptions, "once" | "metrics">>): Promise<RunWithSinks> {
  const { withCatalog } = await import("../catalog-session.js");
  return withCatalog(invocation, (catalog) => catalog.run(invocation.options));
}
