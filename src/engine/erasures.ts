import { Outbox } from "../log/batches/outbox.js";
import { Control, type ControlEntry } from "./control/control.js";
import type { Manifest } from "./control/manifest.js";
import type { Cluster } from "./deploy.js";
import { encodeInbox } from "./inbox.js";
import { readCheckpoint } from "./task/checkpoint.js";

// An erasure is a fact in the control topic from its first moment. All that follows can be redone from that alone.

/** Asks each task that has erasures left to carry them out. True if there is such a task. */
export async function requestErasures(
  { log, control }: Cluster,
  manifest: Manifest,
  key: string = "",
): Promise<boolean> {
  const erasures = control.forgottenOf(manifest.flow).all.length;
  const outbox = new Outbox(Date.now());
  for (let task = 0; task < manifest.tasks && erasures > 0; task++) {
    if (((await readCheckpoint(log, manifest, task))?.erasures ?? 0) < erasures) {
      outbox.to(manifest.topics.route, task).add(null, encodeInbox({ type: "forget", key }, control.schemas));
    }
  }
  return outbox.messageCount > 0 && (await log.append(outbox)).length > 0;
}

/** Gives another topology's flow of that name the erasures that it lacks. */
export function copyErasures(flow: string, from: Control, to: Control): Promise<void> {
  const missing = from.forgottenOf(flow).all.filter((erasure) => !to.forgottenOf(flow).has(erasure));
  return to.append(missing.map((erasure): ControlEntry => ({ type: "erasure", flow, erasure })));
}

/** Passes a flow's erasures on to its replays beside. Returns those whose tasks have yet to carry them out. */
export async function passErasuresOn(cluster: Cluster, flow: string): Promise<Cluster[]> {
  const { log, topology } = cluster;
  const { all, replayNames } = cluster.control.forgottenOf(flow);
  const behind: Cluster[] = [];
  // The first release kept no list of its replays.
  for (const name of all.length === 0 ? [] : new Set([...replayNames, defaultReplayName(topology.name)])) {
    const beside: Cluster = { ...cluster, topology: { ...topology, name }, control: await Control.read(log, name) };
    const manifest = beside.control.manifestOf(flow);
    if (manifest === undefined || !beside.control.manifestsOf(flow).some(({ isReplay }) => isReplay)) {
      continue;
    }
    await copyErasures(flow, cluster.control, beside.control);
    const isThere = (await log.describeTopics([manifest.topics.changelog, manifest.topics.route])).size === 2;
    if (isThere && (manifest.status !== "live" || (await requestErasures(beside, manifest)))) {
      behind.push(beside);
    }
  }
  return behind;
}

export function defaultReplayName(topologyName: string): string {
  return `${topologyName}-replay`;
}

export function warnOfUnerasedReplay({ logger, topology: { name } }: Cluster, flow: string): void {
  logger.warn(
    { flow, name },
    `The replay ${name} of ${flow} may still show an erased key. Run it with --name ${name} and its own settings, or replace it.`,
  );
}
