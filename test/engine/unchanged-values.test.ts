import { describe, expect, it } from "vitest";
import { compileFlow } from "../../src/flow/compile.js";
import { captured } from "../sources/captured.js";
import { bytesOf } from "../sources/harness.js";
import { wrapped } from "../sources/samples.js";
import { Rig } from "./random/rig.js";

const PLACEHOLDER = "__debezium_unavailable_value";
const DEBEZIUM = { topic: "in", envelope: "debezium" };

let lsn = 0;
const update = (after, before = null) => ({ op: "u", before, after, source: { lsn: ++lsn, ts_ms: 1000 * lsn } });
const codesOf = (rows) => rows.flatMap((row) => row.sys_dq_messages ?? []).map((finding) => finding.error_code);

describe("a placeholder", () => {
  it("stays one through a source's select, whatever that makes of it", async () => {
    const select = ["k", "n", "doc AS text", "cast(doc AS INT) + 1 AS next"];
    const rig = await Rig.open({ source: { ...DEBEZIUM, select }, key: "k" });
    await rig.feed(update({ k: 1, n: 1, doc: "41" }), update({ k: 1, n: 2, doc: PLACEHOLDER }));
    expect(await rig.show("silver", "n", "text", "next", "doc")).toEqual(["1 41 42 null", "2 41 42 null"]);
    expect(await rig.show("bronze", "text", "next")).toEqual(["41 42", `${PLACEHOLDER} null`]);
    expect(codesOf(await rig.rows("silver"))).toEqual([]);
  });

  it("is no concern where select leaves its column out", async () => {
    const rig = await Rig.open({ source: { ...DEBEZIUM, select: ["k"] }, key: "k" });
    await rig.feed(update({ k: 1, doc: PLACEHOLDER }));
    const rows = await rig.rows("silver");
    expect(rows[0]).not.toHaveProperty("doc");
    expect(codesOf(rows)).toEqual([]);
  });

  it("sends its update to quarantine where the source's where depends on it", async () => {
    const rig = await Rig.open({ source: { ...DEBEZIUM, where: "n > 0 AND doc LIKE 'a%'" }, key: "k" });
    await rig.feed(update({ k: 1, n: 0, doc: PLACEHOLDER }), update({ k: 2, n: 1, doc: PLACEHOLDER }));
    expect(await rig.rows("quarantine")).toMatchObject([
      { origin_offset: 1, sys_dq_messages: [{ error_code: "value_unavailable" }] },
    ]);
  });

  it("gets a warning where select combines it with a column that may have changed", async () => {
    const rig = await Rig.open({ source: { ...DEBEZIUM, select: ["k", "n + length(doc) AS sum"] }, key: "k" });
    await rig.feed(update({ k: 1, n: 1, doc: "ab" }), update({ k: 1, n: 2, doc: PLACEHOLDER }));
    expect(codesOf(await rig.rows("bronze"))).toEqual(["value_unavailable"]);
  });

  it.each([
    ["a value in a whole image", { k: 1, n: 1, doc: "short" }, "short"],
    ["a long value beside a column that was null", { k: 1, n: null, doc: "x".repeat(300) }, "x".repeat(300)],
    ["no empty value", { k: 1, n: 1, doc: "" }, "null"],
    ["no default in an image of the key alone", { k: 1, n: 0, doc: "default" }, "null"],
    ["no other placeholder", { k: 1, n: 1, doc: PLACEHOLDER }, "null"],
  ])("takes from the row before it: %s", async (_, before, expected) => {
    const rig = await Rig.open({ source: DEBEZIUM, key: "k" });
    await rig.feed(update({ k: 1, n: 2, doc: PLACEHOLDER }, before));
    expect(await rig.show("silver", "doc")).toEqual([expected]);
    expect(codesOf(await rig.rows("silver"))).toEqual(expected === "null" ? ["value_unavailable"] : []);
  });
});

it("the row before an update passes through select, as far as it can be computed", async () => {
  const select = ["k", "n * 2 AS twice", "length(doc) AS size", "coalesce(note, '-') AS note"];
  const rig = await Rig.open({ source: { ...DEBEZIUM, select }, key: "k" });
  const { sources, shapers } = await compileFlow(rig.topology, rig.topology.flows[0], rig.logger);
  const message = update({ k: 1, n: 2, doc: PLACEHOLDER, note: "a" }, { k: 1, n: 1, doc: PLACEHOLDER });
  const changes = sources[0].decoder.decode({ key: null, value: bytesOf(message) });
  const [shaped] = shapers[0].decoded(changes, { receivedAtMs: 0 }, () => undefined);
  expect(shaped.before()).toEqual({ k: 1, twice: 2 });
});

describe("a JSON column", () => {
  const json = (text: string) => wrapped("string", { name: "io.debezium.data.Json" }, JSON.stringify(text));
  const source = { ...DEBEZIUM, select: ["1 AS k", "v"] };

  it("is the same in MySQL's snapshot and in its binary log", async () => {
    const rig = await Rig.open({ source: { ...DEBEZIUM, select: ["1 AS k", "j"] }, key: "k" });
    await rig.feed(...captured("mysql"));
    expect(new Set(await rig.show("bronze", "j")).size).toBe(2);
    expect(await rig.rows("silver")).toHaveLength(1);
  });

  it.each([[{}], [{ select: ["v AS v"] }], [{ track: ["v"] }]])(
    "opens a version only for another value, and keeps its text, in the table %j",
    async (silver) => {
      const rig = await Rig.open({ source, key: "k", silver });
      const spellings = ['{"b": 1.50, "a": [100]}', '{"a":[1e2],"b":1.5}', '{"\\u0061":[100.0],"b":1.5}'];
      const others = ['{"a":[100],"b":1.5,"c":null}', '{"a":["100"],"b":1.5}', "9007199254740993", "9007199254740992"];
      others.push("0.1", "0.1000000000000000000000001");
      await rig.feed(json(spellings[0]));
      rig.loseDisk();
      await rig.feed(...[...spellings, ...others].map(json));
      expect(await rig.show("silver", "v")).toEqual([spellings[0], ...others].sort());
    },
  );
});
