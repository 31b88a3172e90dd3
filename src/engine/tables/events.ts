import { CupelError } from "../../errors.js";
import { EVENT_HEADER, type EventName } from "../../flow/headers.js";
import type { Topology } from "../../flow/topology/plan.js";
import { type JsonMessage, type OutputCodec, openCodec } from "../../formats/output/codec.js";
import type { Log, Message, Position, TopicPartition } from "../../log/log.js";
import { Control } from "../control/control.js";
import type { Manifest } from "../control/manifest.js";
import type { TableEvent } from "./event.js";
import type { Table } from "./resolve.js";
import { openRowFilter } from "./row-filter.js";

export type { TableEvent } from "./event.js";

export interface ReadOptions {
  /** Waits for new events until the signal aborts. Otherwise it stops at the ends noted at the start. */
  readonly follow?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  /** By default all. */
  readonly partitions?: readonly number[] | undefined;
  /** The next offset to read, by partition. By default, and where it is gone, the first that is kept. */
  readonly from?: ReadonlyMap<number, number> | undefined;
}

const FETCH_BYTES = 2 * 1024 * 1024;
const FETCH_WAIT_MS = 500;

/** A table's committed events under its row filter, in order within each partition, and so within each key. */
export async function* readEvents(
  log: Log,
  topology: Topology,
  table: Table,
  options: ReadOptions = {},
): AsyncGenerator<TableEvent[]> {
  const filter = await openRowFilter(log, topology, table, (partition) => (options.from?.get(partition) ?? 0) > 0);
  const manifest = (await Control.read(log, topology.name)).manifestOf(table.flow.name);
  const flow = { ...table.flow, output: { format: manifest?.output ?? table.flow.output.format } };
  const deployed = { ...table, flow, topic: deployedTopic(table, manifest) };
  for await (const events of readUnfilteredEvents(log, topology, deployed, options)) {
    yield filter === undefined ? events : await filter.apply(events);
  }
}

/** For the engine alone, which knows the deployed topic and format. Whatever reaches a user or a sink comes from `readEvents`. */
export async function* readUnfilteredEvents(
  log: Log,
  topology: Topology,
  table: Table,
  options: ReadOptions = {},
): AsyncGenerator<TableEvent[]> {
  const { follow = false, signal } = options;
  const partitions = await partitionsOf(log, table, options.partitions);
  const format = table.kind === "quarantine" ? "json" : table.flow.output.format;
  const codec = await openCodec(format, topology.kafka.schema_registry);
  const bounds = await log.bounds(partitions);
  const ends = new Map<number, number>();
  let positions = partitions.map((partition, index): Position => {
    const { start = 0, end = 0 } = bounds[index] ?? {};
    ends.set(partition.partition, follow ? Number.POSITIVE_INFINITY : end);
    return { ...partition, offset: Math.max(start, options.from?.get(partition.partition) ?? 0) };
  });
  const isWanted = (partition: number, offset: number): boolean => offset < (ends.get(partition) ?? 0);

  for (;;) {
    positions = positions.filter(({ partition, offset }) => isWanted(partition, offset));
    if (positions.length === 0 || signal?.aborted) {
      return;
    }
    const results = await log.fetch(positions, { waitMs: FETCH_WAIT_MS, maxBytes: FETCH_BYTES, signal });
    positions = results.map(({ topic, partition, nextOffset }) => ({ topic, partition, offset: nextOffset }));
    for (const { partition, messages } of results) {
      const wanted = messages.filter((message) => isWanted(partition, message.offset));
      if (wanted.length > 0) {
        yield toEvents(table, partition, wanted, codec);
      }
    }
  }
}

/** What was deployed counts: the file may have changed since, and a replay beside it has topics of its own. */
export function deployedTopic({ kind, layer, topic }: Table, manifest: Manifest | undefined): string {
  if (manifest === undefined) {
    return topic;
  }
  return kind === "silver"
    ? (new Map(Object.entries(manifest.topics.silver)).get(layer) ?? topic)
    : manifest.topics[kind];
}

async function partitionsOf(log: Log, table: Table, chosen: readonly number[] | undefined): Promise<TopicPartition[]> {
  const { topic } = table;
  const info = (await log.describeTopics([topic])).get(topic);
  if (info === undefined) {
    throw new CupelError(
      `${table.name} has no topic ${topic} yet. Run the topology first, with the same --name, --brokers and --data-dir.`,
    );
  }
  const all = Array.from({ length: info.partitions }, (_, partition) => partition);
  return (chosen ?? all).map((partition) => ({ topic, partition }));
}

export async function toEvents(
  table: Table,
  partition: number,
  messages: readonly Message[],
  codec: OutputCodec | undefined,
): Promise<TableEvent[]> {
  const names = messages.map((message) => eventNameOf(table, partition, message));
  const decoded = (await codec?.decode(messages)) ?? messages.map(plainJson);
  return messages.map((message, index) => {
    const { key, value } = decoded[index] as JsonMessage;
    return { event: names[index] as EventName, key, value, partition, offset: message.offset, message };
  });
}

function plainJson({ key, value }: Message): JsonMessage {
  return { key: key?.toString() ?? "{}", value: value?.toString() ?? null };
}

function eventNameOf(table: Table, partition: number, message: Message): EventName {
  const event = message.header(EVENT_HEADER)?.toString();
  if (event === undefined) {
    throw new CupelError(
      `Cupel did not write offset ${message.offset} in partition ${partition} of ${table.topic}: it has no ` +
        `${EVENT_HEADER} header. Give ${table.name} a topic that nothing else writes to.`,
    );
  }
  return event as EventName;
}
