import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import type { Manifest } from "../../../src/engine/control/manifest.js";
import { drop } from "../../../src/engine/operations/drop.js";
import { parseStart } from "../../../src/engine/replay/parse-start.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { startRun } from "../../../src/engine/run.js";
import { readCheckpoint } from "../../../src/engine/task/checkpoint.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { Rig } from "../random/rig.js";
import { landing } from "./landing.js";

const DAY_MS = 86_400_000;
const FLOW = {
  key: "k",
  change_type: { field: "op", delete: ["D"] },
  silver: { strategy: "upsert", deletes: "remove" },
};
const NEXT = { next: { source: { flow: "t.silver" }, key: "k", silver: { strategy: "upsert", deletes: "remove" } } };
const MISSED = /Removed rows may have been missed: next .* partition 0 of rig\.t\.\w+ .*delete\.retention\.ms/;

const put = (k: number) => ({ k, op: "U" });
const remove = (k: number) => ({ k, op: "D" });
const pass = (days: number) => vi.setSystemTime(Date.now() + days * DAY_MS);
const replayNext = (rig: Rig, from: string, skipsLost = false) =>
  replay(rig.topology, "next", { ...rig.options, from: parseStart(from, skipsLost), inPlace: true });

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now(), shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
});

async function chain() {
  const rig = await Rig.open(FLOW, { more: NEXT, log: new MemoryLog({ now: () => Date.now() }) });
  rig.isCompacted = true;
  await rig.feed(put(1), put(2));
  return rig;
}

/** The first flow goes on alone, and the other comes back after that many days. */
async function afterStop(rig: Rig, rows: object[], days: number) {
  await rig.configure(FLOW);
  await rig.feed(...rows);
  pass(days);
  await rig.log.compact("rig.t.silver");
  await rig.configure(FLOW, NEXT);
  return rig;
}

describe("a flow that was stopped until a retraction had expired", () => {
  it.each([
    ["is the last event", [remove(1)]],
    ["comes first", [remove(1), put(3)]],
    ["lies between others", [put(3), remove(1), put(4)]],
  ])("fails at each start, and takes nothing in, if that %s", async (_, rows) => {
    const rig = await afterStop(await chain(), rows, 8);
    await expect(rig.run()).rejects.toThrow(MISSED);
    await expect(rig.run()).rejects.toThrow(MISSED);
    expect(await rig.show("next.silver", "k")).toEqual(["1", "2"]);
  });

  it("has the right rows once it is dropped", async () => {
    const rig = await afterStop(await chain(), [remove(1), put(3)], 8);
    await expect(rig.run()).rejects.toThrow("`cupel drop TOPOLOGY next --yes`");
    await drop(rig.topology, "next", rig.options);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["2", "3"]);
  });

  it("goes on past the gap only under --skip-lost", async () => {
    const rig = await afterStop(await chain(), [remove(1), put(3)], 8);
    await replayNext(rig, "bronze");
    await expect(rig.run()).rejects.toThrow("--from bronze --in-place --skip-lost");
    await replayNext(rig, "bronze", true);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["1", "2", "3"]);
  });

  it("is mended by a replay, if it reads bronze", async () => {
    const more = { next: { source: { flow: "t.bronze" }, key: "k" } };
    const { rig, load, configure } = await landing({ extract: "full", dated_names: true }, { partitions: 1 }, more);
    rig.isCompacted = true;
    await load("2024-01-01.csv", 1, "k,v\na,1\nb,1\n");
    await load("2024-01-05.csv", 2, "k,v\na,1\n");
    rig.topology = { ...rig.topology, flows: rig.topology.flows.slice(0, 1) };
    // The key was gone by the third already, so its delete of the fifth is retracted.
    await load("2024-01-03.csv", 3, "k,v\na,1\n");
    pass(8);
    await rig.log.compact("rig.t.bronze", true);
    await configure({});
    await expect(rig.run()).rejects.toThrow("`cupel replay TOPOLOGY next --in-place`");
    await replayNext(rig, "start");
    await rig.run();
    expect(await rig.show("next.bronze", "k", "sys_job_id")).toEqual(await rig.show("bronze", "k", "sys_job_id"));
  });

  it("fails too if its checkpoint is from the first release", async () => {
    const rig = await chain();
    const manifest = { topics: { changelog: "rig.next.changelog" } } as Manifest;
    const checkpoint = await readCheckpoint(rig.log, manifest, 0);
    const outbox = new Outbox(Date.now());
    const text = JSON.stringify(checkpoint, (name, value) => (name === "safeSinceMs" ? undefined : value));
    outbox.to(manifest.topics.changelog, 0).add("!checkpoint", text);
    await rig.log.append(outbox);
    rig.loseDisk();
    await afterStop(rig, [remove(1)], 8);
    await expect(rig.run()).rejects.toThrow(MISSED);
  });
});

describe("a flow goes on", () => {
  it("after a stop that is shorter than the retention", async () => {
    const rig = await afterStop(await chain(), [put(1), remove(1), put(3)], 6);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["2", "3"]);
  });

  it("after a long stop in which compaction has removed nothing unread", async () => {
    const rig = await afterStop(await chain(), [put(3), put(4)], 30);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["1", "2", "3", "4"]);
  });

  it("after a long stop, if all that is gone came after a young event", async () => {
    const rig = await chain();
    pass(30);
    await afterStop(rig, [put(3), put(4), remove(4)], 1);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["1", "2", "3"]);
  });

  it("that begins on a table whose retractions have expired", async () => {
    const rig = await Rig.open(FLOW, { log: new MemoryLog({ now: () => Date.now() }) });
    await afterStop(rig, [put(1), put(2), remove(1), put(3)], 30);
    await rig.run();
    await afterStop(rig, [put(4), remove(4)], 1);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["2", "3"]);
  });

  it("that ran while the table was quiet for longer than the retention", async () => {
    const rig = await chain();
    const run = await startRun(rig.topology, rig.options);
    await run.drain();
    const commits = () => run.counts().find(({ flow }) => flow === "next").commits;
    const before = commits();
    pass(30);
    await expect.poll(commits).toBeGreaterThan(before);
    await run.stop();
    await afterStop(rig, [put(3), remove(3), put(4)], 1);
    await rig.run();
    expect(await rig.show("next.silver", "k")).toEqual(["1", "2", "4"]);
  });
});
