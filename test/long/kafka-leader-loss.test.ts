import { expect, onTestFinished, test } from "vitest";
import { RetriableError } from "../../src/errors.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { createTopic, join, openLog, readValues } from "../integration/kafka/harness.js";
import { startCluster } from "../services/kafka.js";
import { readAllWithJava } from "../services/kafka-java.js";

const PARTITIONS = [0, 1, 2];
const COMMITS_PER_PHASE = 20;

test("every commit lands once while each of three brokers is killed in turn", async () => {
  const cluster = await startCluster({ nodes: 3, heapMb: 512 });
  onTestFinished(() => cluster.stop());
  const log = await openLog({ brokers: cluster.brokers });
  const topic = await createTopic(log, PARTITIONS.length);
  const task = { flow: "flow", partition: 0 };
  const member = await join(log, { group: "group", instance: "one", tasks: [task] });
  let target = 0;

  // As a task does: after any fault take over anew, and let the log say how far things got.
  async function commitMore() {
    target += COMMITS_PER_PHASE;
    for (;;) {
      try {
        const producer = await log.openProducer("task");
        for (let next = (await readValues(log, topic)).length; next < target; next++) {
          const outbox = new Outbox(Date.now());
          for (const partition of PARTITIONS) {
            outbox.to(topic, partition).add(null, String(next));
          }
          await producer.commit(outbox, "group", [{ topic, partition: 0, offset: next }]);
        }
        return;
      } catch (error) {
        expect(error).toBeInstanceOf(RetriableError);
      }
    }
  }

  await commitMore();
  for (const node of cluster.nodes) {
    const [{ end }] = await log.bounds([{ topic, partition: 0 }]);
    const committing = commitMore();
    await log.fetch([{ topic, partition: 0, offset: end }], { waitMs: 60_000, maxBytes: 1000 });
    await node.kill();
    await committing;
    await expect.poll(() => member.membership.confirm(task)).toBe(true);
    await node.start();
    await commitMore();
  }

  const records = await readAllWithJava(cluster.brokers, [topic]);
  for (const partition of PARTITIONS) {
    const values = records.filter((record) => record.partition === partition).map(({ value }) => Number(String(value)));
    expect(values).toEqual(Array.from({ length: target }, (_, index) => index));
  }
  expect(member.failures).toEqual([]);
});
