import { describe, expect, it } from "vitest";
import { requeue } from "../../src/engine/operations/requeue.js";
import { Rig, START_MS, second } from "../engine/random/rig.js";

const businessColumns = (row) => Object.keys(row).filter((name) => !name.startsWith("sys_"));

describe("a flow's columns", () => {
  it("do not make a late record republish its key's history", async () => {
    const rig = await Rig.open({ key: "k", sequence_by: "n", modified_at: "at" });
    const row = (n: number) => ({ k: 1, n, v: n, at: second(n) });
    await rig.feed(...Array.from({ length: 50 }, (_, n) => row(2 * n)), { ...row(0), k: 2, extra: 1 });
    const before = (await rig.events("silver")).length;
    await rig.feed(row(21));
    const events = (await rig.events("silver")).slice(before);
    expect(events.map(({ row }) => [row.v, row.extra])).toEqual([
      [20, null],
      [21, null],
    ]);
  });

  it.each([
    ["a rule", { quality: [{ name: "has_v", check: "v IS NOT NULL", severity: "fatal" }] }],
    ["an expression", { silver: { select: ["*", "1 / coalesce(v, 0) AS inverse"] } }],
  ])("gain nothing from a record that fails %s", async (_, flow) => {
    const rig = await Rig.open({ key: "k", ...flow });
    const junk = Object.fromEntries(Array.from({ length: 4094 }, (_, n) => [`junk${n}`, 1]));
    await rig.feed({ k: 1, v: 1 }, { k: 2, ...junk }, { k: 3, v: 1, email: "x" }, { k: 4, v: 1 });
    const last = (await rig.rows("silver")).at(-1);
    expect(businessColumns(last).filter((name) => name !== "inverse")).toEqual(["k", "v", "email"]);
    expect(await rig.show("quarantine", "k")).toEqual(["2"]);
  });

  it("pad a row whose nested values look like columns", async () => {
    const rig = await Rig.open({ key: "k" });
    await rig.feed({ k: 1, a: 1, b: 1 }, { k: 2, a: { b: 1 } }, { k: 3, a: '\\":b":' }, { k: 4, a: [{ b: 1 }] });
    expect((await rig.rows("silver")).map(businessColumns)).toEqual(Array(4).fill(["k", "a", "b"]));
  });

  it.each([
    ["first", [0, 1]],
    ["last", [1, 0]],
  ])("are those of the first record to arrive under auto_expand: false, if that is read %s", async (_, order) => {
    const rig = await Rig.open({ key: "k", on_tie: "last", silver: { auto_expand: false } }, { partitions: 2 });
    const inPartition = [
      [{ k: 0, a: 1 }],
      [1, 2, 3, 4].flatMap((k) => [
        { k, a: 1, b: 1 },
        { k, a: 1, b: 2 },
      ]),
    ];
    for (const partition of order) {
      await rig.send(inPartition[partition].map((value) => ({ value, partition, atMs: START_MS + partition })));
      await rig.run();
    }
    const silver = await rig.rows("silver");
    expect(silver.map(businessColumns)).toEqual(Array(5).fill(["k", "a"]));
    expect(silver.map(({ k }) => k).sort()).toEqual([0, 1, 2, 3, 4]);
  });
});

describe("a conflict", () => {
  async function inConflict(...values: string[]) {
    const rig = await Rig.open({ key: "k", sequence_by: "n" });
    await rig.feed(...values.map((v) => ({ k: 1, n: 1, v })));
    expect(await rig.rows("silver")).toEqual([]);
    return rig;
  }

  async function requeueWithout(rig: Rig, wrong: string) {
    const quality = [{ name: "right", check: `v <> '${wrong}'`, severity: "fatal" }];
    await rig.configure({ key: "k", sequence_by: "n", quality });
    await requeue(rig.topology, "t", rig.options);
  }

  it("ends when the wrong record turns fatal, as its message advises", async () => {
    const rig = await inConflict("good", "bad", "good");
    expect((await rig.rows("quarantine"))[0].sys_dq_messages[0].error_message).toMatch(/add a fatal rule.*requeue/);
    await requeueWithout(rig, "bad");
    expect(await rig.show("silver", "v")).toEqual(["good"]);
    expect(await rig.show("quarantine", "v")).toEqual(["bad"]);
  });

  it("goes on while two rivals are left", async () => {
    const rig = await inConflict("good", "bad", "other");
    await requeueWithout(rig, "bad");
    expect(await rig.rows("silver")).toEqual([]);
    expect(await rig.show("quarantine", "v")).toEqual(["bad", "good", "other"]);
  });

  it("is overruled by a later sequence, as its message advises", async () => {
    const rig = await inConflict("good", "bad");
    await rig.feed({ k: 1, n: 2, v: "good" });
    expect(await rig.show("silver", "v")).toEqual(["good"]);
  });
});
