import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import kafkajs from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { CHECKPOINT_KEY } from "../../../src/engine/state/keys.js";
import { partitionsOf } from "../../../src/engine/topics.js";
import { replayFlow, runTopology } from "../../../src/index.js";
import { readMessages } from "../kafka/harness.js";
import { IDS, openAdmin, PARTITIONS, Site } from "./site.js";

async function siteAfterFirstRun() {
  const site = await Site.open();
  await site.send(1);
  await site.runOnce();
  return site;
}

/** Runs the replay that the failure asks for, with the very options that it names. */
async function followRemedy(site: Site, failing: Promise<unknown>, cause: RegExp) {
  const message = await failing.then(
    () => "It did not fail.",
    (error) => error.message,
  );
  expect(message).toMatch(cause);
  const [, flow, options] = /`cupel replay TOPOLOGY (\w+) ([^`]*)`/.exec(message) ?? [];
  await replayFlow(site.topology, flow, {
    from: /--from (\w+)/.exec(options)?.[1],
    inPlace: options.includes("--in-place"),
    skipLost: options.includes("--skip-lost"),
  });
}

test("resetting or deleting the group's offsets doubles nothing, and they are set right again", async () => {
  const site = await siteAfterFirstRun();
  const { log, name } = site.rig;
  const admin = await openAdmin();
  const consumed = async () =>
    (await log.groupOffsets(name))
      .filter(({ topic }) => topic === site.source)
      .reduce((sum, { offset }) => sum + offset, 0);
  await expect.poll(consumed).toBe(IDS.length);

  const partitions = partitionsOf(site.source, PARTITIONS).map(({ partition }) => ({ partition, offset: "0" }));
  await admin.setOffsets({ groupId: name, topic: site.source, partitions });
  expect(await consumed()).toBe(0);
  expect((await site.runOnce()).records).toBe(0);
  await expect.poll(consumed).toBe(IDS.length);

  await admin.deleteGroups([name]);
  expect(await consumed()).toBe(0);
  await site.send(2);
  expect((await site.runOnce("fresh")).records).toBe(IDS.length);
  await site.expectHistory(1, 2);
});

test("input lost to retention stops the flow, and the remedy goes on past the gap", async () => {
  const site = await siteAfterFirstRun();
  const { log } = site.rig;
  await site.send(2);
  for (const partition of partitionsOf(site.source, PARTITIONS)) {
    await log.trim({ ...partition, offset: (await log.bounds([partition]))[0].end });
  }
  await site.send(3);
  await followRemedy(site, site.runOnce(), /Input was lost/);
  await site.runOnce();
  await site.expectHistory(1, 3);
});

test("a source that was made anew and has outgrown the old one is not read from the old offsets", async () => {
  const site = await siteAfterFirstRun();
  await site.rig.log.deleteTopics([site.source]);
  await site.rig.log.createTopics([{ name: site.source, partitions: PARTITIONS, config: {} }]);
  await site.send(2);
  await site.send(3);
  await expect(replayFlow(site.topology, "t", { inPlace: true })).rejects.toThrow(/made anew.* Use --from bronze/);
  await expect(replayFlow(site.topology, "t", { from: "bronze", inPlace: true })).rejects.toThrow(/--skip-lost/);
  await followRemedy(site, site.runOnce(), /Input was lost/);
  await site.runOnce();
  await site.expectHistory(1, 2, 3);
});

test("a deleted changelog stops a running flow and the next run, and the remedy doubles nothing", async () => {
  const site = await siteAfterFirstRun();
  const run = await site.start();
  await run.drain();
  await site.rig.log.deleteTopics([site.topic("changelog")]);
  await site.send(2);
  await expect(run.done).rejects.toThrow(/changelog was deleted or emptied/);
  await followRemedy(site, site.runOnce(), /changelog was deleted or emptied/);
  await site.runOnce();
  await site.expectHistory(1, 2);
});

test("a changelog that was made anew is not taken for a first run", async () => {
  const site = await siteAfterFirstRun();
  const name = site.topic("changelog");
  await site.rig.log.deleteTopics([name]);
  await site.rig.log.createTopics([{ name, partitions: PARTITIONS, config: {} }]);
  await site.send(2);
  await followRemedy(site, site.runOnce("fresh"), /changelog was deleted or emptied/);
  await site.runOnce();
  await site.expectHistory(1, 2);
});

test.each(["bronze", "silver"])("a %s topic that was made anew does not go on without its rows", async (table) => {
  const site = await siteAfterFirstRun();
  const name = site.topic(table);
  await site.rig.log.deleteTopics([name]);
  await site.rig.log.createTopics([{ name, partitions: PARTITIONS, config: { "cleanup.policy": "compact" } }]);
  await site.send(2);
  await followRemedy(site, site.runOnce(), new RegExp(`${table} was deleted or emptied`));
  await site.runOnce();
  await site.expectHistory(1, 2);
});

test("a table's topic that is made anew during a run stops the flow, and keeps it stopped", async () => {
  const site = await siteAfterFirstRun();
  // So seldom that it is a write which finds the new topic.
  const runtime = { ...site.topology.runtime, partition_poll_ms: 600_000 };
  const run = await runTopology({ ...site.topology, runtime }, { logger: site.rig.logger });
  run.done.catch(() => {});
  onTestFinished(() => run.stop().catch(() => {}));
  await run.drain();
  const name = site.topic("silver");
  await site.rig.log.deleteTopics([name]);
  await site.rig.log.createTopics([{ name, partitions: PARTITIONS, config: { "cleanup.policy": "compact" } }]);
  await site.send(2);
  await expect(run.done).rejects.toThrow(/silver was deleted or emptied/);
  await followRemedy(site, site.runOnce(), /silver was deleted or emptied/);
  await site.runOnce();
  // The commit that found the new topic has closed versions which that never had.
  site.rig.isCompacted = true;
  await site.expectHistory(1, 2);
});

test("a lost disk and a stale one are both restored from a changelog that Kafka has compacted", async () => {
  const site = await siteAfterFirstRun();
  const name = site.topic("changelog");
  const eager = { "cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0" };
  const configEntries = Object.entries(eager).map(([name, value]) => ({ name, value }));
  const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name, configEntries }];
  await (await openAdmin()).alterConfigs({ validateOnly: false, resources });
  const firstCheckpoint = async () =>
    (await readMessages(site.rig.log, name)).find(({ key }) => String(key) === CHECKPOINT_KEY)?.offset;
  const beforeCompaction = await firstCheckpoint();
  await site.send(3);
  await site.runOnce("b");
  await expect.poll(firstCheckpoint).toBeGreaterThan(beforeCompaction);

  await site.send(2);
  await site.runOnce("fresh");
  await site.send(4);
  await site.runOnce("a");
  await site.expectHistory(1, 2, 3, 4);
});

test("a corrupt store is rebuilt from the changelog", async () => {
  const site = await siteAfterFirstRun();
  // Opening a store turns its log into a table file.
  await site.runOnce();
  const damaged = [/^MANIFEST/, /\.ldb$/].flatMap((kind, partition) => {
    const folder = join(site.topology.dataDir, "state", site.rig.name, "t", String(partition));
    return readdirSync(folder).flatMap((file) => (kind.test(file) ? join(folder, file) : []));
  });
  for (const file of damaged) {
    writeFileSync(file, readFileSync(file).reverse());
  }
  await site.send(2);
  expect((await site.runOnce()).records).toBe(IDS.length);
  expect(site.rig.logs.filter((line) => line.includes("rebuilt from the changelog"))).toHaveLength(PARTITIONS);
  await site.expectHistory(1, 2);
});
