import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { MissingTopicError } from "../../../src/log/log.js";
import { uniqueName } from "../../services/kafka.js";
import { connect, createTopic, join, openLog, outboxOf, tasksOf } from "./harness.js";

const FOR_EVER = { waitMs: 3_600_000, maxBytes: 100_000 };

test("fetches that wait at different times, and on the same partition, are all woken", async () => {
  const log = await openLog();
  const topic = await createTopic(log, 8);
  const waiting = [];
  for (let index = 0; index < 16; index++) {
    waiting.push(log.fetch([{ topic, partition: index % 8, offset: 0 }], FOR_EVER));
    await log.bounds([{ topic, partition: 0 }]);
  }
  for (let partition = 7; partition >= 0; partition--) {
    await log.append(outboxOf(topic, [`for ${partition}`], partition));
    for (const [fetched] of [await waiting[partition], await waiting[partition + 8]]) {
      expect(fetched.messages.map((message) => String(message.value))).toEqual([`for ${partition}`]);
    }
  }
});

test("concurrent fetches each get a batch that is larger than their limit", async () => {
  const log = await openLog();
  const topic = await createTopic(log, 4);
  const outbox = new Outbox(Date.now());
  const positions = [0, 1, 2, 3].map((partition) => ({ topic, partition, offset: 0 }));
  for (const { partition } of positions) {
    outbox.to(topic, partition).add(null, randomBytes(500_000));
  }
  await log.append(outbox);
  const results = await Promise.all(positions.map((position) => log.fetch([position], { waitMs: 0, maxBytes: 10 })));
  expect(results.map(([fetched]) => fetched.messages.length)).toEqual([1, 1, 1, 1]);
});

test("a waiting fetch learns that its topic was deleted", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const outcome = log.fetch([{ topic, partition: 0, offset: 0 }], FOR_EVER).catch((error) => error);
  await log.deleteTopics([topic]);
  expect(await outcome).toBeInstanceOf(MissingTopicError);
});

test("closing ends waiting fetches, and leaves no socket or timer", async () => {
  const handles = () => process.getActiveResourcesInfo().filter((type) => /TCP|Timeout/.test(type)).length;
  const before = handles();
  const log = await connect();
  const topic = await createTopic(log);
  const outcome = log.fetch([{ topic, partition: 0, offset: 0 }], FOR_EVER).catch((error) => error);
  const { membership } = await join(log, { group: uniqueName("group"), instance: "one", tasks: tasksOf("flow", 1) });
  await membership.confirm({ flow: "flow", partition: 0 });
  expect(handles()).toBeGreaterThan(before);
  await log.close();
  expect((await outcome).message).toMatch(/closed/);
  await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
  expect(handles()).toBeLessThanOrEqual(before);
});
