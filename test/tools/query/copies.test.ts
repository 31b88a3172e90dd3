import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { forget } from "../../../src/engine/operations/forget.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { erase } from "../../../src/tools/erasure/erase.js";
import { printResult } from "../../../src/tools/query/output.js";
import { Workspace } from "../../../src/tools/query/workspace.js";
import { Rig } from "../../engine/random/rig.js";
import { remakeSilver } from "../../engine/tables/harness.js";
import { folderWith } from "../../flow/topology/harness.js";

const FLOW = { key: ["id"], sequence_by: ["n"] };
const UPSERT = { ...FLOW, silver: { strategy: "upsert" } };
const DAY_MS = 24 * 3_600_000;
const many = (count: number, row = {}) => Array.from({ length: count }, (_, id) => ({ id, n: 1, v: "a", ...row }));

async function site(flow: object, options = {}) {
  const rig = await Rig.open(flow, options);
  const dataDir = folderWith();
  const folder = join(dataDir, "query/rig");
  const topology = () => ({ ...rig.topology, dataDir });
  const print = async (sqls: string[], keepsCopies = true) => {
    const workspace = await Workspace.open(rig.log, topology(), { keepsCopies, logger: rig.logger });
    try {
      let text = "";
      for (const sql of sqls) {
        for await (const piece of printResult(await workspace.query(sql), "csv")) {
          text += piece;
        }
      }
      return text;
    } finally {
      await workspace.close();
    }
  };
  const lines = async (sql: string) => (await print([sql])).trimEnd().split("\n").slice(1);
  /** Checks the types and rows against a plain read of the topic. True if the copy spared reading that from its start. */
  const usesCopy = async (layer = "silver") => {
    const sqls = [`DESCRIBE t.${layer}`, `FROM t.${layer} ORDER BY ALL`];
    const fetch = vi.spyOn(rig.log, "fetch");
    const withCopy = await print(sqls);
    const positions = fetch.mock.calls.flatMap(([all]) => all);
    fetch.mockRestore();
    expect(withCopy).toBe(await print(sqls, false));
    return !positions.some(({ topic, offset }) => topic === `rig.t.${layer}` && offset === 0);
  };
  const files = () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
  const isOnDisk = (text: string) => files().some((file) => readFileSync(file).includes(text));
  return { rig, topology, folder, lines, usesCopy, files, isOnDisk };
}

/** Runs the action once, just after the first read of silver. */
function afterReadingSilver(rig: Rig, action: () => Promise<unknown>) {
  const fetch = rig.log.fetch.bind(rig.log);
  const spy = vi.spyOn(rig.log, "fetch").mockImplementation(async (positions, options) => {
    const fetched = await fetch(positions, options);
    if (positions[0].topic === "rig.t.silver") {
      spy.mockRestore();
      await action();
    }
    return fetched;
  });
}

it("reads only the newer events, and rewrites the copy once they are many", async () => {
  const { rig, usesCopy, lines, files } = await site({ ...FLOW, partitions: 2 });
  await rig.feed(...many(300, { n: 5 }));
  expect([await usesCopy(), await usesCopy(), await usesCopy("bronze")]).toEqual([false, true, false]);
  const silverFile = () => statSync(files().find((file) => /t\.silver\.v1\./.test(file))).ino;
  const first = silverFile();

  // The late record moves a version, and so retracts a row.
  await rig.feed({ id: 0, n: 6, v: "b" }, { id: 200, n: 1, v: "a" });
  expect([await usesCopy(), await usesCopy("bronze"), silverFile()]).toEqual([true, true, first]);
  expect(await lines("SELECT count(*), count(*) FILTER (v = 'b') FROM t.silver")).toEqual(["301,1"]);

  await rig.feed(...many(50, { n: 7, v: "c" }));
  expect(await usesCopy()).toBe(true);
  expect(silverFile()).not.toBe(first);
  expect(await usesCopy()).toBe(true);
  expect(await lines("SELECT v, count(*) FROM t.current GROUP BY v ORDER BY v")).toEqual(["a,250", "c,50"]);
  expect(files()).toHaveLength(2);
});

it("keeps every type and digit", async () => {
  const schema = "id INT, n INT, big BIGINT, d DECIMAL(38,18), at TIMESTAMP, day DATE, bytes BINARY, m MAP<STRING,INT>";
  const { rig, usesCopy, lines } = await site({ ...FLOW, source: { topic: "in", schema } });
  const values = `"big":-9007199254740993,"d":12345678901234567890.123456789012345678,"at":"2024-01-01T00:00:00.123456789Z",
    "day":"0001-01-01","bytes":"AP8=","m":{"a":1},"s":{"l":[0.30000000000000004]},"text":"a\\u0000'b"`;
  await rig.feed(...[1, 2, 3].map((id) => `{"id":${id},"n":1,${values}}`));
  expect([await usesCopy(), await usesCopy()]).toEqual([false, true]);
  expect(await lines('SELECT DISTINCT big, d, "at" FROM t.silver')).toEqual([
    "-9007199254740993,12345678901234567890.123456789012345678,2024-01-01T00:00:00.123456789Z",
  ]);
});

it("gives the types that a first read would, as values that need a wider one come and go", async () => {
  const { rig, usesCopy, lines } = await site(UPSERT);
  await rig.feed(...many(5, { v: 1, s: { a: 1 } }));
  await usesCopy();
  let n = 1;
  const typesAfter = async (row: object) => {
    await rig.feed({ id: 3, n: ++n, v: 1, s: { a: 1 }, ...row });
    await usesCopy();
    return (await lines("SELECT DISTINCT typeof(v) || ' ' || typeof(s) FROM t.silver"))[0].replaceAll('"', "");
  };
  expect(await typesAfter({ v: 1.25 })).toBe("DECIMAL(38,2) STRUCT(a BIGINT)");
  expect(await typesAfter({ v: "one", s: { a: 1, b: null } })).toBe("VARCHAR STRUCT(a BIGINT, b VARCHAR)");
  expect(await typesAfter({ added: true })).toBe("BIGINT STRUCT(a BIGINT)");

  // The row that first showed the column's kind loses it, while the others still have it.
  await rig.feed({ id: 0, n: 9, v: null, s: null }, { id: 3, n: 9, v: null, s: null });
  await usesCopy();
  expect(await lines("SELECT sum(v), sum(s.a) FROM t.silver")).toEqual(["3,3"]);
});

it("follows a row filter, and keeps no row that it hides", async () => {
  const { rig, usesCopy, lines, isOnDisk, files } = await site(UPSERT);
  await rig.feed({ id: 1, n: 1, v: "south-pole" }, { id: 2, n: 1, v: "north" }, { id: 3, n: 1, v: "north" });
  await usesCopy();
  expect(isOnDisk("south-pole")).toBe(true);

  await rig.configure({ ...UPSERT, row_filter: { silver: "v = 'north'" } });
  await lines("SELECT 1");
  expect(files()).toEqual([]);
  await usesCopy();
  await rig.feed({ id: 3, n: 2, v: "south-pole" }, { id: 4, n: 1, v: "north" });
  expect(await usesCopy()).toBe(true);
  expect([await lines("SELECT id FROM t.silver ORDER BY id"), isOnDisk("south-pole")]).toEqual([["2", "4"], false]);

  await rig.configure(UPSERT);
  expect(await lines("SELECT count(*) FROM t.silver")).toEqual(["4"]);
});

it("is removed by an erasure, which says so, or by the next query of any table", async () => {
  const { rig, topology, usesCopy, lines, isOnDisk } = await site(FLOW);
  await rig.feed({ id: 1, n: 1, v: "first-secret" }, { id: 2, n: 1, v: "other-secret" }, { id: 3, n: 1, v: "a" });
  await lines("FROM t.silver, t.bronze");
  expect(isOnDisk("first-secret")).toBe(true);
  const { receiptFile } = await erase(topology(), "t", "1", rig.options);
  expect(JSON.parse(readFileSync(receiptFile, "utf8")).query_copies_removed).toEqual(["rig.t.bronze", "rig.t.silver"]);
  expect(isOnDisk("first-secret")).toBe(false);

  await usesCopy();
  expect([isOnDisk("first-secret"), isOnDisk("other-secret")]).toEqual([false, true]);
  // As from another data directory.
  await forget(rig.topology, "t", "2", rig.options);
  expect([await lines("SELECT id FROM t.bronze"), isOnDisk("other-secret")]).toEqual([["3"], false]);
});

it("keeps nothing of a read that an erasure overtook", async () => {
  const { rig, topology, lines, files } = await site(FLOW);
  await rig.feed(...many(2));
  afterReadingSilver(rig, () => erase(topology(), "t", "1", rig.options));
  await lines("FROM t.silver");
  expect(files()).toEqual([]);
  expect(await lines("SELECT id FROM t.silver")).toEqual(["0"]);
});

it("is built anew after a replay, and follows a rename", async () => {
  const { rig, usesCopy, lines, files } = await site(FLOW);
  await rig.feed(...many(3), { id: 1, n: 2, v: "b" });
  await usesCopy();
  const replayed = { ...FLOW, silver: { track: ["id"] }, columns: { preset: "databricks" } };
  await rig.configure(replayed);
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect([await usesCopy(), await lines("SELECT count(*) FROM t.silver")]).toEqual([false, ["3"]]);
  await rig.configure({ ...replayed, renames: { v: "w" } });
  await rig.run();
  await usesCopy();
  expect([await lines("SELECT w FROM t.silver WHERE id = 1"), files().length]).toEqual([["b"], 1]);
});

it.each([1, 3, 5])("notices a topic of 3 messages that was made anew with %i", async (count) => {
  const { rig, usesCopy, lines } = await site(FLOW);
  await rig.feed(...many(3));
  await usesCopy();
  await remakeSilver(
    rig,
    many(count).map(({ id }) => id + 10),
  );
  expect(await usesCopy()).toBe(false);
  expect(await lines("SELECT min(id), count(*) FROM t.silver")).toEqual([`10,${count}`]);
});

it("is built anew after a replay has refilled a deleted topic past its offset", async () => {
  const { rig, usesCopy, lines } = await site(FLOW);
  await rig.feed({ id: 8, n: 1, v: "a" }, { id: 9, n: 1, v: "a" });
  await usesCopy();
  await rig.feed(...many(5));
  await rig.log.deleteTopics(["rig.t.silver"]);
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect([await usesCopy(), await lines("SELECT count(*) FROM t.silver")]).toEqual([false, ["7"]]);
});

it("is built anew once a retraction may have been compacted away", async () => {
  const { rig, usesCopy, lines } = await site({
    ...UPSERT,
    change_type: { delete_when: "v = 'gone'" },
    silver: { strategy: "upsert", deletes: "remove" },
  });
  await rig.feed(...many(3));
  await usesCopy();
  await rig.feed({ id: 1, n: 2, v: "gone" });
  await rig.log.compact("rig.t.silver", true);
  vi.setSystemTime(Date.now() + 8 * DAY_MS);
  onTestFinished(() => void vi.useRealTimers());
  expect(await lines("SELECT id FROM t.silver ORDER BY id")).toEqual(["0", "2"]);
  // A topic that has not grown has lost nothing.
  vi.setSystemTime(Date.now() + 8 * DAY_MS);
  expect(await usesCopy()).toBe(true);
});

it("stays right when a slow query overwrites the copy of a later one", async () => {
  const { rig, usesCopy, lines, files } = await site(FLOW);
  await rig.feed(...many(3));
  const count = () => lines("SELECT count(*) FROM t.silver");
  afterReadingSilver(rig, async () => {
    await rig.feed({ id: 1, n: 2, v: "b" });
    expect(await Promise.all([count(), count()])).toEqual([["4"], ["4"]]);
  });
  expect(await count()).toEqual(["3"]);
  expect([await usesCopy(), await count(), files().length, rig.logs]).toEqual([true, ["4"], 1, []]);
});

it("passes over drafts that a crash left, other formats, and damaged files", async () => {
  const { rig, usesCopy, files } = await site(FLOW);
  await rig.feed(...many(3));
  await usesCopy();
  const [file] = files();
  const bytes = readFileSync(file);
  for (const other of [`${file}.young`, `${file}.old`, file.replace(".v1.", ".v2.")]) {
    writeFileSync(other, bytes.subarray(0, 5000));
  }
  utimesSync(`${file}.old`, 0, 0);
  expect([await usesCopy(), files()]).toEqual([true, [file, `${file}.young`]]);

  const flipped = Buffer.from(bytes);
  flipped[flipped.indexOf('"v":"a"') + 5] ^= 3;
  for (const damaged of [Buffer.alloc(0), bytes.subarray(0, bytes.length / 2), flipped]) {
    writeFileSync(file, damaged);
    expect([await usesCopy(), await usesCopy()]).toEqual([false, true]);
  }
});

it("answers, with a warning, where it cannot keep a copy", async () => {
  const { rig, lines, folder } = await site(FLOW);
  await rig.feed(...many(3));
  mkdirSync(join(folder, ".."));
  writeFileSync(folder, "");
  expect(await lines("SELECT count(*) FROM t.silver")).toEqual(["3"]);
  expect(rig.logs).toEqual([expect.stringMatching(/No copy of t.silver is kept.*--no-copy/)]);
});
