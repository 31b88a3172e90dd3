import { CupelError, UsageError } from "../../errors.js";
import type { Flow } from "../../flow/topology/plan.js";
import { Outbox } from "../../log/batches/outbox.js";
import type { Log } from "../../log/log.js";
import { boundsOf } from "../../log/scan.js";
import { partitionNamed } from "../../sources/addresses.js";
import type { Instant } from "../../values/instant.js";
import type { Manifest } from "../control/manifest.js";
import { type Cluster, sourcePartitions, sourceTopics } from "../deploy.js";
import type { Errand } from "../group/instance.js";
import { loadedFileKey } from "../input/loaded-files.js";
import { replacedFrom } from "../input/made-anew.js";
import { readerOf } from "../input/topic-reader.js";
import { CHECKPOINT_KEY, LINEAGE_KEY } from "../state/keys.js";
import { type Checkpoint, firstCheckpoint, type SourcePosition } from "../task/checkpoint.js";
import { newLineage, transactionalId } from "../task/take-over.js";
import { filesOfFlow } from "./files.js";
import type { Past } from "./past.js";

/** Where in the sources a replay begins. Partitions that `offsets` does not list begin at their start. */
export type SourceStart =
  | { readonly kind: "start" }
  | { readonly kind: "time"; readonly time: Instant }
  | { readonly kind: "offsets"; readonly offsets: readonly StartOffset[] };

export interface StartOffset {
  /** May be left out if the flow reads one topic. */
  readonly topic?: string | undefined;
  readonly partition: number;
  readonly offset: number;
}

/** What a rebuilt flow's tasks begin with, in place of nothing. */
export interface Start {
  /** By `source-partition`. */
  readonly positions: Map<string, SourcePosition>;
  /** For the first task. */
  readonly state: Map<string, string>;
  readonly checkpoint: Partial<Checkpoint>;
}

/** Files keep the numbers and times that they had, so that ids and order repeat. */
export async function startInSources(cluster: Cluster, flow: Flow, past: Past, from: SourceStart): Promise<Start> {
  const files = new Map([...past.files].map(([key, entry]) => [key, { ...entry, isLoaded: false }]));
  let { lastFileNumber } = past;
  for (const { source, file } of from.kind === "time" ? await filesOfFlow(cluster, flow) : []) {
    const key = loadedFileKey(source, file.path);
    const entry = files.get(key) ?? { number: 0, timeMs: file.time.epochMillis, seenAs: undefined };
    if (from.kind === "time" && entry.timeMs < from.time.epochMillis) {
      files.set(key, { ...entry, number: entry.number || ++lastFileNumber, isLoaded: true });
    }
  }
  const state = new Map([...files].map(([key, entry]) => [key, JSON.stringify(entry)]));
  return { positions: await startPositions(cluster, flow, past, from), state, checkpoint: { lastFileNumber } };
}

async function startPositions(
  cluster: Cluster,
  flow: Flow,
  past: Past,
  from: SourceStart,
): Promise<Map<string, SourcePosition>> {
  const { log } = cluster;
  const isOnlyTopic = sourceTopics([flow]).length === 1;
  const unused = new Set(from.kind === "offsets" ? from.offsets : []);
  const positions = new Map<string, SourcePosition>();
  for (const { name, ...place } of await sourcePartitions(log, flow)) {
    const { topic } = place;
    const { start, end } = await boundsOf(log, place);
    const given = [...unused].find(
      (it) => it.partition === place.partition && (it.topic ?? (isOnlyTopic && topic)) === topic,
    );
    const offset = from.kind === "time" ? await log.offsetAt(place, from.time.epochMillis) : (given?.offset ?? start);
    if (offset < start || offset > end) {
      throw new UsageError(
        `Partition ${place.partition} of ${topic} has the offsets from ${start} to ${end}, and not ${offset}.`,
      );
    }
    positions.set(name, { offset, highestTimestampMs: 0, epoch: await past.epochNow(cluster, name, place) });
    unused.delete(given as StartOffset);
  }
  const [stray] = unused;
  if (stray !== undefined) {
    throw new UsageError(
      `${flow.name} reads no partition ${stray.partition} of ${stray.topic ?? "a single topic"}. Give offsets as TOPIC:PARTITION=OFFSET.`,
    );
  }
  return positions;
}

/** After a replay from bronze, the sources go on from where they were. */
export async function startAfterPast(
  cluster: Cluster,
  flow: Flow,
  old: Manifest,
  past: Past,
  skipsLost: boolean,
): Promise<Start> {
  const { log, logger } = cluster;
  const topics = await log.describeTopics(sourceTopics([flow]));
  const positions = new Map<string, SourcePosition>();
  for (const [name, stored] of past.positions) {
    const { source, partition } = partitionNamed(name);
    const topic = flow.sources[source]?.topic;
    if (topic === undefined) {
      continue;
    }
    const isOtherTopic = old.fingerprint[`source[${source}].topic`] !== JSON.stringify(topic);
    // Another flow's retractions that have expired unread are lost input too.
    const waivesRetractions = flow.sources[source]?.flow !== undefined && (skipsLost || isOtherTopic);
    const position = waivesRetractions ? { ...stored, safeSinceMs: Date.now() } : stored;
    const exists = partition < (topics.get(topic)?.partitions ?? 0);
    const [{ start = 0 } = {}] = exists ? await log.bounds([{ topic, partition }]) : [];
    const replaced = exists && !isOtherTopic ? await replacedFrom(cluster, { topic, partition }, position) : undefined;
    const isAnew = isOtherTopic || (exists ? replaced !== undefined : position.offset > 0);
    // What a truncated partition still has of the old messages must not be read twice.
    const offset = Math.max(start, replaced ?? 0);
    const isLost = isAnew || position.offset < start;
    if (!isOtherTopic && !(isLost && skipsLost)) {
      if (isLost && exists) {
        throw new CupelError(
          `Partition ${partition} of ${topic} no longer has offset ${position.offset}. Add --skip-lost to go on from offset ${offset}.`,
        );
      }
      positions.set(name, position);
      continue;
    }
    logger.warn(
      { flow: flow.name, topic, partition },
      `${flow.name} goes on from offset ${offset} in partition ${partition} of ${topic}.`,
    );
    const epoch = isAnew ? (position.epoch ?? 0) + 1 : position.epoch;
    positions.set(name, { ...position, offset, lastRead: undefined, landmark: undefined, epoch });
  }
  const files = [...past.files].map(([key, entry]): [string, string] => [key, JSON.stringify(entry)]);
  const { file, highestFileTimesMs = highestTimesOf(past), openLoads = [], partitionLoads = {} } = past.first ?? {};
  const { lastFileNumber, snapshotEnds } = past;
  const checkpoint = { lastFileNumber, snapshotEnds, file, highestFileTimesMs, openLoads, partitionLoads };
  return { positions, state: new Map([...files, ...past.loadState]), checkpoint };
}

function highestTimesOf(past: Past): Record<string, number> {
  const highest: Record<string, number> = {};
  for (const [key, { timeMs, isLoaded }] of past.files) {
    const source = key.slice(1, key.indexOf(" "));
    highest[source] = Math.max(highest[source] ?? 0, isLoaded ? timeMs : 0);
  }
  return highest;
}

/** Writes the first commit of each task of a new flow. */
export async function seed(
  log: Log,
  { deployment: { flow, manifest }, requireMandate }: Errand,
  group: string,
  start: Start,
  erasures: number,
): Promise<void> {
  for (let task = 0; task < manifest.tasks; task++) {
    const checkpoint: Checkpoint = { ...firstCheckpoint(manifest), erasures, ...(task === 0 ? start.checkpoint : {}) };
    for (const [name, position] of start.positions) {
      const { source, partition } = partitionNamed(name);
      const settings = flow.sources[source];
      if (settings !== undefined && readerOf(settings, partition, manifest.tasks) === task) {
        checkpoint.positions[name] = position;
      }
    }
    const outbox = new Outbox(Date.now());
    const changelog = outbox.to(manifest.topics.changelog, task);
    changelog.add(LINEAGE_KEY, JSON.stringify(newLineage()));
    for (const [key, value] of task === 0 ? start.state : []) {
      changelog.add(key, value);
    }
    changelog.add(CHECKPOINT_KEY, JSON.stringify(checkpoint));
    const producer = await log.openProducer(transactionalId(group, flow.name, task));
    await requireMandate()
      .then(() => producer.commit(outbox, group, []))
      .finally(() => producer.close());
  }
}
