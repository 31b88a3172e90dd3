import { CupelError } from "../errors.js";
import type { Log, Message, Position, TopicPartition } from "../log/log.js";
import type { Topology } from "../topology/plan.js";
import { EVENT_HEADER, type EventName } from "./headers.js";
import type { Table } from "./resolve.js";

export interface TableEvent {
  readonly event: EventName;
  /** JSON text, whatever the topic's format. */
  readonly key: string;
  /** The whole row as JSON text, or null if it no longer exists. */
  readonly value: string | null;
  readonly partition: number;
  readonly offset: number;
  readonly message: Message;
}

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

/** A table's committed events, in order within each partition, and so within each key. */
export async function* readEvents(
  log: Log,
  _topology: Topology,
  table: Table,
  options: ReadOptions = {},
): AsyncGenerator<TableEvent[]> {
  const { follow = false, signal } = options;
  const partitions = await partitionsOf(log, table, options.partitions);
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
        yield wanted.map((message) => toEvent(table, partition, message));
      }
    }
  }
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

function toEvent(table: Table, partition: number, message: Message): TableEvent {
  const { offset } = message;
  const event = message.header(EVENT_HEADER)?.toString() as EventName | undefined;
  if (event === undefined || message.key === null) {
    throw new CupelError(
      `Cupel did not write offset ${offset} in partition ${partition} of ${table.topic}: it has no key or no ` +
        `${EVENT_HEADER} header. Give ${table.name} a topic that nothing else writes to.`,
    );
  }
  return { event, key: message.key.toString(), value: message.value?.toString() ?? null, partition, offset, message };
}
