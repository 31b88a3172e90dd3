import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DELETED_FLAG, EVENT_HEADER, FLAGS_HEADER } from "../../src/flow/headers.js";
import { taskOfKey } from "../../src/flow/keys.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import type { Log } from "../../src/log/log.js";
import { messagesOf } from "../../src/log/scan.js";
import { Fleet } from "../integration/fleet/fleet.js";
import { createTopic, openLog } from "../integration/kafka/harness.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";

const KEYS = 1_000_000;
const PARTITIONS = 2;
const HEAP_MEGABYTES = 192;
const KEYS_PER_APPEND = 20_000;

const LETTERS = { record: "r", mark: "m", open: "o", close: "c" };

async function openFleet(log: Log, items: object) {
  const name = uniqueName("sweep");
  const layers = ["bronze", "silver", "quarantine", "changelog", "route"];
  onTestFinished(() => log.deleteTopics(layers.map((layer) => `${name}.items.${layer}`)));
  const fleet = await Fleet.open({ name, kafka: { brokers: sharedBrokers() }, flows: { items } });
  fleet.nodeOptions = [`--max-old-space-size=${HEAP_MEGABYTES}`];
  fleet.patienceMs = 20 * 60_000;
  return fleet;
}

async function finish(fleet: Fleet, step: string) {
  const startedAtMs = Date.now();
  const member = fleet.start("a", "--once");
  let peakMegabytes = 0;
  await fleet.until("the run ends", () => {
    peakMegabytes = member.peakMegabytes() || peakMegabytes;
    return member.exitCode === 0;
  });
  console.info({ step, seconds: (Date.now() - startedAtMs) / 1000, peakMegabytes });
}

/** Each key that a sweep deletes adds a record, so the count of records tells how far it is. */
async function killHalfWay(fleet: Fleet, recordsBefore: number, deletions: number) {
  const startedAtMs = Date.now();
  const { records, peakMegabytes } = await fleet.killAfter(
    fleet.start("a", "--once"),
    recordsBefore + deletions / 2,
    1000,
  );
  console.info({ step: "until the kill", seconds: (Date.now() - startedAtMs) / 1000, peakMegabytes, records });
  expect(records).toBeLessThan(recordsBefore + deletions);
  expect((await fleet.status()).map(({ note }) => note)).toContain("sweeping all keys");
}

/** Counts the keys by their events, written as letters: capitals for deleted rows. Marks count, but have no order. */
async function keysByEvents(log: Log, topic: string) {
  const events = new Array<string>(KEYS).fill("");
  for (let partition = 0; partition < PARTITIONS; partition++) {
    for await (const messages of messagesOf(log, { topic, partition }, 0)) {
      for (const message of messages) {
        const letter = LETTERS[String(message.header(EVENT_HEADER))] ?? "?";
        const isDeleted = message.header(FLAGS_HEADER)?.includes(DELETED_FLAG);
        const { id } = JSON.parse(String(message.key));
        events[id] = letter === "m" ? letter + events[id] : events[id] + (isDeleted ? letter.toUpperCase() : letter);
      }
    }
  }
  const counts = {};
  for (const [id, letters] of events.entries()) {
    const group = `${id % 10 === 0 ? "tenth" : "other"} ${letters}`;
    counts[group] = (counts[group] ?? 0) + 1;
  }
  return counts;
}

test("a truncate of a million keys, killed half way, deletes each once", async () => {
  const log = await openLog();
  const topic = await createTopic(log, PARTITIONS);
  onTestFinished(() => log.deleteTopics([topic]));
  for (let start = 0; start < KEYS; start += KEYS_PER_APPEND) {
    const outbox = new Outbox(Date.now());
    for (let id = start; id < start + KEYS_PER_APPEND; id++) {
      const key = JSON.stringify({ id });
      outbox.to(topic, taskOfKey(key, PARTITIONS)).add(key, JSON.stringify({ id, op: "U", label: `label ${id}` }));
    }
    await log.append(outbox);
  }
  const fleet = await openFleet(log, { source: { topic }, key: "id", change_type: { field: "op", truncate: "T" } });
  await finish(fleet, "the load before the truncate");

  const outbox = new Outbox(Date.now());
  outbox.to(topic, 0).add(null, JSON.stringify({ op: "T" }));
  await log.append(outbox);
  await killHalfWay(fleet, KEYS, KEYS);
  await finish(fleet, "the rest of the truncate");

  const { name } = fleet.topology;
  expect(await keysByEvents(log, `${name}.items.bronze`)).toEqual({ "tenth mrR": 100_000, "other mrR": 900_000 });
  expect(await keysByEvents(log, `${name}.items.silver`)).toEqual({ "tenth ocO": 100_000, "other ocO": 900_000 });
});

test("a full extract that lacks most of a million keys, killed half way, deletes each of those once", async () => {
  const log = await openLog();
  const source = { files: "extract-*.csv", extract: "full", schema: "id BIGINT, label STRING" };
  const fleet = await openFleet(log, { source, key: "id", partitions: PARTITIONS });
  const writeExtract = (file: string, step: number) => {
    const lines = Array.from({ length: KEYS / step }, (_, index) => `${index * step},label ${index * step}\n`);
    writeFileSync(join(fleet.folder, file), `id,label\n${lines.join("")}`);
  };
  writeExtract("extract-1.csv", 1);
  await finish(fleet, "the first extract");

  writeExtract("extract-2.csv", 10);
  await killHalfWay(fleet, KEYS + 100_000, 900_000);
  await finish(fleet, "the rest of the second extract");

  const { name } = fleet.topology;
  expect(await keysByEvents(log, `${name}.items.bronze`)).toEqual({ "tenth mrr": 100_000, "other mrR": 900_000 });
  expect(await keysByEvents(log, `${name}.items.silver`)).toEqual({ "tenth o": 100_000, "other ocO": 900_000 });
});
