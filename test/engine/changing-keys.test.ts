import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { forget } from "../../src/engine/operations/forget.js";
import { loadTopology, runTopology } from "../../src/index.js";
import { silentLogger } from "../../src/logger.js";
import { folderWith } from "../flow/topology/harness.js";
import { change, current, DEBEZIUM, deliver, replayFrom } from "./database-changes.js";
import { Rig } from "./random/rig.js";

const FLOW = { source: DEBEZIUM };
const IDS = [1, 2, 3, 4, 5, 6];

describe("message keys that gain a column", () => {
  async function stopped() {
    const rig = await Rig.open(FLOW, { partitions: 3 });
    await deliver(rig, change("c", { id: 1 }, { site: "a", v: "x" }));
    const widened = { ...change("u", { id: 1, site: "a" }, { v: "y" }), partition: 2 };
    await expect(deliver(rig, widened)).rejects.toThrow(/set `key: \[id\]`.*set `key: \[id, site\]`.*--from bronze/);
    expect(await rig.show("bronze", "v")).toEqual(["x"]);
    return rig;
  }

  it("stop the flow, which goes on under the old key", async () => {
    const rig = await stopped();
    await rig.configure({ ...FLOW, key: "id" });
    await rig.run();
    expect(await current(rig, "v")).toEqual(['"y"']);
    expect(rig.logs.at(-1)).toMatch(/key has changed from \[id\] to \[id, site\]/);
  });

  it("stop the flow, which goes on under the new key after a replay", async () => {
    const rig = await stopped();
    await rig.configure({ ...FLOW, key: ["id", "site"] });
    await expect(rig.run()).rejects.toThrow(/key was \["id"\]/);
    await replayFrom(rig, "bronze", { inPlace: true });
    await rig.run();
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["x false", "y true"]);
  });

  it("leave a row alive that was deleted under the old key, say so, and end it with a snapshot", async () => {
    const rig = await Rig.open(FLOW);
    await deliver(rig, change("c", { id: 1 }, { site: "a" }), change("d", { id: 1 }, {}, { id: 1, site: "" }));
    const read = change("r", { id: 2, site: "a" });
    Object.assign(read.value.source, { snapshot: "last" });
    await expect(deliver(rig, read)).rejects.toThrow(/--in-place`, and take a new snapshot with `snapshots: full`/);
    await rig.configure({ source: { ...DEBEZIUM, snapshots: "full" }, key: ["id", "site"] });
    await replayFrom(rig, "bronze", { inPlace: true });
    expect(rig.logs.join()).toMatch(/key of t gains site\..* the old row stays alive.* take a new snapshot/);
    await rig.run();
    expect(await current(rig, "id")).toEqual(["2"]);
  });

  it("let only one kind in where two tasks begin with different ones", async () => {
    const rig = await Rig.open(FLOW, { partitions: 2 });
    const messages = [change("c", { id: 1 }, { site: "a" }), { ...change("u", { id: 1, site: "a" }), partition: 1 }];
    await expect(deliver(rig, ...messages)).rejects.toThrow(/The key had the columns/);
    expect((await current(rig, "id")).length).toBeLessThan(2);
  });
});

describe("a key that changes between number and text", () => {
  it.each([
    [1, String, Number],
    [4, Number, String],
    [4, String, Number],
  ])("stops %i tasks at a live twin, and a declared type and a replay carry it on", async (partitions, was, is) => {
    const rig = await Rig.open(FLOW, { partitions });
    await deliver(rig, ...IDS.map((id) => change("c", { id: was(id) }, { v: "x" })));
    await deliver(rig, change("c", { id: is(7) }, { v: "y" }));
    const updates = IDS.map((id) => change("u", { id: is(id) }, { v: "y" }));
    await expect(deliver(rig, ...updates)).rejects.toThrow(/is alive.*declare `id STRING`.*--from bronze --in-place/);
    expect(await current(rig, "v")).toHaveLength(7);

    await rig.configure({ source: { ...DEBEZIUM, schema: "id STRING" } });
    await replayFrom(rig, "bronze", { inPlace: true });
    await rig.run();
    expect(await current(rig, "id", "v")).toEqual([...IDS, 7].map((id) => `"${id}" "y"`));
  });

  it.each(IDS)("stops where the twin %i came first", async (id) => {
    const rig = await Rig.open({ key: "id" }, { partitions: 3 });
    await rig.feed({ id: 0 }, { id: String(id) });
    await expect(rig.feed({ id })).rejects.toThrow(/alive twice/);
    expect(await current(rig, "id")).toEqual([`"${id}"`, "0"]);
  });

  it("stops at the first record whose schema says so", async () => {
    const typed = (type, id) => ({ schema: { type: "struct", fields: [{ field: "id", type }] }, payload: { id } });
    const rig = await Rig.open({ key: "id" });
    await rig.feed(typed("int32", 1));
    await expect(rig.feed(typed("string", "c0ffee"))).rejects.toThrow(/changed its type/);
  });

  it("stops at a later file, and goes on if the two are declared to be different rows", async () => {
    const baseDir = folderWith({ "1.jsonl": '{"id":1}', "2.jsonl": '{"id":2}\n{"id":"1"}' });
    const rig = await Rig.open({ source: { files: "*.jsonl" }, key: "id" }, { baseDir });
    await expect(rig.run()).rejects.toThrow(/2\.jsonl.*`id VARIANT`/);
    await rig.configure({ source: { files: "*.jsonl", schema: "id VARIANT" }, key: "id" });
    await rig.run();
    expect(await current(rig, "id")).toEqual(['"1"', "1", "2"]);
  });

  it("is none where the first file has both", async () => {
    const baseDir = folderWith({ "1.jsonl": '{"id":1}\n{"id":"1"}', "2.jsonl": '{"id":2}\n{"id":"2"}' });
    const rig = await Rig.open({ source: { files: "*.jsonl" }, key: "id", partitions: 3 }, { baseDir });
    await rig.run();
    expect(await current(rig, "id")).toEqual(['"1"', '"2"', "1", "2"]);
  });

  it("is none while no twin is alive", async () => {
    const rig = await Rig.open(FLOW, { partitions: 3 });
    const mixed = [1, "2", "three", 4].map((id) => change("c", { id }));
    await deliver(rig, ...mixed, change("d", { id: 4 }), change("c", { id: "4" }), change("u", { id: "2" }, { v: 1 }));
    expect(await current(rig, "id", "v")).toEqual(['"2" 1', '"4" null', '"three" null', "1 null"]);
  });
});

describe("the key in use", () => {
  const key = { order: 1, line: 2 };

  it.each([
    [undefined, ["order", "line"], '{"line":2,"order":1,'],
    [["order", "line"], undefined, '{"order":1,"line":2,'],
    [["order", "line"], ["line", "order"], '{"order":1,"line":2,'],
  ])("can go from %j to %j, and keeps its bytes even through a replay", async (was, is, bytes) => {
    const rig = await Rig.open({ ...FLOW, key: was }, { partitions: 3 });
    await deliver(rig, change("c", key, { v: "x" }));
    await rig.configure({ ...FLOW, key: is });
    await deliver(rig, change("u", key, { v: "y" }));
    await replayFrom(rig, "start", { inPlace: true });
    await deliver(rig, change("u", key, { v: "z" }));
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["x false", "y false", "z true"]);
    expect((await rig.events("silver")).filter((event) => !event.key.startsWith(bytes))).toEqual([]);
  });

  it("cannot be left to messages that name another", async () => {
    const rig = await Rig.open({ ...FLOW, key: "v" });
    await deliver(rig, change("c", key, { v: "x" }));
    await rig.configure(FLOW);
    await expect(deliver(rig, change("u", key, { v: "x" }))).rejects.toThrow(/The key had the columns \[v\]/);
  });

  it.each([
    [{ b: 2, a: 1 }, { a: 1, b: 2 }, false],
    [{ a: 1, b: 2 }, { b: 2, a: 1 }, true],
  ])("named as %j in rows like %j takes bare values: %s", async (named, after, isSafe) => {
    const rig = await Rig.open(FLOW);
    await deliver(rig, { ...change("c", after), key: named });
    const outcome = await forget(rig.topology, "t", "1,2", rig.options).catch((error) => error.message);
    expect(outcome).toMatch(isSafe ? '{"a":1,"b":2}' : "Give it as a=VALUE,b=VALUE");
  });
});

it("guards the key of a flow that the first release began", async () => {
  const folder = folderWith();
  cpSync(join(import.meta.dirname, "../releases/fixtures/1"), folder, { recursive: true });
  const { value } = change("u", { k: "1" }, { v: "z" });
  writeFileSync(join(folder, "input/2024-01-02.debezium"), JSON.stringify(value));
  const topology = await loadTopology(join(folder, "topology.yaml"), { dataDir: join(folder, "data") });
  const run = await runTopology(topology, { once: true, logger: silentLogger });
  await expect(run.done).rejects.toThrow(/log: Stopped before .* the row {"k":1} is alive/);
});
