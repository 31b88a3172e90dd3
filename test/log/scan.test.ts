import { expect, it } from "vitest";
import { Outbox } from "../../src/log/batches/outbox.js";
import { MemoryLog } from "../../src/log/memory/memory-log.js";
import { firstMessage, lastMessage, scan, stretchesOf } from "../../src/log/scan.js";

const FIRST = { topic: "t", partition: 0 };
const SECOND = { topic: "t", partition: 1 };

async function open() {
  const log = new MemoryLog();
  await log.createTopics([{ name: "t", partitions: 2, config: {} }]);
  const producer = await log.openProducer("writer");
  const commit = (partition: number, ...keys: string[]) => {
    const outbox = new Outbox(Date.now());
    for (const key of keys) {
      outbox.to("t", partition).add(key, "value");
    }
    return producer.commit(outbox, "group", []);
  };
  return { log, commit };
}

it("reads what the partitions held when it began, and nothing later", async () => {
  const { log, commit } = await open();
  await commit(0, "a", "b");
  await commit(1, "c");
  const stretches = await stretchesOf(log, [FIRST, SECOND], (partition) => (partition === 0 ? 1 : 0));
  await commit(0, "later");
  const keys = [];
  const reached = [];
  for await (const { partition, messages, nextOffset } of scan(log, stretches)) {
    keys.push(...messages.map(({ key }) => String(key)));
    reached[partition] = nextOffset;
  }
  expect(keys).toEqual(["b", "c"]);
  expect(reached).toEqual(stretches.map(({ end }) => end));
  expect(String((await firstMessage(log, stretches[0])).key)).toBe("b");
});

it("finds a key's last message however much follows it", async () => {
  const { log, commit } = await open();
  await commit(0, "wanted", "wanted", ...Array(500).fill("other"));
  expect((await lastMessage(log, FIRST, "wanted")).offset).toBe(1);
  expect(await lastMessage(log, FIRST, "absent")).toBeUndefined();
});
