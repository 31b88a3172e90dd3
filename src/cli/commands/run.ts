import { setFlagsFromString } from "node:v8";
import { CupelError } from "../../errors.js";
import type { RunWithSinks } from "../../sinks/run.js";
import { type RunOptions, runTopology } from "../../tools/library/run.js";
import { interruptSignal } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { logSinks, logSummary, showProgress } from "../progress.js";
import { topologyOf } from "../session.js";
import { isWorker, reportToParent, type Supervised, startWorkers } from "../workers.js";

type RunInvocation = Invocation<Pick<RunOptions, "once" | "metrics"> & { workers?: number }>;

export default async function run(invocation: RunInvocation): Promise<void> {
  const { options, logger } = invocation;
  // By default the heap may grow to four times what is alive. Little is alive here, so collecting early is cheap.
  setFlagsFromString("--heap-growing-percent=80");
  const running = await start(invocation);
  const interrupt = interruptSignal();
  const stopped = new Promise((resolve) => interrupt.addEventListener("abort", resolve)).then(() => {
    logger.info({}, "Stopping after the present commit. Interrupt again to stop at once.");
    return running.stop();
  });
  const endProgress = isWorker() ? reportToParent(running) : showProgress(running, options);
  try {
    await Promise.race([running.done, stopped]);
  } finally {
    endProgress();
    logSummary(isWorker() ? [] : running.counts(), logger);
    logSinks("sinks" in running ? running.sinks() : [], logger);
  }
  if (options.once && interrupt.aborted && !isWorker()) {
    throw new CupelError("Stopped before all input was done. The next run goes on from here.");
  }
}

async function start(invocation: RunInvocation): Promise<RunWithSinks | Supervised> {
  const { options, logger } = invocation;
  if (options.workers !== undefined && options.workers > 1 && !isWorker()) {
    return startWorkers(await topologyOf(invocation), options.workers, options.metrics);
  }
  if (options.catalog) {
    const { withCatalog } = await import("../catalog-session.js");
    return withCatalog(invocation, (catalog) => catalog.run(options));
  }
  return runTopology(await topologyOf(invocation), { ...options, logger });
}
