import type { Log } from "../../log/log.js";
import type { Manifest } from "../control/manifest.js";
import { readCheckpoint } from "../task/checkpoint.js";
import type { Ends } from "../task/table-ends.js";
import { partitionsOf } from "../topics.js";

/**
 * The flow's remade topics, with those of the given ones that have lost their events. Once a replay has filled such a
 * topic, its length no longer tells its readers that their offsets are another topic's. The flow's tasks must be fenced.
 */
export async function remadeTopicsOf(
  log: Log,
  held: Manifest,
  topics: readonly string[],
  generation: number,
): Promise<Manifest["remadeTopics"]> {
  const ends = await endsByTask(log, held);
  let { remadeTopics } = held;
  for (const topic of topics) {
    if (await mayHaveLostEvents(log, topic, ends)) {
      remadeTopics = { ...remadeTopics, [topic]: { generation, atMs: Date.now() } };
    }
  }
  return remadeTopics;
}

async function endsByTask(log: Log, manifest: Manifest): Promise<Ends[]> {
  const { changelog } = manifest.topics;
  const partitions = (await log.describeTopics([changelog])).get(changelog)?.partitions ?? 0;
  const ends: Ends[] = [];
  for (let task = 0; task < manifest.tasks; task++) {
    const checkpoint = task < partitions ? await readCheckpoint(log, manifest, task) : undefined;
    ends.push(checkpoint?.tableEnds ?? {});
  }
  return ends;
}

async function mayHaveLostEvents(log: Log, topic: string, ends: readonly Ends[]): Promise<boolean> {
  const partitions = (await log.describeTopics([topic])).get(topic)?.partitions ?? 0;
  if (partitions < ends.length) {
    return true;
  }
  const bounds = await log.bounds(partitionsOf(topic, ends.length));
  const known = ends.map((each) => each[topic]);
  // Where nobody knows how long it was, an empty topic counts. If it has always been so, no reader has an offset in it.
  const isSuspect = known.includes(undefined) && bounds.every(({ written }) => written === 0);
  return isSuspect || bounds.some(({ written }, task) => written < (known[task] ?? 0));
}
