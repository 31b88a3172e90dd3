import type { Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { untilStable } from "../../log/until-stable.js";
import type { Logger } from "../../logger.js";
import { sleep } from "../../waiting.js";
import { adopt } from "../adopt.js";
import { Control } from "../control/control.js";
import type { Cluster, Deployment } from "../deploy.js";
import { type Goal, MAX_ROUTINGS, routeGoals, tablePartitions } from "../group/drain.js";
import { openStores, runDeployments, type StartOptions } from "../run.js";
import { readCheckpoint } from "../task/checkpoint.js";

export type OperationOptions = Pick<StartOptions, "log" | "logger" | "state">;

const POLL_MS = 200;

export async function clusterOf(log: Log, topology: Topology, logger: Logger): Promise<Cluster> {
  return { log, topology, logger, control: await Control.read(log, topology.name) };
}

/** During a rebalance no member shows any task, and one of them may be about to get the flow's. */
export async function isRunning(log: Log, group: string, flow: string): Promise<boolean> {
  const members = await log.describeGroup(group);
  const tasks = members.flatMap((member) => member.tasks);
  return members.length > 0 && (tasks.length === 0 || tasks.some((task) => task.flow === flow));
}

/** Sees to it that a flow's tasks act on what a command has put before them: in the running group, or else here. */
export async function settle(
  cluster: Cluster,
  deployment: Deployment,
  state: OperationOptions["state"],
): Promise<void> {
  const { log, topology } = cluster;
  const { manifest } = deployment;
  const isReached = async ({ task, isMet }: Goal): Promise<boolean> => {
    const checkpoint = await readCheckpoint(log, manifest, task);
    return checkpoint !== undefined && isMet(checkpoint);
  };
  for (let round = 0; round < MAX_ROUTINGS; round++) {
    for (const goal of await routeGoals(log, manifest)) {
      while (!(await isReached(goal))) {
        if (!(await isRunning(log, topology.name, manifest.flow))) {
          await adopt(cluster, deployment.flow, manifest);
          const stores = await openStores(topology, topology.name, state);
          const settings = { group: topology.name, stores, readsSources: false, followsManifests: false };
          return (await runDeployments(cluster, [deployment], settings, { once: true })).done;
        }
        await sleep(POLL_MS);
      }
    }
  }
  await untilStable(log, tablePartitions(manifest));
}
