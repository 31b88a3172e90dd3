import assert from "node:assert/strict";
import type { Log } from "../../src/log/log.js";
import { outboxOf, type Row, readValues } from "./messages.js";

const PARTITIONS = [0, 1, 2];

/** The commit's number goes to three partitions, a compacted topic and the group's offset, so all must agree. */
export async function runRounds(log: Log, rounds: number, onCommitted: (count: number) => void) {
  await log.createTopics([
    { name: "events", partitions: PARTITIONS.length, config: {} },
    { name: "latest", partitions: 1, config: { "cleanup.policy": "compact" } },
  ]);
  const producer = await log.openProducer("writer");
  for (let count = (await committedCount(log)) + 1; count <= rounds; count++) {
    const rows = PARTITIONS.map((partition): Row => ["events", partition, null, String(count).padEnd(300)]);
    const outbox = outboxOf([...rows, ["latest", 0, "count", String(count)]]);
    await producer.commit(outbox, "group", [{ topic: "events", partition: 0, offset: count }]);
    onCommitted(count);
    if (count % 7 === 0) {
      await log.compact("latest");
    }
    if (count % 8 === 0) {
      await log.trim({ topic: "events", partition: 2, offset: count - 1 });
    }
  }
}

export async function committedCount(log: Log) {
  return (await log.groupOffsets("group"))[0]?.offset ?? 0;
}

/** Checks that the log holds whole commits only, and returns how many. */
export async function checkRounds(log: Log) {
  const count = await committedCount(log);
  if ((await log.describeTopics(["events"])).size > 0) {
    const all = Array.from({ length: count }, (_, index) => index + 1);
    for (const partition of PARTITIONS) {
      const [bounds] = await log.bounds([{ topic: "events", partition }]);
      assert.deepEqual((await readValues(log, "events", partition)).map(Number), all.slice(bounds?.start));
    }
    assert.equal(Number((await readValues(log, "latest")).at(-1) ?? 0), count);
  }
  return count;
}
