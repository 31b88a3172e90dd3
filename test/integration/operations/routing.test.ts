import { expect, test } from "vitest";
import { IDS, openAdmin, PARTITIONS, Site } from "./site.js";

const WEEK_MS = String(7 * 24 * 3_600_000);

test("a flow's topics are created with its partitions and the settings that readers rely on", async () => {
  const site = await Site.open();
  await site.runOnce();
  const table = { "cleanup.policy": "compact", "min.compaction.lag.ms": WEEK_MS, "delete.retention.ms": WEEK_MS };
  const forEver = { "cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1" };
  const expected = [
    [site.topic("bronze"), PARTITIONS, table],
    [site.topic("silver"), PARTITIONS, table],
    [site.topic("quarantine"), PARTITIONS, table],
    [site.topic("changelog"), PARTITIONS, { "cleanup.policy": "compact", "delete.retention.ms": WEEK_MS }],
    [site.topic("route"), PARTITIONS, forEver],
    [`${site.rig.name}.control`, 1, forEver],
  ] as const;
  for (const [topic, partitions, config] of expected) {
    expect((await site.rig.log.describeTopics([topic])).get(topic), topic).toEqual({ partitions });
    expect(await site.rig.log.topicConfig(topic), topic).toMatchObject(config);
  }
});

test("a source that is keyed by something else, and gains partitions under a run, gives one history per key", async () => {
  const site = await Site.open();
  const run = await site.start();
  await site.send(1);
  await site.send(2);
  await run.drain();

  await (await openAdmin()).createPartitions({ topicPartitions: [{ topic: site.source, count: 5 }] });
  await expect
    .poll(async () => (await site.rig.log.describeTopics([site.source])).get(site.source)?.partitions)
    .toBe(5);
  await site.send(3, { partitions: 5 });
  // No drain here: the run has to find the partitions by itself.
  await expect.poll(() => run.counts()[0].records).toBe(3 * IDS.length);
  await run.drain();
  await site.expectHistory(1, 2, 3);
});

test("two topics of different widths merge into one history per key", async () => {
  const site = await Site.open();
  const other = `${site.source}-other`;
  await site.rig.log.createTopics([{ name: other, partitions: 3, config: {} }]);
  await site.configure({ source: [{ topic: site.source }, { topic: other }] });
  await site.send(1);
  await site.send(3);
  await site.send(2, { topic: other, partitions: 3 });
  await site.runOnce();
  await site.expectHistory(1, 2, 3);
});

test("two instances that start together load a file once", async () => {
  const lines = IDS.map((id) => `${JSON.stringify({ id, step: 1, label: "v1" })}\n`);
  const site = await Site.open(
    { source: { files: "*.jsonl" }, partitions: PARTITIONS },
    { "rows.jsonl": lines.join("") },
  );
  const counts = await Promise.all([site.runOnce("a"), site.runOnce("b")]);
  expect(counts[0].records + counts[1].records).toBe(IDS.length);
  expect((await site.runOnce("c")).records).toBe(0);
  await site.expectHistory(1);
});

test("--once beside another member waits for that member's tasks too", async () => {
  const site = await Site.open();
  const resident = await site.start("a");
  await site.untilOwned();
  await site.send(1);
  await site.send(2);
  await site.runOnce("b");
  await site.expectHistory(1, 2);

  await site.send(3);
  await resident.drain();
  await site.expectHistory(1, 2, 3);
});
