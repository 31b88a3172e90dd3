import type { Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { untilStable } from "../../log/until-stable.js";
import type { Logger } from "../../logger.js";
import { sleep } from "../../waiting.js";
import { Control } from "../control/control.js";
import type { Cluster, Deployment } from "../deploy.js";
import { routeGoals } from "../group/drain.js";
import { openStores, runDeployments, type StartOptions } from "../run.js";
import { readCheckpoint } from "../task/checkpoint.js";
import { partitionsOf, tableTopics } from "../topics.js";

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
  for (let round = 0; round < 2; round++) {
    for (const { task, isMet } of await routeGoals(log, manifest)) {
      for (
        let checkpoint = await readCheckpoint(log, manifest, task);
        checkpoint === undefined || !isMet(checkpoint);
      ) {
        if (!(await isRunning(log, topology.name, manifest.flow))) {
          const stores = await openStores(topology, topology.name, state);
          const settings = { group: topology.name, stores, readsSources: false, followsManifests: false };
          return (await runDeployments(cluster, [deployment], settings, { once: true })).done;
        }
        await sleep(POLL_MS);
        checkpoint = await readCheckpoint(log, manifest, task);
      }
    }
  }
  await untilStable(
    log,
    tableTopics(manifest.topics).flatMap((topic) => partitionsOf(topic, manifest.tasks)),
  );
}
