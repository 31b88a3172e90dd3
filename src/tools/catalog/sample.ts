import { join } from "node:path";
import { partitionsOf } from "../../engine/topics.js";
import { openSources } from "../../flow/compile.js";
import { EVENT_HEADER, FLAGS_HEADER, ORIGIN_HEADER, SCHEMA_HEADER, TABLE_HEADER } from "../../flow/headers.js";
import type { Flow, FlowSource, Topology } from "../../flow/topology/plan.js";
import { ID_HEADERS } from "../../formats/registry/id-headers.js";
import { resolveLocation } from "../../formats/storage/locations.js";
import { openPath } from "../../formats/storage/open.js";
import { MAX_DIFF_INPUT_BYTES } from "../../limits.js";
import { encodeHeaders, Outbox } from "../../log/batches/outbox.js";
import type { Log, Message, TopicPartition } from "../../log/log.js";
import { openSourceCluster } from "../../log/open.js";
import { scan, stretchesOf } from "../../log/scan.js";
import { type Logger, silentLogger } from "../../logger.js";
import { parseVersionName } from "../../sources/delta/versions.js";
import type { FileSource, SourceFile } from "../../sources/source.js";
import { readsFlow } from "./upstream.js";

const LINE_BASED = /\.(?:csv|tsv|jsonl|ndjson)$/i;

/**
 * Recent input. Each topic and folder is sampled once, so that two versions of a flow get the very same. Messages are
 * held in memory and files are read where they lie, since a copy on disk would have the values that `protect` hides.
 */
export class Sample {
  /** What could not be sampled. */
  readonly notes: Set<string> = new Set();
  private readonly messages = new Map<string, Message[][]>();
  private readonly standIns = new Map<string, Partial<FlowSource>>();
  private readonly chosen: { readonly files: FileSource; readonly file: SourceFile }[] = [];

  constructor(
    private readonly log: Log,
    private readonly folder: string,
    private readonly records: number,
    private readonly logger: Logger,
  ) {}

  /** The flow's sources, made to read the sample. Those that read one of `beside` get what that writes in the trial. */
  async sourcesFor(topology: Topology, flow: Flow, scratch: Log, beside: readonly Flow[]): Promise<FlowSource[]> {
    const opened = await openSources(topology, flow, silentLogger);
    const limitBytes = MAX_DIFF_INPUT_BYTES / flow.sources.length;
    const sources: FlowSource[] = [];
    for (const [index, source] of flow.sources.entries()) {
      const files = opened[index]?.files;
      if (beside.some((other) => readsFlow(source, other))) {
        sources.push({ ...source, format: "json", start: "earliest" });
      } else if (source.topic !== undefined) {
        await copyTopic(source.topic, await this.messagesOf(topology, source, limitBytes), flow, scratch);
        sources.push({ ...source, start: "earliest" });
      } else if (files !== undefined) {
        const pattern = source.files ?? "";
        const standIn =
          this.standIns.get(pattern) ??
          (source.delta === undefined
            ? await this.newestFiles(files, pattern, topology, limitBytes)
            : await this.newestSnapshot(files, resolveLocation(topology.baseDir, source.delta)));
        this.standIns.set(pattern, standIn);
        sources.push({ ...source, ...standIn });
      }
    }
    return sources;
  }

  /** Call it when both versions have run. */
  async changesMeanwhile(): Promise<string[]> {
    const notes: string[] = [];
    for (const { files, file } of this.chosen) {
      if (!(await files.isUnchanged(file))) {
        notes.push(`${file.path} changed meanwhile, so the versions may have read other rows. Run the command again.`);
      }
    }
    return notes;
  }

  /** Two versions may read topics of one name on different clusters. */
  private async messagesOf(topology: Topology, source: FlowSource, limitBytes: number): Promise<Message[][]> {
    const { cluster, remoteTopic, topic = "" } = source;
    const place = JSON.stringify([cluster?.brokers, remoteTopic ?? topic]);
    const known = this.messages.get(place);
    if (known !== undefined) {
      return known;
    }
    const remote = cluster && (await openSourceCluster(topology, cluster, this.logger));
    try {
      const partitions = await this.readTopic(remote ?? this.log, remoteTopic ?? topic, limitBytes);
      this.messages.set(place, partitions);
      return partitions;
    } finally {
      await remote?.close();
    }
  }

  private async readTopic(log: Log, topic: string, limitBytes: number): Promise<Message[][]> {
    const count = (await log.describeTopics([topic])).get(topic)?.partitions ?? 0;
    if (count === 0) {
      this.notes.add(`The topic ${topic} does not exist yet.`);
    }
    const partitions: Message[][] = [];
    for (const partition of partitionsOf(topic, count)) {
      partitions.push(await readPartition(log, partition, Math.ceil(this.records / count), limitBytes / count));
    }
    return partitions;
  }

  /** The newest files, whole, until they hold enough records. */
  private async newestFiles(
    files: FileSource,
    pattern: string,
    topology: Topology,
    limitBytes: number,
  ): Promise<Partial<FlowSource>> {
    const sample = new Map<string, number>();
    let records = 0;
    let bytes = 0;
    const listed = await files.list();
    if (listed.length === 0) {
      this.notes.add(`No file matches ${pattern} yet.`);
    }
    for (const file of listed.reverse()) {
      const isCut = bytes + file.sizeBytes > limitBytes;
      if (records >= this.records || (isCut && bytes > 0)) {
        break;
      }
      if (isCut) {
        const fate = LINE_BASED.test(file.path) ? "Only its start was read." : "It was left out.";
        this.notes.add(`${file.path} is too large for a sample. ${fate}`);
      }
      if (!isCut || LINE_BASED.test(file.path)) {
        sample.set(file.path, isCut ? await wholeLinesWithin(limitBytes, file, topology) : file.sizeBytes);
        this.chosen.push({ files, file });
        bytes += file.sizeBytes;
        records += await countItems(files, file, this.records);
      }
    }
    return { sample };
  }

  /** A version of a Delta table is read whole or not at all. */
  private async newestSnapshot(files: FileSource, delta: string): Promise<Partial<FlowSource>> {
    const [newest] = await files.list();
    if (newest !== undefined && (await countItems(files, newest, this.records + 1)) <= this.records) {
      return { delta, files: delta, start_version: parseVersionName(newest.path)?.number };
    }
    this.notes.add(`The Delta table ${delta} was left out: it is missing, or has more rows than --records allows.`);
    const nowhere = join(this.folder, "absent");
    return { delta: nowhere, files: nowhere, start_version: undefined };
  }
}

async function copyTopic(topic: string, partitions: readonly Message[][], flow: Flow, scratch: Log): Promise<void> {
  if ((await scratch.describeTopics([topic])).has(topic)) {
    return;
  }
  await scratch.createTopics([{ name: topic, partitions: Math.max(1, partitions.length), config: {} }]);
  const loadHeaders = flow.sources.flatMap(({ load_id }) => /^header:(.+)/.exec(load_id ?? "")?.[1] ?? []);
  const names = [EVENT_HEADER, FLAGS_HEADER, ORIGIN_HEADER, SCHEMA_HEADER, TABLE_HEADER, ...ID_HEADERS, ...loadHeaders];
  for (const [partition, messages] of partitions.entries()) {
    for (const message of messages) {
      const headers = names.flatMap((name) => {
        const value = message.header(name);
        return value === undefined ? [] : [[name, value]];
      });
      const outbox = new Outbox(message.timestampMs);
      outbox.to(topic, partition).add(message.key, message.value, encodeHeaders(Object.fromEntries(headers)));
      await scratch.append(outbox);
    }
  }
}

async function readPartition(
  log: Log,
  partition: TopicPartition,
  count: number,
  limitBytes: number,
): Promise<Message[]> {
  const newest = await stretchesOf(log, [partition], (_, end) => end - count);
  const messages: Message[] = [];
  let bytes = 0;
  for await (const fetched of scan(log, newest)) {
    for (const message of fetched.messages) {
      messages.push(message);
      bytes += (message.key?.length ?? 0) + (message.value?.length ?? 0);
    }
    if (bytes >= limitBytes) {
      break;
    }
  }
  return messages;
}

async function wholeLinesWithin(limitBytes: number, file: SourceFile, topology: Topology): Promise<number> {
  const start = await openPath(file.path, topology).read({ startByte: 0, lengthBytes: Math.floor(limitBytes) });
  return start.lastIndexOf("\n") + 1;
}

async function countItems(files: FileSource, file: SourceFile, enough: number): Promise<number> {
  let count = 0;
  for await (const items of files.read(file)) {
    count += items.length;
    if (count >= enough) {
      break;
    }
  }
  return count;
}
