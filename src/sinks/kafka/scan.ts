import type { Log, Message, TopicPartition } from "../../log/log.js";

const FETCH = { waitMs: 500, maxBytes: 2 * 1024 * 1024 };

/** The committed messages of a stretch of one partition. */
export async function* scan(
  log: Log,
  partition: TopicPartition,
  start: number,
  end: number,
): AsyncGenerator<Message[]> {
  for (let offset = start; offset < end; ) {
    const [fetched] = await log.fetch([{ ...partition, offset }], FETCH);
    yield fetched?.messages.filter((message) => message.offset < end) ?? [];
    offset = fetched?.nextOffset ?? end;
  }
}

export async function* scanAll(log: Log, partition: TopicPartition): AsyncGenerator<Message[]> {
  const [bounds] = await log.bounds([partition]);
  yield* scan(log, partition, bounds?.start ?? 0, bounds?.end ?? 0);
}
