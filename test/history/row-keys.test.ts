import { describe, expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { landing } from "../engine/input/landing.js";
import { START_MS } from "../engine/random/rig.js";
import { change, currentOf, FEED, openFeed, snapshot } from "./debezium-feed.js";

const [X, Y, NOTHING] = [
  { a: "x", b: null },
  { a: "y", b: 1 },
  { a: null, b: null },
];

const insert = (lsn: number, row: object) => change("c", lsn, row);
const remove = (lsn: number, row: object) => change("d", lsn, null, {}, row);
const update = (lsn: number, before: object, after: object) => change("u", lsn, after, {}, before);

const openTable = (partitions: number) => openFeed({ snapshots: "full" }, { key: ["*"] }, partitions);

describe.each([1, 3])('under key: ["*"], over %i partitions,', (partitions) => {
  it.each([
    ["an update replaces its row", [insert(1, X), update(2, X, Y)], ["y"]],
    ["an update that changes nothing adds no copy", [insert(1, X), update(2, X, X), remove(3, X)], []],
    ["a row of nulls is a row", [insert(1, NOTHING), insert(2, X), remove(3, X)], ["null"]],
    ["deleting one of two equal rows leaves the other", [insert(1, X), insert(2, X), remove(3, X)], ["x"]],
    ["deleting both leaves none", [insert(1, X), insert(2, X), remove(3, X), remove(4, X)], []],
    ["updating one of two leaves the other", [insert(1, X), insert(2, X), update(3, X, Y)], ["x", "y"]],
    ["a redelivered insert adds no copy", [insert(1, X), insert(1, X), remove(2, X)], []],
    ["a redelivered delete takes no second copy", [insert(1, X), insert(2, X), remove(3, X), remove(3, X)], ["x"]],
    ["a snapshot can hold a row twice", [...snapshot(1, [X, X]), remove(2, X)], ["x"]],
    ["a new snapshot counts anew", [...snapshot(1, [X, X, Y]), ...snapshot(5, [X]), remove(6, X)], []],
    ["a truncate takes all copies", [insert(1, X), insert(2, X), insert(3, X), remove(4, X), change("t", 5)], []],
    ["a column that is added as null changes no key", [insert(1, X), remove(2, { ...X, c: null })], []],
  ])("%s", async (_, messages, alive) => {
    const rig = await openTable(partitions);
    await rig.feed(...messages);
    expect(await currentOf(rig, "a")).toEqual(alive);
    expect(await rig.rows("quarantine")).toEqual([]);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await currentOf(rig, "a")).toEqual(alive);
  });
});

it("equal rows are shown once, with their number", async () => {
  const rig = await openTable(1);
  const messages = async () =>
    (await rig.rows("silver")).map((row) => row.sys_dq_messages.map((one) => one.error_message));
  await rig.feed(insert(1, X), insert(2, X), insert(3, X));
  expect(await messages()).toEqual([[expect.stringContaining("3 times")]]);
  await rig.feed(remove(4, X), remove(5, X));
  expect(await messages()).toEqual([[]]);
});

it("a delete that matches no row is in quarantine, for as long as no overtaken insert explains it", async () => {
  const rig = await openTable(2);
  await rig.send([{ value: remove(3, X), partition: 0, atMs: START_MS + 3 }]);
  await rig.run();
  expect((await rig.rows("quarantine")).map((row) => row.sys_dq_messages[0].error_code)).toEqual(["unmatched_delete"]);
  await rig.send([1, 2].map((lsn) => ({ value: insert(lsn, X), partition: 1, atMs: START_MS + lsn })));
  await rig.run();
  expect(await rig.rows("quarantine")).toEqual([]);
  expect(await currentOf(rig, "a")).toEqual(["x"]);
});

it.each(["before", "after"])("a row keeps its key through a rename that is set %s its first message", async (when) => {
  const rig = await openTable(1);
  const rename = () => rig.configure({ key: ["*"], source: { ...FEED, snapshots: "full" }, renames: { a: "c" } });
  await rig.feed(insert(1, X), insert(2, Y));
  await (when === "before" && rename());
  await rig.feed(remove(3, { c: "x", b: null }), insert(4, { c: "z", b: 2 }));
  await (when === "after" && rename());
  await rig.feed(remove(5, { c: "z", b: 2 }));
  expect(await currentOf(rig, "c")).toEqual(["y"]);
  expect(await rig.rows("quarantine")).toEqual([]);
});

it("an update without a before image is refused, with the remedy", async () => {
  const rig = await openTable(1);
  await rig.feed(insert(1, X), change("u", 2, Y));
  expect((await rig.rows("quarantine"))[0].sys_dq_messages[0].error_message).toContain("REPLICA IDENTITY FULL");
  expect(await currentOf(rig, "a")).toEqual(["x"]);
});

it('refuses "*" beside other key columns', async () => {
  await expect(openFeed({}, { key: ["*", "a"] })).rejects.toThrow(/goes alone/);
});

it("a source's where judges the row before a change too", async () => {
  const rig = await openFeed({ where: "a IS NOT NULL" }, { key: ["*"] });
  const inserts = [insert(1, X), insert(2, NOTHING)];
  await rig.feed(...inserts, update(3, X, NOTHING), update(4, NOTHING, Y), remove(5, NOTHING));
  expect(await currentOf(rig, "a")).toEqual(["y"]);
  expect(await rig.rows("quarantine")).toEqual([]);
});

describe.each([
  ["delta-cdf", "_change_type,_commit_version", ["insert", "update_preimage", "update_postimage"]],
  ["sqlserver-cdc", "__$operation,__$start_lsn", [2, 3, 4]],
])("in a file of %s", (envelope, header, [inserted, before, after]) => {
  const start = `${header},a\n${inserted},1,x\n${inserted},2,x\n${inserted},2,y\n`;

  it("the row before an update is deleted, wherever it lies", async () => {
    const { rig, load, codes } = await landing({ envelope }, { key: ["*"] });
    await load("1.csv", 1, `${start}${after},3,z\n${before},3,y\n${before},4,x\n${after},4,z\n`);
    expect([await currentOf(rig, "a"), await codes()]).toEqual([["x", "z"], []]);
  });

  it("an update is refused if there are no rows before", async () => {
    const { load, codes } = await landing({ envelope }, { key: ["*"] });
    await load("1.csv", 1, `${start}${after},3,z\n`);
    expect(await codes()).toEqual(["no_before_image"]);
  });
});

it.each(["bronze", "silver"])("a flow that reads %s loses a row with its last copy", async (layer) => {
  const rig = await openTable(1);
  const reader = { source: { flow: `t.${layer}` }, key: ["*"] };
  await rig.configure({ key: ["*"], source: { ...FEED, snapshots: "full" } }, { reader });
  for (const [lsn, deletes] of [
    [10, [remove(13, X), remove(14, X)]],
    [20, [change("t", 23)]],
    [30, snapshot(33, [Y])],
  ] as const) {
    await rig.feed(insert(lsn, X), insert(lsn + 1, X), ...deletes);
    const rows = await rig.rows("reader.silver");
    expect(rows.filter((row) => row.a === "x" && row.sys_is_latest_version).map((row) => row.sys_is_deleted)).toEqual([
      true,
    ]);
  }
});
