import { createHook } from "node:async_hooks";
import { Kafka, logLevel, Partitioners } from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { CupelError, FencedError } from "../../../src/errors.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { OffsetOutOfRangeError } from "../../../src/log/log.js";
import { sharedBrokers, uniqueName } from "../../services/kafka.js";
import { createTopic, join, openLog, outboxOf, readMessages, readValues, tasksOf } from "./harness.js";

// Each test is a fault of kafkajs's own consumer or producer that the log must not have.

/** A transaction of another client, which unlike ours can be held open and aborted. */
async function foreignTransaction(transactionalId = uniqueName("foreign")) {
  const kafka = new Kafka({ brokers: sharedBrokers(), logLevel: logLevel.NOTHING });
  const retry = { initialRetryTime: 5, retries: 20 };
  const producer = kafka.producer({ transactionalId, retry, createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  const transaction = await producer.transaction();
  const send = (topic: string, value: string, key: Buffer | string = "key") =>
    transaction.send({ topic, messages: [{ key, value, partition: 0 }] });
  return { transaction, send };
}

test("overlapping aborted transactions stay hidden", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const [outer, inner] = [await foreignTransaction(), await foreignTransaction()];
  await outer.send(topic, "outer");
  await inner.send(topic, "inner");
  await inner.transaction.abort();
  await outer.send(topic, "outer again");
  await outer.transaction.abort();
  await log.append(outboxOf(topic, ["kept"]));
  await expect.poll(() => readValues(log, topic)).toEqual(["kept"]);
});

test("a key of four zero bytes is not taken for an abort marker", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const aborted = await foreignTransaction();
  await aborted.send(topic, "looks like a marker", Buffer.alloc(4));
  await aborted.send(topic, "after it");
  await aborted.transaction.abort();
  const committed = await foreignTransaction();
  await committed.send(topic, "kept", Buffer.alloc(4));
  await committed.transaction.commit();
  await expect.poll(() => readValues(log, topic)).toEqual(["kept"]);
});

test("a fetch moves past batches that compaction emptied", async () => {
  const log = await openLog({ compression: "none" });
  const config = { "cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0" };
  const topic = await createTopic(log, 1, { ...config, "delete.retention.ms": "0" });
  // The cleaner keeps a producer's last batch as an empty shell.
  const first = await log.openProducer(uniqueName("first"));
  await first.commit(outboxOf(topic, ["a", "b", "c"]), "", []);
  const second = await log.openProducer(uniqueName("second"));
  // Too large to come along in a small fetch, which then holds nothing but the shells.
  const large = "x".repeat(100_000);
  await expect
    .poll(
      async () => {
        await second.commit(outboxOf(topic, [large]), "", []);
        return (await readMessages(log, topic))[0].offset;
      },
      { interval: 200 },
    )
    .toBeGreaterThan(2);
  const [fetched] = await log.fetch([{ topic, partition: 0, offset: 0 }], { waitMs: 0, maxBytes: 1 });
  expect(fetched.messages).toEqual([]);
  expect(fetched.nextOffset).toBeGreaterThanOrEqual(3);
  expect((await readValues(log, topic)).at(-1)).toBe(large);
});

test("a take-over ends the open transaction, and the old owner cannot commit offsets", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const [id, group] = [uniqueName("task"), uniqueName("group")];
  const crashed = await foreignTransaction(id);
  await crashed.send(topic, "pending");
  expect(await log.bounds([{ topic, partition: 0 }])).toEqual([{ start: 0, end: 0, written: 1 }]);

  const zombie = await log.openProducer(id);
  expect(await log.bounds([{ topic, partition: 0 }])).toEqual([{ start: 0, end: 2, written: 2 }]);
  const owner = await log.openProducer(id);
  await owner.commit(new Outbox(Date.now()), group, [{ topic, partition: 0, offset: 1 }]);
  const late = zombie.commit(new Outbox(Date.now()), group, [{ topic, partition: 0, offset: 99 }]);
  await expect(late).rejects.toThrow(FencedError);
  await expect.poll(() => log.groupOffsets(group)).toEqual([{ topic, partition: 0, offset: 1 }]);
});

test("back-to-back transactions succeed, also with offsets alone", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const group = uniqueName("group");
  const producer = await log.openProducer(uniqueName("task"));
  for (let offset = 1; offset <= 40; offset++) {
    const outbox = outboxOf(topic, offset % 2 === 0 ? [String(offset)] : []);
    await producer.commit(outbox, group, [{ topic, partition: 0, offset }]);
  }
  expect(await readValues(log, topic)).toHaveLength(20);
  await expect.poll(() => log.groupOffsets(group)).toEqual([{ topic, partition: 0, offset: 40 }]);
});

test("a refused commit leaves nothing open, and a new producer goes on", async () => {
  const log = await openLog({ compression: "none" });
  const [topic, small] = [await createTopic(log), await createTopic(log, 1, { "max.message.bytes": "1000" })];
  const id = uniqueName("task");
  const outbox = outboxOf(topic, ["lost"]);
  outbox.to(small, 0).add(null, "x".repeat(2000));
  await expect((await log.openProducer(id)).commit(outbox, "", [])).rejects.toThrow(/max\.message\.bytes/);
  await expect.poll(() => log.bounds([{ topic, partition: 0 }])).toEqual([{ start: 0, end: 2, written: 2 }]);
  await (await log.openProducer(id)).commit(outboxOf(topic, ["kept"]), "", []);
  expect(await readValues(log, topic)).toEqual(["kept"]);
});

test.each([1, 50])("offset %i, which is out of range, is an error and not a reset", async (offset) => {
  const log = await openLog();
  const topic = await createTopic(log);
  await log.append(outboxOf(topic, ["a", "b", "c"]));
  await log.trim({ topic, partition: 0, offset: 2 });
  const fetched = log.fetch([{ topic, partition: 0, offset }], { waitMs: 1000, maxBytes: 1000 });
  await expect(fetched).rejects.toThrow(OffsetOutOfRangeError);
});

test("an idle member heartbeats past its session timeout, and sets no millisecond timer", async () => {
  const log = await openLog({ session_timeout_ms: 3000 });
  const topic = await createTopic(log);
  const member = await join(log, { group: uniqueName("group"), instance: "idle", tasks: tasksOf("flow", 2) });
  expect(await member.membership.confirm({ flow: "flow", partition: 1 })).toBe(true);
  let timers = 0;
  const hook = createHook({
    init(_id, type) {
      timers += type === "Timeout" ? 1 : 0;
    },
  }).enable();
  await log.fetch([{ topic, partition: 0, offset: 0 }], { waitMs: 4000, maxBytes: 1000 });
  hook.disable();
  expect(timers).toBeLessThan(100);
  expect(await member.membership.confirm({ flow: "flow", partition: 1 })).toBe(true);
  expect(member.assignments).toEqual([tasksOf("flow", 2)]);
});

test("a commit of 300,000 messages goes in batches that a default topic takes", async () => {
  const log = await openLog({ compression: "none" });
  const topic = await createTopic(log);
  const values = Array.from({ length: 300_000 }, (_, index) => `value ${index}`);
  const producer = await log.openProducer(uniqueName("task"));
  expect(await producer.commit(outboxOf(topic, values), "", [])).toEqual([{ topic, partition: 0, offset: 300_000 }]);
  expect((await readValues(log, topic)).join() === values.join()).toBe(true);
});

test("a record timestamp hours ahead is an error that points to the clock", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const outbox = new Outbox(Date.now() + 5 * 3_600_000);
  outbox.to(topic, 0).add(null, "early");
  const error = await log.append(outbox).catch((caught) => caught);
  expect(error.constructor).toBe(CupelError);
  expect(error.message).toMatch(/clock/);
});
