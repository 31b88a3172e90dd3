import { CupelError } from "../../errors.js";
import type { Flow } from "../../flow/topology/plan.js";
import { EXPANDS_TOO_FAR } from "../../formats/file-bytes.js";
import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import type { Log, TopicPartition } from "../../log/log.js";
import { messagesOf } from "../../log/scan.js";
import {
  isChangeNotice,
  partitionNamed,
  positionName,
  type TopicAddress,
  topicAddressOf,
} from "../../sources/addresses.js";
import { sortableInteger } from "../../values/sortable.js";
import { type Cluster, type Deployment, sourcePartitions, sourceTopics } from "../deploy.js";
import { isDisplaced, loadedFileKey, pathInKey } from "../input/loaded-files.js";
import { originOf } from "../read-back.js";
import { decodeOrigin } from "../state/origin-codec.js";
import { readUnfilteredEvents } from "../tables/events.js";
import { foldEvents } from "../tables/fold.js";
import { ownTable } from "../tables/resolve.js";
import { Sorter } from "../tables/sorter.js";
import { deployedFlow } from "../topics.js";
import { changeOfFile, type FlowFile, followMoves } from "./files.js";
import type { Past } from "./past.js";
import type { SourceStart, Start } from "./start.js";

/**
 * A replay in place would retract the rows of whatever the source has lost, so each of bronze's records is looked for.
 * Returns the files that the history rests on.
 */
export async function requireWholeSources(
  { cluster, flow, manifest }: Deployment & { cluster: Cluster },
  past: Past,
  from: SourceStart,
  start: Start,
): Promise<FlowFile[]> {
  const sorter = new Sorter(MAX_SORT_MEMORY_BYTES);
  try {
    await gatherOffsets(cluster, deployedFlow(flow, manifest), past, sorter, (at, receivedAtMs) => {
      const isBeforeStart = at.offset < (start.positions.get(positionName(at.source, at.partition))?.offset ?? 0);
      return !(isBeforeStart && isLeftOutOnPurpose(flow, from, at, receivedAtMs));
    });
    await findOffsets(cluster.log, flow, sorter);
    await requireSameTopics(cluster, flow, past);
  } finally {
    await sorter.close();
  }
  return findFiles(cluster, flow, past, from);
}

function isLeftOutOnPurpose(flow: Flow, from: SourceStart, at: TopicAddress, receivedAtMs: number): boolean {
  if (from.kind !== "offsets") {
    return from.kind === "time" && receivedAtMs < from.time.epochMillis;
  }
  const { source, partition } = at;
  const topic = flow.sources[source]?.topic;
  return from.offsets.some((given) => given.partition === partition && (given.topic ?? topic) === topic);
}

async function gatherOffsets(
  { log, topology }: Cluster,
  flow: Flow,
  past: Past,
  sorter: Sorter,
  isNeeded: (at: TopicAddress, receivedAtMs: number) => boolean,
): Promise<void> {
  const [bronze, quarantine] = [ownTable(flow, "bronze"), ownTable(flow, "quarantine")];
  const existing = await log.describeTopics([bronze.topic, quarantine.topic]);
  const quarantined = existing.has(quarantine.topic) ? foldEvents(readUnfilteredEvents(log, topology, quarantine)) : [];
  for await (const rows of quarantined) {
    const origins = rows.map((row) => decodeOrigin(row.origin));
    for (const notice of origins.filter(({ recordId }) => isChangeNotice(recordId))) {
      past.noteRecord(notice);
    }
  }
  if (!existing.has(bronze.topic)) {
    return;
  }
  let count = 0;
  for await (const events of readUnfilteredEvents(log, topology, bronze)) {
    for (const { message } of events.filter(({ value }) => value !== null)) {
      const origin = originOf(message);
      const at = topicAddressOf(origin.recordId);
      past.noteRecord(origin);
      if (at !== undefined && isNeeded(at, origin.receivedAtMs)) {
        const name = positionName(at.source, at.partition);
        if (at.epoch !== past.positions.get(name)?.epoch) {
          throw thinned(flow, "One of its source topics was made anew or truncated");
        }
        await sorter.add([[`${name} ${sortableInteger(at.offset)} ${count++}`, String(at.offset)]]);
      }
    }
  }
}

async function findOffsets(log: Log, flow: Flow, sorter: Sorter): Promise<void> {
  const topics = await log.describeTopics(sourceTopics([flow]));
  let cursor: { name: string; offsets: AsyncGenerator<number>; offset: number } | undefined;
  for await (const entries of sorter.sorted()) {
    for (const [sortKey, offsetText] of entries) {
      const name = sortKey.slice(0, sortKey.indexOf(" "));
      const { source, partition } = partitionNamed(name);
      const topic = flow.sources[source]?.topic ?? "";
      const wanted = Number(offsetText);
      if (partition >= (topics.get(topic)?.partitions ?? 0)) {
        throw thinned(flow, `Its source ${source + 1} no longer has partition ${partition}`);
      }
      cursor =
        cursor?.name === name ? cursor : { name, offsets: offsetsOf(log, { topic, partition }, wanted), offset: -1 };
      while (cursor.offset < wanted) {
        cursor.offset = (await cursor.offsets.next()).value ?? Number.POSITIVE_INFINITY;
      }
      if (cursor.offset !== wanted) {
        throw thinned(
          flow,
          `Retention or compaction has removed offset ${wanted} from partition ${partition} of ${topic}`,
        );
      }
    }
  }
}

/** A topic that was made anew can have all the old offsets, with other messages at them. */
async function requireSameTopics(cluster: Cluster, flow: Flow, past: Past): Promise<void> {
  for (const { name, ...place } of await sourcePartitions(cluster.log, flow)) {
    if ((await past.epochNow(cluster, name, place)) !== past.positions.get(name)?.epoch) {
      throw thinned(flow, `The topic ${place.topic} was made anew or truncated`);
    }
  }
}

async function* offsetsOf(log: Log, partition: TopicPartition, from: number): AsyncGenerator<number> {
  for await (const messages of messagesOf(log, partition, from)) {
    yield* messages.map(({ offset }) => offset);
  }
}

async function findFiles(cluster: Cluster, flow: Flow, past: Past, from: SourceStart): Promise<FlowFile[]> {
  const files = await followMoves(cluster, flow, past);
  const present = new Map(files.map((found) => [loadedFileKey(found.source, found.file.path), found]));
  const needed: FlowFile[] = [];
  for (const [key, entry] of past.files) {
    const found = present.get(key);
    const path = pathInKey(key);
    if (entry.isCopy || (from.kind === "time" && entry.timeMs < from.time.epochMillis)) {
      continue;
    }
    if (found === undefined) {
      throw thinned(flow, `The file ${path} ${isDisplaced(key) ? "has been overwritten" : "is gone"}`);
    }
    const change = await changeOfFile(past, found, entry);
    if (past.filesWithRecords.has(entry.number)) {
      if (change !== "same") {
        const verb = change === "changed" ? "has" : "may have";
        const cause = `The file ${path} ${verb} changed since it was loaded`;
        throw thinned(flow, cause, ", or replay beside the live topics");
      }
      if ((await found.contents.identify(found.file)).content.fault?.code === EXPANDS_TOO_FAR) {
        throw thinned(flow, `The file ${path} expands too far to be loaded again`);
      }
      needed.push(found);
    } else if (change === "changed") {
      cluster.logger.warn(
        { flow: flow.name, file: path },
        `${flow.name}: ${path} has changed, and is replayed as it is now.`,
      );
    }
  }
  return needed;
}

function thinned({ name }: Flow, cause: string, otherRemedy: string = ""): CupelError {
  return new CupelError(
    `${cause}, so a replay of ${name} from the source would lose history. Use --from bronze${otherRemedy}.`,
  );
}
