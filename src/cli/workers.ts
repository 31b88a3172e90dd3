import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type FlowCounts, totalsByFlow } from "../engine/counts.js";
import type { Run } from "../engine/run.js";
import { CupelError, UsageError } from "../errors.js";
import type { Topology } from "../flow/topology/plan.js";
import type { RunOptions } from "../tools/library/run.js";

/** What `cupel run` needs of a run, whether it is in this process or in several others. */
export type Supervised = Pick<Run, "done" | "stop" | "counts">;

const WORKER_VARIABLE = "CUPEL_WORKER";
const REPORT_INTERVAL_MS = 500;

export function isWorker(): boolean {
  return process.env[WORKER_VARIABLE] !== undefined && process.send !== undefined;
}

/** Runs this same command in several processes, which are ordinary members of the group. */
export function startWorkers(topology: Topology, count: number, metrics: RunOptions["metrics"]): Supervised {
  if (topology.kafka.brokers.length === 0) {
    throw new UsageError("--workers needs brokers, since only one process can write the local log.");
  }
  const reports = new Map<ChildProcess, FlowCounts[]>();
  const workers = Array.from({ length: count }, (_, index) => {
    const dataDir = index === 0 ? topology.dataDir : join(topology.dataDir, `worker-${index + 1}`);
    const address =
      metrics === undefined ? [] : ["--metrics", `[${metrics.host}]:${metrics.port && metrics.port + index}`];
    const [script = "", ...args] = process.argv.slice(1);
    const worker = fork(script, [...args, "--data-dir", dataDir, ...address], {
      env: { ...process.env, [WORKER_VARIABLE]: "1" },
    });
    return worker.on("message", (counts: FlowCounts[]) => reports.set(worker, counts));
  });
  const stopAll = (): void => {
    for (const worker of workers) {
      worker.kill("SIGTERM");
    }
  };
  let failure: CupelError | undefined;
  const exits = workers.map(async (worker, index) => {
    const [code, signal] = await once(worker, "close");
    if (code !== 0 && failure === undefined && !worker.killed) {
      const message = `Worker ${index + 1} ended with ${signal ?? `exit code ${code}`}, so the others were stopped.`;
      failure = code === 2 ? new UsageError(message) : new CupelError(message);
      stopAll();
    }
  });
  const done = Promise.all(exits).then(() => (failure === undefined ? undefined : Promise.reject(failure)));
  return {
    done,
    stop: () => {
      stopAll();
      return done;
    },
    counts: () => totalsByFlow([...reports.values()].flat()),
  };
}

/** In a worker: keeps the parent told, and stops if the parent dies. Returns what sends the last report. */
export function reportToParent(run: Supervised): () => void {
  const report = (): void => {
    if (process.connected) {
      process.send?.(run.counts(), () => {});
    }
  };
  const timer = setInterval(report, REPORT_INTERVAL_MS).unref();
  const stop = (): void => void run.stop().catch(() => {});
  process.once("disconnect", stop);
  if (!process.connected) {
    stop();
  }
  return () => {
    clearInterval(timer);
    report();
    process.off("disconnect", stop);
  };
}
