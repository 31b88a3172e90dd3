import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { forget } from "../../src/engine/operations/forget.js";
import { requeue } from "../../src/engine/operations/requeue.js";
import { openTable } from "../../src/engine/tables/read-table.js";
import { resolveTable } from "../../src/engine/tables/resolve.js";
import { folderWith, problems, withFlow } from "../flow/topology/harness.js";
import { expectCopy, feed } from "../sinks/harness.js";
import { change, current, DEBEZIUM, deliver, replayFrom } from "./database-changes.js";
import { Rig, START_MS, second, withoutRunColumns } from "./random/rig.js";

const FLOW = { key: "k", sequence_by: "at" };
const RENAMES = { renames: { old: "new" } };
const UNAVAILABLE = "__debezium_unavailable_value";
const row = (k, at, columns) => ({ k, at: second(at), ...columns });

async function expectAsReplayed(rig: Rig, from = "start") {
  const { name } = await replayFrom(rig, from);
  for (const table of ["bronze", "silver", "quarantine"]) {
    const replayed = await rig.rows(table, { ...rig.topology, name });
    expect(withoutRunColumns(await rig.rows(table))).toEqual(withoutRunColumns(replayed));
  }
}

async function printed(rig: Rig, layer: string, options = {}) {
  const table = await openTable(rig.log, rig.topology, resolveTable(rig.topology, `t.${layer}`), options);
  const names = table.columns.filter((name) => !name.startsWith("sys_"));
  const lines = [names.join(" ")];
  for await (const chunk of table.chunks) {
    lines.push(...chunk.map((cells) => cells.slice(0, names.length).join(" ")));
  }
  return lines;
}

const BEFORE = [row(1, 1, { old: "a", n: 1 }), row(1, 2, { old: "b", n: 1 }), row(2, 1, { old: "c", n: 1 })];
const AFTER = [row(1, 3, { new: "b", n: 1 }), row(1, 4, { new: "d", n: 2 }), row(3, 3, { new: "e", n: 1 })];

describe.each(["from the start", "before the first renamed record", "after renamed records"])("set %s", (when) => {
  async function live(flow, before = BEFORE, after = AFTER, more = {}) {
    const rig = await Rig.open({ ...flow, ...(when === "from the start" ? RENAMES : {}) }, { partitions: 2, more });
    await rig.feed(...before);
    if (when === "after renamed records") {
      await rig.feed(...after);
    }
    await rig.configure({ ...flow, ...RENAMES }, more);
    await rig.feed(...(when === "after renamed records" ? [] : after));
    return rig;
  }

  it("has the new name in all rows, with no false version, and the ids and hashes of a flow without a rename", async () => {
    const flow = { ...FLOW, quality: [{ name: "fine", check: "old <> 'a'", severity: "quarantine" }] };
    const rig = await live(flow);
    expect(await rig.show("silver", "k", "new")).toEqual(["1 a", "1 b", "1 d", "2 c", "3 e"]);
    expect(await rig.show("quarantine", "k", "new")).toEqual(["1 a"]);
    expect((await rig.rows("bronze")).filter((one) => "old" in one)).toEqual([]);
    expect((await printed(rig, "silver"))[0]).toBe("k at new n");

    const plain = await Rig.open(flow, { partitions: 2 });
    await plain.feed(...BEFORE, ...AFTER.map(({ new: old, ...rest }) => ({ ...rest, old })));
    const identities = async (of: Rig) => [
      await of.show("bronze", "sys_record_id", "sys_hash_key", "sys_is_duplicate"),
      await of.show("silver", "sys_version_id", "sys_valid_from", "sys_valid_until"),
    ];
    expect(await identities(rig)).toEqual(await identities(plain));
    await expectAsReplayed(rig);
    await expectAsReplayed(rig, "bronze");
  });

  it.each([
    [{ track: ["old"] }, "1 a,1 b,1 d,2 c,3 e"],
    [{ track_except: ["old"] }, "1 b,1 d,2 c,3 e"],
    [{ select: ["upper(old) AS old"] }, "1 A,1 B,1 D,2 C,3 E"],
    [{ where: "old <> 'b'" }, "1 a,1 d,2 c,3 e"],
    [{ except: ["old"] }, "1 null,1 null,2 null,3 null"],
    [{ auto_expand: false, ignore_null_updates: true }, "1 a,1 b,1 d,2 c,3 e"],
    [{ auto_shrink: true, strategy: "upsert" }, "1 d,2 c,3 e"],
  ])("keeps to a table's settings %j", async (silver, versions) => {
    const rig = await live({ ...FLOW, silver });
    expect((await rig.show("silver", "k", "new")).join()).toBe(versions);
    await expectAsReplayed(rig);
  });

  it("passes the rename on to the flows that read it", async () => {
    const more = {
      b: { source: { flow: "t.bronze" }, key: "k" },
      s: { source: { flow: "t.silver" }, key: "k", hash: { columns: ["old"] } },
    };
    const rig = await live(FLOW, BEFORE, AFTER, more);
    expect(await rig.show("s.silver", "k", "new")).toEqual(["1 a", "1 b", "1 d", "2 c", "3 e"]);
    expect(await rig.show("b.bronze", "k", "new")).toEqual(["1 a", "1 b", "1 b", "1 d", "2 c", "3 e"]);
  });

  it("files a record without a key under its content", async () => {
    const rig = await live({ partitions: 1, silver: { strategy: "append" } }, [{ old: "a" }], [{ new: "a" }]);
    expect(await rig.show("bronze", "new", "sys_is_duplicate")).toEqual(["a false", "a true"]);
    await expectAsReplayed(rig);
  });

  it("carries the column of the time on, in Connect's JSON", async () => {
    const flow = { key: "k", modified_at: "old", output: { format: "connect-json" } };
    const after = [5, 6].map((at) => ({ k: 1, v: at === 5 ? "a" : "b", new: second(at) }));
    const rig = await live({ ...flow, on_tie: "last" }, [{ k: 1, v: "a", old: second(1) }], after);
    expect(await rig.show("silver", "v", "new", "sys_valid_from")).toEqual([
      `a ${second(1)} ${second(1)}`,
      `b ${second(6)} ${second(6)}`,
    ]);
  });
});

it("lets the settings take the new name, and follows a second rename", async () => {
  const rig = await Rig.open({ ...FLOW, silver: { track: ["old"], select: ["old", "n"] } });
  await rig.feed(...BEFORE);
  await rig.configure({ ...FLOW, ...RENAMES, silver: { track: ["new"], select: ["new", "n"] } });
  await rig.feed(...AFTER, row(2, 5, { newer: "c", n: 7 }));
  await rig.configure({
    ...FLOW,
    renames: { old: "new", new: "newer" },
    silver: { track: ["newer"], select: ["newer", "n"] },
  });
  await rig.feed(row(3, 0, { old: "e", n: 0 }));
  expect(await printed(rig, "silver")).toEqual(["k newer n", '1 "a" 1', '1 "b" 1', '1 "d" 2', '2 "c" 7', '3 "e" 1']);
  await expectAsReplayed(rig);
});

it("types and selects the source's column under either name", async () => {
  const source = { topic: "in", schema: "old INT", select: ["k", "at", "old"] };
  const rig = await Rig.open({ ...FLOW, ...RENAMES, source });
  await rig.feed(row(1, 1, { old: "7" }), row(1, 2, { new: "7" }));
  expect((await rig.rows("silver")).map((one) => one.new)).toEqual([7]);
});

it("fills a placeholder across the rename, and knows a redelivery after it", async () => {
  const rig = await Rig.open({ source: DEBEZIUM });
  const renamed = change("u", { id: 1 }, { new: UNAVAILABLE, n: 2 });
  await deliver(rig, change("c", { id: 1 }, { old: "long", n: 1 }), renamed);
  expect(rig.logs).toEqual([expect.stringContaining("add `renames: { old: new }` to the flow")]);
  await rig.configure({ source: DEBEZIUM, ...RENAMES });
  await deliver(rig, change("u", { id: 1 }, { new: "short", n: 3 }, { id: 1, new: "long", n: 2 }), renamed);
  expect(await rig.show("silver", "n", "new", "sys_dq_status")).toEqual(["1 long 0", "2 long 0", "3 short 0"]);
  await expectAsReplayed(rig);
});

it("renames the rows that late_window has pruned, and opens no false version after them", async () => {
  const flow = { ...FLOW, late_window: "1h" };
  const rig = await Rig.open(flow);
  const rows = [{ old: "a" }, { old: "b" }, { new: "c" }, { new: "c" }, { new: "c" }, { new: "c" }];
  for (const [day, columns] of rows.entries()) {
    await deliver(rig, { value: row(1, day, columns), atMs: START_MS + day * 86_400_000 });
  }
  await rig.configure({ ...flow, ...RENAMES });
  await deliver(rig, { value: row(1, 9, { new: "c" }), atMs: START_MS + 9 * 86_400_000 });
  expect(await rig.show("silver", "new")).toEqual(["a", "b", "c"]);
  expect(await rig.show("bronze", "new")).toEqual(["a", "b", "c", "c", "c", "c", "c"]);
  expect(rig.logs).toEqual([
    expect.stringContaining("add `renames: { old: new }`"),
    expect.stringContaining("pruned under late_window"),
  ]);
});

it("joins the rows of a table whose whole row is its key", async () => {
  const flow = { source: DEBEZIUM, key: ["*"] };
  const rig = await Rig.open(flow, { partitions: 3 });
  const values = ["a", "b", "c", "d"];
  const updates = values.map((value) => change("u", {}, { new: `${value}!` }, { new: value }));
  await deliver(rig, ...values.map((old) => change("c", {}, { old })), ...updates);
  await rig.configure({ ...flow, ...RENAMES });
  await rig.run();
  expect(await current(rig, "new")).toEqual(['"a!"', '"b!"', '"c!"', '"d!"']);
  await expectAsReplayed(rig);
});

it("renames the load that a table shows", async () => {
  const baseDir = folderWith({ "1.csv": "k,old\n1,a\n" });
  const flow = { source: { files: "*.csv" }, silver: { strategy: "truncate" } };
  const rig = await Rig.open(flow, { baseDir });
  await rig.run();
  await rig.configure({ ...flow, ...RENAMES });
  await rig.run();
  expect(await printed(rig, "silver")).toEqual(["k new", '"1" "a"']);
  writeFileSync(join(baseDir, "2.csv"), "k,new\n2,b\n");
  await rig.run();
  expect(await printed(rig, "silver")).toEqual(["k new", '"2" "b"']);
});

it("types a column that a file had under its new name as that source spells numbers", async () => {
  const baseDir = folderWith({ "1.csv": "k;old\n1;1.234,00\n", "2.csv": "k;new\n1;1.234\n" });
  const flow = { source: { files: "*.csv", schema: "old DECIMAL(8,2)" }, key: "k" };
  const rig = await Rig.open(flow, { baseDir });
  await rig.run();
  await rig.configure({ ...flow, ...RENAMES });
  await rig.run();
  expect(await printed(rig, "silver")).toEqual(["k new", '"1" 1234.00']);
  await expectAsReplayed(rig);
});

it("goes on after a crash in the middle of applying a rename", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(...BEFORE, ...AFTER);
  await rig.configure({ ...FLOW, ...RENAMES });
  const fetch = rig.log.fetch.bind(rig.log);
  const failing = vi.spyOn(rig.log, "fetch").mockImplementation((positions, options) => {
    return positions[0].topic === "rig.t.silver" ? Promise.reject(new Error("crash")) : fetch(positions, options);
  });
  await expect(rig.run()).rejects.toThrow("crash");
  failing.mockRestore();
  expect(await rig.show("silver", "old")).toContain("a");
  rig.loseDisk();
  await rig.run();
  await expectAsReplayed(rig);
});

it("reaches a Kafka sink", async () => {
  const flow = { ...FLOW, sinks: [{ name: "copy", kafka: { topic: "copy" } }] };
  const rig = await Rig.open(flow);
  await feed(rig, ...BEFORE, ...AFTER);
  await rig.configure({ ...flow, ...RENAMES });
  await feed(rig);
  await expectCopy(rig, rig.log, "copy");
});

describe("a renamed key", () => {
  it("that the messages name stops the flow until it is declared, and keeps its bytes", async () => {
    const rig = await Rig.open({ source: DEBEZIUM }, { partitions: 3 });
    await deliver(rig, change("c", { a: 1, b: 2 }, { v: "x" }));
    await expect(deliver(rig, change("u", { z: 1, b: 2 }, { v: "y" }))).rejects.toThrow(/add it to `renames`/);
    await rig.configure({ source: DEBEZIUM, renames: { a: "z" } });
    await rig.run();
    expect(await printed(rig, "silver", { key: "z=1,b=2" })).toEqual(["z b v", '1 2 "x"', '1 2 "y"']);
    expect((await rig.events("silver")).every(({ key }) => key.startsWith('{"a":1,"b":2,'))).toBe(true);
    await expectAsReplayed(rig);

    await forget(rig.topology, "t", '{"z":1,"b":2}', rig.options);
    const { name } = await replayFrom(rig, "start");
    expect(await rig.rows("bronze", { ...rig.topology, name })).toEqual([]);
  });

  it("and sequence that are written take in the quarantined records on a requeue", async () => {
    const rig = await Rig.open(FLOW, { partitions: 2 });
    await rig.feed(row(1, 1, { v: "x" }), { id: 1, seen: second(2), v: "y" });
    await rig.configure({ key: "id", sequence_by: "seen", renames: { k: "id", at: "seen" } });
    expect(await requeue(rig.topology, "t", rig.options)).toEqual({ requeued: 1, remaining: 0 });
    expect(await printed(rig, "silver", { key: "1" })).toEqual([
      "id seen v",
      `1 "${second(1)}" "x"`,
      `1 "${second(2)}" "y"`,
    ]);
    await expectAsReplayed(rig);
  });

  it("still moves a row whose before image has another key", async () => {
    const rig = await Rig.open({ source: DEBEZIUM, key: "new", ...RENAMES });
    await deliver(
      rig,
      change("c", { old: 1 }),
      change("u", { old: 2 }, {}, { old: 1 }),
      change("u", { new: 3 }, {}, { new: 2 }),
    );
    expect(await current(rig, "new")).toEqual(["3"]);
  });
});

describe("what cannot work", () => {
  it("is quarantined where a record has two values for the column", async () => {
    const rig = await Rig.open({ ...FLOW, ...RENAMES });
    await rig.feed(
      row(1, 1, { old: "a", new: "a" }),
      row(2, 1, { old: "b", new: null }),
      row(3, 1, { old: "c", new: "d" }),
    );
    expect(await rig.show("silver", "new")).toEqual(["a", "b"]);
    expect((await rig.rows("quarantine")).map((one) => one.sys_dq_messages[0].error_code)).toEqual(["rename_clash"]);
  });

  it("is refused where a loaded row has, and changes nothing", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed(row(1, 1, { old: "a", new: "b" }));
    await rig.configure({ ...FLOW, ...RENAMES });
    await expect(rig.run()).rejects.toThrow(/different values in "old" and "new"/);
    await rig.configure(FLOW);
    await rig.run();
    expect(await rig.show("silver", "old", "new")).toEqual(["a b"]);
  });

  it("includes taking a rename out, until a replay", async () => {
    const rig = await Rig.open({ ...FLOW, ...RENAMES });
    await rig.feed(row(1, 1, { old: "a" }));
    await rig.configure(FLOW);
    await expect(rig.run()).rejects.toThrow(/renames had old: new.*cupel replay/);
    await replayFrom(rig, "start", { inPlace: true });
    await rig.run();
    expect((await printed(rig, "silver"))[0]).toBe("k at old");
  });

  it.each([
    [["renames: { a: b, b: a }"], /form a cycle/],
    [["renames: { a: a }"], /form a cycle/],
    [["renames: { a: sys_job_id }"], /is a system column/],
    [["renames: { a: c, b: c }"], /different values in "a" and "b"/],
    [["renames: { a: c }", "row_filter: { silver: a > 1 }"], /have "a" as "c"/],
    [["renames: { a: c }", "sinks: [{ name: s, select: [a], kafka: { topic: s } }]"], /have "a" as "c"/],
  ])("is found by the check: %j", async (lines, message) => {
    const text = withFlow('source: { files: "*.csv" }', "key: k", ...lines);
    expect((await problems(text, { inspect: true }, { "1.csv": "k,a,b\n1,2,3\n" })).join()).toMatch(message);
  });
});
