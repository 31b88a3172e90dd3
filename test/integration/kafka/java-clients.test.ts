import { expect, test } from "vitest";
import { encodeHeaders, Outbox } from "../../../src/log/batches/outbox.js";
import { sharedBrokers, uniqueName } from "../../services/kafka.js";
import { readAllWithJava, runKafkaTool, writeWithJava } from "../../services/kafka-java.js";
import { createTopic, join, openLog, readValues, tasksOf } from "./harness.js";

const CODECS = ["none", "gzip", "snappy", "lz4", "zstd"] as const;

/** Enough for several batches, and for several blocks in each. */
const VALUES = Array.from({ length: 6000 }, (_, index) => `värde ${index} ${"abc".repeat(index % 150)}`);

test("Java's consumer reads what is written with every codec", async () => {
  const topic = await createTopic(await openLog(), CODECS.length);
  const timestampMs = Date.now();
  for (const [partition, compression] of CODECS.entries()) {
    const producer = await (await openLog({ compression })).openProducer(uniqueName("task"));
    const outbox = new Outbox(timestampMs);
    for (const value of VALUES) {
      outbox
        .to(topic, partition)
        .add(compression, value, encodeHeaders({ fixed: "yes" }), { name: "last", value: "ü" });
    }
    await producer.commit(outbox, "", []);
  }
  const records = await readAllWithJava(sharedBrokers(), [topic]);
  for (const [partition, codec] of CODECS.entries()) {
    const ofCodec = records.filter((record) => record.partition === partition);
    expect(ofCodec.map((record) => String(record.value))).toEqual(VALUES);
    const headers = { fixed: "yes", last: "ü" };
    expect(ofCodec.at(-1)).toMatchObject({ offset: VALUES.length - 1, timestampMs, key: Buffer.from(codec), headers });
  }
});

test("what Java's producer writes with every codec is read", async () => {
  const log = await openLog();
  const topic = await createTopic(log, CODECS.length);
  const records = CODECS.flatMap((codec, partition) =>
    VALUES.map((value) => ({ topic, partition, codec, key: null, value })),
  );
  await writeWithJava(sharedBrokers(), records);
  for (const partition of CODECS.keys()) {
    expect(await readValues(log, topic, partition)).toEqual(VALUES);
  }
});

test("kafka-consumer-groups shows a running group's lag", async () => {
  const log = await openLog();
  const topic = await createTopic(log);
  const group = uniqueName("group");
  const { membership } = await join(log, { group, instance: "first-instance", tasks: tasksOf("flow", 1) });
  await membership.confirm({ flow: "flow", partition: 0 });
  const outbox = new Outbox(Date.now());
  for (const value of VALUES.slice(0, 9)) {
    outbox.to(topic, 0).add(null, value);
  }
  await (await log.openProducer(uniqueName("task"))).commit(outbox, group, [{ topic, partition: 0, offset: 3 }]);
  const args = ["--bootstrap-server", sharedBrokers().join(), "--describe", "--group", group];
  const shown = await runKafkaTool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", args);
  expect(shown).toMatch(new RegExp(`${topic} +0 +3 +10 +7`));
});
