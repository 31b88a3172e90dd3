import { Outbox } from "../../src/log/batches/outbox.js";
import type { Log, Message } from "../../src/log/log.js";

export type Row = [topic: string, partition: number, key: string | null, value: string | null];

export const AT_ONCE = { waitMs: 0, maxBytes: 1_000_000 };

export function outboxOf(rows: Row[], timestampMs = Date.now()) {
  const outbox = new Outbox(timestampMs);
  for (const [topic, partition, key, value] of rows) {
    outbox.to(topic, partition).add(key, value);
  }
  return outbox;
}

/** All that is committed in a partition, up to `until` or else its present end. */
export async function readAll(log: Log, topic: string, partition = 0, until?: number): Promise<Message[]> {
  const [bounds] = await log.bounds([{ topic, partition }]);
  const messages: Message[] = [];
  for (let offset = bounds?.start ?? 0; offset < (until ?? bounds?.end ?? 0); ) {
    const [fetched] = await log.fetch([{ topic, partition, offset }], { waitMs: 200, maxBytes: 1_000_000 });
    messages.push(...(fetched?.messages ?? []));
    offset = fetched?.nextOffset ?? offset;
  }
  return messages;
}

export async function readValues(...args: Parameters<typeof readAll>) {
  return (await readAll(...args)).map((message) => message.value?.toString() ?? null);
}
