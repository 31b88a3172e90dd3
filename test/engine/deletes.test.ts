import { describe, expect, it } from "vitest";
import { folderWith } from "../sources/harness.js";
import { Rig } from "./random/rig.js";

const SHARD = "__dbz__physicalTableIdentifier";
const DEBEZIUM = { topic: "in", envelope: "debezium" };
const FLAT = { topic: "in", envelope: "debezium-flat" };

let lsn = 0;
const change = (op, before, after) => ({ op, before, after, source: { lsn: ++lsn, ts_ms: 1000 * lsn } });
const typed = (payload, ...fields) => ({ schema: { type: "struct", fields }, payload });
const DAY = { field: "k", type: "int32", name: "io.debezium.time.Date" };

async function alive(rig: Rig, ...columns: string[]) {
  const rows = await rig.show("silver", "sys_is_latest_version", "sys_is_deleted", ...columns);
  return rows.filter((row) => row.startsWith("true false ")).map((row) => row.slice("true false ".length));
}

async function ran(flow, ...messages: [key: unknown, value: unknown][]) {
  const rig = await Rig.open(flow);
  await rig.send(messages.map(([key, value]) => ({ key, value })));
  await rig.run();
  return rig;
}

describe("a delete without its sequence", () => {
  const flow = { key: "k", sequence_by: "n", modified_at: "at", change_type: { field: "op", delete: ["D"] } };

  it("follows the record before it, and takes no time from its columns", async () => {
    const rig = await Rig.open(flow);
    await rig.feed({ k: 1, n: 5, v: "a" }, { k: 2, n: 5, v: "b" }, { k: 1, op: "D", at: "1970-01-01T00:00:00Z" });
    expect(await alive(rig, "v")).toEqual(["b"]);
    expect(await rig.show("bronze", "op", "sys_modified_at")).toContain("D 2024-03-01T00:00:02.000000Z");

    rig.loseDisk();
    await rig.feed({ k: 1, n: 4, v: "late" });
    expect(await alive(rig, "v")).toEqual(["b"]);
    await rig.feed({ k: 1, n: 6, v: "back" });
    expect(await alive(rig, "v")).toEqual(["b", "back"]);
    expect(await rig.rows("quarantine")).toEqual([]);
  });
});

describe("an update that changes the flow's key", () => {
  const inserted = (row) => [null, change("c", null, row)] as const;
  const updated = (before, after) => [null, change("u", before, after)] as const;

  it.each([[["lower(mail) AS k", "v"]], [["*", "lower(MAIL) AS k"]]])("ends the old key under %j", async (select) => {
    const rig = await ran(
      { source: { ...DEBEZIUM, select }, key: "k" },
      inserted({ mail: "a", v: 1 }),
      updated({ mail: "a", v: 1 }, { mail: "A", v: 2 }),
      updated({ mail: "A", v: 2 }, { mail: "b", v: 3 }),
    );
    expect(await alive(rig, "k", "v")).toEqual(["b 3"]);
    expect(await rig.rows("bronze")).toHaveLength(4);
  });

  it("ends the old key also where the new one is null", async () => {
    const rig = await ran({ source: DEBEZIUM, key: "k" }, inserted({ k: 1 }), updated({ k: 1 }, { k: null }));
    expect(await alive(rig, "k")).toEqual([]);
    expect(await rig.rows("quarantine")).toHaveLength(1);
  });

  const delta = (_commit_version, _change_type, k) => ({ _commit_version, _change_type, k, v: _commit_version });
  const server = (commit, command, operation, k) => ({
    __$start_lsn: `0x0${commit}`,
    __$command_id: command,
    __$operation: operation,
    k,
    v: commit,
  });
  const inserts = [1, 2, 3].map((k) => delta(1, "insert", k));
  const [pre, post] = ["update_preimage", "update_postimage"].map((type) => (k) => delta(2, type, k));

  async function loaded(envelope: string, rows, more = {}) {
    const baseDir = folderWith({ "feed.jsonl": rows.map((row) => `${JSON.stringify(row)}\n`).join("") });
    const rig = await Rig.open({ source: { files: "feed.jsonl", envelope, ...more }, key: "k" }, { baseDir });
    await rig.run();
    return rig;
  }

  it.each([
    ["side by side", [pre(1), post(9), pre(2), post(2)]],
    ["apart", [pre(1), pre(2), post(2), post(9)]],
    ["in reverse", [post(9), post(2), pre(2), pre(1)]],
  ])("ends the old key in Delta's feed, with the pairs %s", async (_, rows) => {
    const rig = await loaded("delta-cdf", [...inserts, ...rows], { select: ["k + 10 AS k", "v"] });
    expect(await alive(rig, "k", "v")).toEqual(["12 2", "13 1", "19 2"]);
    expect(await rig.rows("bronze")).toHaveLength(6);
  });

  it("ends no key where two rows swap theirs", async () => {
    const rig = await loaded("delta-cdf", [...inserts, pre(1), post(2), pre(2), post(1)]);
    expect(await rig.show("silver", "sys_is_deleted")).not.toContain("true");
  });

  it("ends the old key in SQL Server's feed, after an earlier update of it in the same commit", async () => {
    const updates = [server(2, 1, 3, 1), server(2, 1, 4, 1), server(2, 2, 3, 1), server(2, 2, 4, 9)];
    expect(await alive(await loaded("sqlserver-cdc", [server(1, 1, 2, 1), ...updates]), "k")).toEqual(["9"]);
  });

  it("is reported where a file lacks the row after it", async () => {
    const rig = await loaded("delta-cdf", [...inserts, pre(1)]);
    expect(await alive(rig, "k")).toEqual(["1", "2", "3"]);
    expect(rig.logs).toEqual([expect.stringContaining("not the row after it")]);
  });

  it("is reported on a topic, where its rows cannot be paired", async () => {
    const rig = await Rig.open({ source: { topic: "in", envelope: "delta-cdf" }, key: "k" });
    await rig.feed(...inserts, pre(2), pre(3), post(2), post(3));
    expect(rig.logs).toEqual([]);
    await rig.feed(pre(1), post(9));
    expect(rig.logs).toEqual([expect.stringContaining("the old key stays alive")]);
  });
});

describe("a tombstone", () => {
  it.each([
    ["StringConverter's", "Struct{k=1}", { k: 1 }],
    ["StringConverter's, of digits as text", "Struct{k=1.10}", { k: "1.10" }],
    ["StringConverter's, with a comma", "Struct{k=a,b=c}", { k: "a,b=c" }],
    ["text, for a number", '"1"', { k: 1 }],
    ["a member that is text, for a number", { k: "1" }, { k: 1 }],
    ["a member that is a number, for text", { k: 1 }, { k: "1" }],
    ["a payload without a schema", { payload: { k: 1 } }, { k: 1 }],
    ["without a schema, for a row with one", { k: 19000 }, typed({ k: 19000 }, DAY)],
    ["StringConverter's, for a row with a schema", "Struct{k=19000}", typed({ k: 19000 }, DAY)],
  ])("deletes its row under a key that is %s", async (_, key, value) => {
    const rig = await ran({ source: FLAT, key: "k" }, [key, value], [key, null]);
    expect(await rig.show("silver", "sys_is_deleted")).toEqual(["false", "true"]);
    expect(await alive(rig, "k")).toEqual([]);
  });

  it.each([
    ["1", { k: "1" }],
    ['"1"', { k: 1 }],
    ["Struct{k=1}", { k: "1" }],
    [{ k: "1" }, { k: 1 }],
  ])("with the key %j deletes the row %j, though it comes first after a start", async (key, value) => {
    const rig = await ran({ source: FLAT, key: "k" }, [key, value]);
    await rig.send([{ key, value: null }]);
    await rig.run();
    expect(await rig.show("silver", "sys_is_deleted")).toEqual(["false", "true"]);
    expect(rig.logs).toEqual([]);
  });

  it("is warned of where its key would lose digits as a number", async () => {
    const rig = await ran({ source: FLAT, key: "k" }, ["1.10", { k: "1.10" }]);
    expect(rig.logs).toEqual([expect.stringContaining("Declare the column as STRING")]);
  });

  it("finds the columns of its key in StringConverter's text", async () => {
    const [first, second] = ["Struct{a=1,b=x}", "Struct{a=1,b=y}"];
    const rig = await ran({ source: FLAT }, [first, { a: 1, b: "x" }], [second, { a: 1, b: "y" }], [first, null]);
    expect(await alive(rig, "a", "b")).toEqual(["1 y"]);
  });

  it.each([
    ["user-1", { k: 1 }],
    [typed({ k: 19000 }, DAY), { k: 19000 }],
  ])("goes to quarantine where keys such as %j do not name their rows", async (key, value) => {
    const rig = await ran({ source: FLAT, key: "k" }, [key, value], [key, null]);
    expect(await rig.rows("quarantine")).toMatchObject([{ sys_dq_messages: [{ error_code: "invalid_key" }] }]);
  });
});

describe("Debezium's delete", () => {
  it.each([["Struct{k=19000}"], [typed({ k: 19000 }, DAY)]])("keeps its row's spelling of the key %j", async (key) => {
    const row = { k: 19000 };
    const rig = await ran({ source: DEBEZIUM }, [key, change("c", null, row)], [key, change("d", row, null)]);
    expect(await rig.show("silver", "k", "sys_is_deleted")).toEqual(["19000 false", "19000 true"]);
  });

  it("is reported where the flow's key seems invented", async () => {
    const rig = await ran({ source: DEBEZIUM, key: "mail" }, [{ k: 1 }, change("d", { k: 1, mail: "" }, null)]);
    expect(rig.logs).toEqual([expect.stringContaining("REPLICA IDENTITY FULL")]);
  });
});

describe("the table that a router adds to the key", () => {
  const [east, west] = ["east", "west"].map((table) => ({ k: 1, [SHARD]: table }));

  it.each([[undefined], [["k", SHARD]]])("keeps equal keys apart, under the key %j", async (key) => {
    const rig = await ran(
      { source: DEBEZIUM, key },
      [east, change("c", null, { k: 1, v: "a" })],
      [west, change("c", null, { k: 1, v: "b" })],
      [east, change("u", { k: 1, v: "a" }, { k: 1, v: "c" })],
      [west, change("d", { k: 1 }, null)],
    );
    expect(await alive(rig, SHARD, "v")).toEqual(["east c"]);
    expect(rig.logs).toEqual([]);
  });

  it("does so for flat rows with a schema, and under another name", async () => {
    const row = typed({ k: 1 }, { field: "k", type: "int32" });
    const [first, second] = ["east", "west"].map((shard) => ({ k: 1, shard }));
    const rig = await ran({ source: FLAT }, [first, row], [second, row], [first, null]);
    expect(await alive(rig, "k", "shard")).toEqual(["1 west"]);
  });

  it("is not taken from the key of a message that has none of it", async () => {
    const rig = await ran({ source: FLAT }, [{ serverName: "shop" }, { ts_ms: 1 }]);
    expect(await rig.rows("bronze")).toEqual([]);
  });

  it("is a column, and is reported, where the flow's key leaves it out", async () => {
    const rig = await ran({ source: DEBEZIUM, key: "k" }, [east, change("c", null, { k: 1 })]);
    expect(await alive(rig, SHARD)).toEqual(["east"]);
    expect(rig.logs).toEqual([expect.stringContaining("share one history")]);
  });
});
