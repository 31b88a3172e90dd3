import { describe, expect, it } from "vitest";
import { MAX_INPUT_BYTES } from "../../src/limits.js";
import { Rig } from "./random/rig.js";

const codesOf = (rows) => rows.map((row) => row.sys_dq_messages.at(-1).error_code);

describe("a message that gives no record", () => {
  it.each([
    ["not JSON", '{"k":1,', "invalid_json"],
    ["a null key", '{"k":null,"n":1}', "null_key"],
    ["no sequence", '{"k":1}', "null_sequence"],
    ["numbers that expand", `{"k":1,"n":1,"v":[${new Array(10_000).fill("1e999")}]}`, "number_too_long"],
    ["too deep", `{"k":1,"n":1,"v":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "too_deep"],
  ])("goes to quarantine with its bytes and origin, and the flow goes on: %s", async (_, text, code) => {
    const rig = await Rig.open({ key: "k", sequence_by: "n" });
    await rig.feed({ k: 2, n: 1 }, text, { k: 3, n: 1 });
    const rows = await rig.rows("quarantine");
    expect(rows).toMatchObject([{ origin_topic: "in", origin_partition: 0, origin_offset: 1, sys_dq_status: 2 }]);
    expect(codesOf(rows)).toEqual([code]);
    expect(Buffer.from(rows[0].raw_value, "base64").toString()).toBe(text);
    expect(await rig.show("bronze", "k")).toEqual(["2", "3"]);
  });

  it("is pointed to where its bytes are too many", async () => {
    const rig = await Rig.open({ key: "k" });
    await rig.feed({ k: 1, v: "x".repeat(MAX_INPUT_BYTES) });
    expect(await rig.rows("quarantine")).toMatchObject([{ origin_offset: 0, raw_is_kept: false, raw_value: null }]);
  });

  it("is refused if its row would outgrow the topics", async () => {
    const rig = await Rig.open({ key: "k" });
    await rig.feed(`{"k":1,"v":"${"x".repeat(3_000_000)}","w":[${new Array(4000).fill("1e999")}]}`, { k: 2 });
    expect(codesOf(await rig.rows("quarantine"))).toEqual(["too_large"]);
    expect(await rig.show("bronze", "k")).toEqual(["2"]);
  });

  it("is announced loudly when all are like it", async () => {
    const rig = await Rig.open({ key: "id" });
    await rig.feed({ k: 1 }, { k: 2 });
    expect(rig.logs).toEqual([expect.stringMatching(/EVERYTHING IS BEING QUARANTINED.*no column "id"/)]);
  });
});

describe("a record", () => {
  it("whose expression fails is fatal, and its rival in the same place is not", async () => {
    const rig = await Rig.open({ key: "k", sequence_by: "n", silver: { select: ["10 / v AS ratio"] } });
    await rig.feed({ k: 1, n: 1, v: 0 }, { k: 1, n: 1, v: 5 });
    expect(await rig.show("bronze", "v", "sys_dq_status")).toEqual(["0 2", "5 0"]);
    expect(await rig.show("silver", "k", "ratio")).toEqual(["1 2"]);
    expect(codesOf(await rig.rows("quarantine"))).toEqual(["expression_failed"]);
  });

  it("whose time column holds no time is fatal", async () => {
    const rig = await Rig.open({ key: "k", modified_at: "at" });
    await rig.feed({ k: 1, at: 1704067200 }, { k: 2, at: null });
    expect(codesOf(await rig.rows("quarantine"))).toEqual(["invalid_time"]);
    expect(await rig.show("silver", "k")).toEqual(["2"]);
  });

  it("that fails one table's rule stays in bronze and in the other table", async () => {
    const quality = [{ name: "adult", check: "age >= 18", severity: "fatal" }];
    const rig = await Rig.open({ key: "k", silver: [{ name: "all" }, { name: "adults", quality }] });
    const counts = await rig.feed({ k: 1, age: 9 }, { k: 2, age: 30 });
    expect([await rig.show("all", "k"), await rig.show("adults", "k")]).toEqual([["1", "2"], ["2"]]);
    expect(await rig.show("bronze", "sys_dq_status")).toEqual(["0", "0"]);
    expect(codesOf(await rig.rows("quarantine"))).toEqual(["adult"]);
    expect(counts.rules).toEqual({ adult: 1 });
  });

  it("that fails a stop rule halts the flow just before it, until the rule is changed", async () => {
    const rig = await Rig.open({ key: "k", quality: [{ name: "positive", check: "v > 0", severity: "stop" }] });
    await expect(rig.feed({ k: 1, v: 1 }, { k: 2, v: -1 }, { k: 3, v: 1 })).rejects.toThrow(
      /offset 1 of partition 0.*positive/,
    );
    expect(await rig.show("bronze", "k")).toEqual(["1"]);
    await rig.configure({ key: "k" });
    await rig.run();
    expect(await rig.show("bronze", "k")).toEqual(["1", "2", "3"]);
  });

  it("keeps columns called __proto__, or like a system column", async () => {
    const rig = await Rig.open({ key: "k", sequence_by: "sys_valid_from" });
    await rig.feed('{"k":1,"__proto__":{"x":1},"constructor":2,"sys_valid_from":7}');
    const [row] = await rig.rows("silver");
    expect(Object.entries(row).slice(0, 4)).toEqual([
      ["k", 1],
      ["__proto__", { x: 1 }],
      ["constructor", 2],
      ["sys_valid_from_source", 7],
    ]);
    expect(rig.logs).toEqual([expect.stringContaining('kept as "sys_valid_from_source"')]);
  });
});

it("warns once of a column that no record has", async () => {
  const rig = await Rig.open({ key: "k", quality: [{ name: "mail", check: "emial IS NOT NULL" }] });
  await rig.feed({ k: 1, email: "a" }, { k: 2, email: "b" });
  expect(rig.logs).toEqual([expect.stringMatching(/"emial".*email/)]);
});
