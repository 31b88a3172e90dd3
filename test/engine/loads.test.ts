import { mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig } from "./random/rig.js";

async function fileRig(flow, source = {}) {
  const baseDir = mkdtempSync(join(tmpdir(), "cupel-loads-"));
  onTestFinished(() => rmSync(baseDir, { recursive: true }));
  const rig = await Rig.open(
    { source: { files: "*.csv", dated_names: true, ...source }, partitions: 3, ...flow },
    { baseDir },
  );
  const pathOf = (day: number) => join(baseDir, `2024-01-0${day}.csv`);
  const load = (day: number, ...lines: string[]) => {
    writeFileSync(pathOf(day), `${lines.join("\n")}\n`);
    utimesSync(pathOf(day), day, day);
    return rig.run();
  };
  const current = async () =>
    (await rig.rows("silver"))
      .filter((row) => row.sys_is_latest_version && !row.sys_is_deleted)
      .map((row) => row.k)
      .sort()
      .join("");
  return { rig, load, pathOf, current };
}

describe("a full extract", () => {
  it.each([
    ["is empty", ["k,v"], "it is empty"],
    ["has a line without a key", ["k,v", "1,x", "2,x", ",x"], "cannot be read"],
    ["has a key that does not fit its type", ["k,v", "1,x", "2,x", "three,x"], "cannot be read"],
    ["is much smaller than the last", ["k,v", "1,x"], "min_extract_ratio"],
  ])("deletes nothing, and says so, if it %s", async (_, lines, reason) => {
    const { rig, load, current } = await fileRig(
      { key: "k" },
      { extract: "full", min_extract_ratio: 0.5, schema: "k INT" },
    );
    await load(1, "k,v", "1,x", "2,x", "3,x", "4,x");
    await load(2, ...lines);
    expect(await current()).toBe("1234");
    expect(rig.logs).toContainEqual(expect.stringContaining(reason));
  });

  it("that turns up late slots into history, and takes back the delete that it makes wrong", async () => {
    const { rig, load } = await fileRig({ key: "k", silver: { deletes: "remove" } }, { extract: "full" });
    await load(1, "k,v", "a,1", "b,1");
    await load(5, "k,v", "a,1");
    await load(3, "k,v", "c,1");
    const days = (await rig.rows("silver")).map(
      (row) => `${row.k} ${row.sys_valid_from[9]}-${row.sys_valid_until.slice(8, 10)}`,
    );
    expect(days.sort()).toEqual(["a 1-03", "a 5-31", "b 1-03", "c 3-05"]);
    expect((await rig.rows("bronze")).filter((row) => row.sys_is_deleted)).toHaveLength(3);
  });

  it("on a topic is complete only once every partition has carried its marker", async () => {
    const source = { topic: "in", extract: "full", load_id: "batch", load_end: { when: "done" } };
    const rig = await Rig.open(
      { source, key: "k", silver: { strategy: "upsert", deletes: "remove" } },
      { partitions: 2 },
    );
    const to = (partition, value) => ({ partition, value });
    await rig.send([
      to(0, { batch: 1, k: 1 }),
      to(1, { batch: 1, k: 2 }),
      to(0, { batch: 1, done: true }),
      to(1, { batch: 1, done: true }),
    ]);
    await rig.send([to(0, { batch: 2, k: 1 }), to(0, { batch: 2, done: true })]);
    await rig.run();
    expect(await rig.show("silver", "k")).toEqual(["1", "2"]);
    expect(rig.logs).toEqual([expect.stringMatching(/load 2 .*its end has not arrived/)]);

    await rig.send([to(1, { batch: 2, done: true })]);
    await rig.run();
    expect(await rig.show("silver", "k")).toEqual(["1"]);

    await rig.send([
      to(0, { batch: 3, k: 9 }),
      to(0, "{broken"),
      to(0, { batch: 3, done: true }),
      to(1, { batch: 3, done: true }),
    ]);
    await rig.run();
    expect(await rig.show("silver", "k")).toEqual(["1", "9"]);
  });
});

describe("a table of the newest complete load", () => {
  it.each([
    ["truncate", ["a", "b", "c"]],
    ["drop_create", ["a", "c"]],
  ])("under %s needs no key, and has the columns %j", async (strategy, columns) => {
    const { rig, load } = await fileRig({ silver: { strategy } });
    await load(1, "a,b", "1,x", "2,y");
    await load(4, "a,c", "3,z", "3,z", "4,w");
    await load(2, "a,b", "old,x");
    await load(5, "a,c");
    expect(await rig.show("silver", "a", "c")).toEqual(["3 z", "3 z", "4 w"]);
    expect(Object.keys((await rig.rows("silver"))[0]).filter((name) => !name.startsWith("sys_"))).toEqual(columns);

    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await rig.show("silver", "a", "c")).toEqual(["3 z", "3 z", "4 w"]);
  });
});

describe("the columns of silver", () => {
  const businessColumns = async (rig: Rig) =>
    Object.keys((await rig.events("silver")).at(-1).row).filter((name) => !name.startsWith("sys_"));

  it.each([
    [{}, ["k", "old", "new"]],
    [{ auto_expand: false }, ["k", "old"]],
    [{ auto_shrink: true }, ["k", "new"]],
  ])("under %j become %j", async (silver, expected) => {
    const { rig, load } = await fileRig({ key: "k", silver });
    await load(1, "k,old", "1,x");
    await load(2, "k,new", "1,y", "2,y", "3,y", "4,y");
    expect(await businessColumns(rig)).toEqual(expected);
    expect(rig.logs).toContainEqual(expect.stringMatching(/has "new".* lacks "old"/));
    expect(rig.logs).toHaveLength(silver.auto_expand === false ? 2 : 1);
  });
});

describe("a file", () => {
  it("is loaded once, also if it is touched, and is reported if it changes", async () => {
    const { rig, load, pathOf } = await fileRig({ key: "k" });
    await load(1, "k", "1");
    utimesSync(pathOf(1), 99, 99);
    rig.loseDisk();
    await rig.run();
    expect(rig.logs).toEqual([]);

    writeFileSync(pathOf(1), "k\n2\n");
    utimesSync(pathOf(1), 100, 100);
    await rig.run();
    await rig.run();
    expect(rig.logs).toEqual([expect.stringMatching(/2024-01-01.csv changed after.*`overwrites: load`/)]);
    expect(await rig.show("bronze", "k", "sys_job_id", "sys_source_file_name")).toEqual(["1 1 2024-01-01.csv"]);
    expect((await rig.rows("quarantine")).map((row) => row.sys_dq_messages[0].error_code)).toEqual(["file_changed"]);
  });

  it("keeps its number in a replay, and is missed if it is gone", async () => {
    const { rig, load, pathOf } = await fileRig({ key: "k" });
    await load(5, "k", "a");
    await load(1, "k", "b");
    const inPlace = () => replay(rig.topology, "t", { ...rig.options, from: { kind: "start" }, inPlace: true });
    await inPlace();
    expect(await rig.show("bronze", "k", "sys_job_id")).toEqual(["a 1", "b 2"]);
    rmSync(pathOf(1));
    await expect(inPlace()).rejects.toThrow(/2024-01-01.csv is gone.*--from bronze/);
  });

  it("is neither lost nor doubled by a replay from bronze without a changelog", async () => {
    const { rig, load } = await fileRig({ key: "k" });
    await load(1, "k", "a");
    await load(2, "k", "b", "c");
    await rig.log.deleteTopics(["rig.t.changelog"]);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    await load(3, "k", "d");
    expect(await rig.show("bronze", "k", "sys_job_id")).toEqual(["a 1", "b 2", "c 2", "d 3"]);
  });
});
