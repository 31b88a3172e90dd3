import { expect } from "vitest";
import { partitionsOf } from "../../src/engine/topics.js";
import type { Log } from "../../src/log/log.js";
import { messagesOf as scanPartition } from "../../src/log/scan.js";
import { startWithSinks } from "../../src/sinks/run.js";
import type { Rig } from "../engine/random/rig.js";

export const FLOW = { key: ["id"], sequence_by: ["at"], modified_at: "at" };
export const PATIENCE = { timeout: 60_000, interval: 50 };

/** Sends the rows, and runs flows and sinks until they are done. */
export async function feed(rig: Rig, ...rows: unknown[]) {
  await rig.send(rows.map((value) => ({ value })));
  const run = await startWithSinks(rig.topology, { ...rig.options, once: true });
  await run.done;
  return run.sinks()[0];
}

export async function messagesOf(log: Log, topic: string) {
  const messages = [];
  for (const partition of partitionsOf(topic, (await log.describeTopics([topic])).get(topic).partitions)) {
    for await (const chunk of scanPartition(log, partition)) {
      for (const message of chunk) {
        const header = (name) => message.header(`cupel.${name}`)?.toString();
        const [key, value] = [String(message.key), message.value?.toString() ?? null];
        messages.push({ key, value, event: header("event"), position: header("position"), reason: header("reason") });
      }
    }
  }
  return messages;
}

/** What compaction would leave of a topic, as sorted JSON. */
export async function compacted(log: Log, topic: string) {
  const last = new Map((await messagesOf(log, topic)).map(({ key, value }) => [key, value]));
  return [...last.values()].filter((value) => value !== null).sort();
}

export async function expectCopy(rig: Rig, log: Log, topic: string, table = "silver") {
  const rows = await compacted(rig.log, `${rig.name}.t.${table}`);
  expect(rows).not.toEqual([]);
  await expect.poll(() => compacted(log, topic), PATIENCE).toEqual(rows);
}
