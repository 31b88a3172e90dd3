import type { Log } from "../log/log.js";
import { openLog } from "../log/open.js";
import { loadTopology, type TopologyOptions } from "../topology/load.js";
import type { Topology } from "../topology/plan.js";
import type { Invocation } from "./invocation.js";

/** The topology that the first argument names, under the common options. */
export function topologyOf({ args: [file = ""], options }: Invocation, more: TopologyOptions = {}): Promise<Topology> {
  const { brokers, dataDir, name, env, group, partitions } = options;
  return loadTopology(file, { brokers, dataDir, name, env, group, partitions, ...more });
}

/** A reader does not lock the local log, so it can look at a running topology. */
export async function withLog<Result>(
  topology: Topology,
  { logger }: Invocation,
  access: "read" | "write",
  action: (log: Log) => Promise<Result>,
): Promise<Result> {
  const log = await openLog(topology, { logger, access });
  try {
    return await action(log);
  } finally {
    await log.close();
  }
}
