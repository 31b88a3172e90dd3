import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { RetriableError } from "../../../src/errors.js";
import { commit } from "../../../src/formats/delta/write-log.js";
import { DeltaTable } from "../../../src/sinks/delta/table.js";
import type { Destination } from "../../../src/sinks/sink.js";
import { byId, destinationAt, snapshotOf, storedRows, workspace, write } from "../../formats/delta/harness.js";

const VECTORS = { deletion_vectors: true };
const HOUR_MS = 3_600_000;
const realCommit = DeltaTable.prototype.commit;

function spyOnTables(method: "commit" | "readCells") {
  const spy = vi.spyOn(DeltaTable.prototype, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

async function heldBy(destination: Destination) {
  const held = [];
  for await (const chunk of destination.rows?.() ?? []) {
    held.push(...chunk.map(({ id, row }) => [id, row]));
  }
  return held.sort();
}

function filesWith(path: string, text: string) {
  return readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);
}

test("with deletion vectors a change rewrites no file, until most of the file is deleted", async () => {
  const { path } = workspace();
  const sink = await destinationAt(path, VECTORS).open();
  const rows = (count: number, n: number) => Object.fromEntries(Array.from({ length: count }, (_, id) => [id, { n }]));
  await write(sink, "n INT", rows(3000, 0));
  const [first] = (await snapshotOf(path)).files.keys();
  await write(sink, "n INT", rows(10, 1));
  await write(await destinationAt(path, VECTORS).open(), "n INT", rows(1999, 2));
  expect((await snapshotOf(path)).files.get(`${first}`)?.deletionVector?.cardinality).toBe(1999);

  await write(await destinationAt(path, VECTORS).open(), "n INT", { 2999: null });
  expect((await snapshotOf(path)).files.has(`${first}`)).toBe(false);
  expect(byId(await storedRows(path))).toEqual({ ...rows(2999, 0), ...rows(1999, 2) });
});

test.each([true, false])(
  "an erased row leaves every file of a table that stays idle (vectors: %s)",
  async (vectors) => {
    const { path } = workspace();
    const destination = destinationAt(path, { deletion_vectors: vectors, retention: "2h" });
    const sink = await destination.open();
    await write(sink, "name STRING", { a: { name: "Zq7 first" }, b: { name: "kept" }, c: { name: "Zq7 \ud800" } });
    await write(sink, "name STRING", { a: { name: "Zq7 second" }, d: { name: "kept" } });
    await write(sink, "name STRING", { a: null, c: null });
    expect(filesWith(path, "Zq7").length).toBeGreaterThan(4);

    vi.useFakeTimers({ toFake: ["Date", "performance"], now: Date.now() });
    onTestFinished(() => void vi.useRealTimers());
    const idle = await destination.open();
    for (let hours = 0; hours <= 4; hours++) {
      await idle.maintain?.();
      expect(filesWith(path, "Zq7").length > 0, `after ${hours} hours`).toBe(hours < (vectors ? 4 : 2));
      vi.advanceTimersByTime(HOUR_MS);
    }
    expect(byId(await storedRows(path))).toEqual({ b: { name: "kept" }, d: { name: "kept" } });
  },
);

test("a data file that has been emptied is not taken for one without rows", async () => {
  const { path } = workspace();
  await write(await destinationAt(path).open(), "n INT", { a: { n: 1 } });
  const [file] = (await snapshotOf(path)).files.keys();
  writeFileSync(join(path, `${file}`), "");
  await expect(write(await destinationAt(path).open(), "n INT", { a: { n: 2 } })).rejects.toThrow(/The file is empty/);
});

test("a batch that another program's commit overtakes is prepared again", async () => {
  const { path } = workspace();
  const destination = destinationAt(path, VECTORS);
  const sink = await destination.open();
  await write(sink, "n INT", { a: { n: 1 }, b: { n: 1 } });
  const commits = spyOnTables("commit").mockImplementationOnce(async function (this: DeltaTable, change) {
    await commit(await snapshotOf(path), [{ commitInfo: {} }]);
    return realCommit.call(this, change);
  });
  await write(sink, "n INT", { a: { n: 2 } }, { checkpoint: "second" });
  expect(commits).toHaveBeenCalledTimes(2);
  expect(await destination.peek()).toBe("second");
  expect(byId(await storedRows(path))).toEqual({ a: { n: 2 }, b: { n: 1 } });
});

test.each([true, false])("after an outage the index is not built again (the commit counted: %s)", async (counted) => {
  const { path } = workspace();
  const destination = destinationAt(path, VECTORS);
  const sink = await destination.open();
  await write(sink, "n INT", { a: { n: 1 }, b: { n: 1 }, c: { n: 1 } }, { checkpoint: "first" });
  spyOnTables("commit").mockImplementationOnce(async function (this: DeltaTable, change) {
    await (counted && realCommit.call(this, change));
    throw new RetriableError("The store is away.");
  });
  await expect(write(sink, "n INT", { a: { n: 2 } }, { checkpoint: "second" })).rejects.toThrow(RetriableError);
  await sink.close();

  const reads = spyOnTables("readCells");
  const reopened = await destination.open();
  expect(reopened.checkpoint).toBe(counted ? "second" : "first");
  await write(reopened, "n INT", { a: { n: 3 }, b: null });
  expect(reads).not.toHaveBeenCalled();
  expect(byId(await storedRows(path))).toEqual({ a: { n: 3 }, c: { n: 1 } });
});

test("the rows and the rejects are read back and counted, under the rows' own names", async () => {
  const { path } = workspace();
  const destination = destinationAt(path, VECTORS);
  expect(await heldBy(destination)).toEqual([]);
  const columns = ["first name", "CUPEL_KEY"].map((name) => ({ name, type: { kind: "string" } }) as const);
  const row = (name: string) => ({ "first name": name, CUPEL_KEY: "x" });
  const sink = await destination.open();
  await write(sink, columns, { a: row("old"), b: row("b"), c: row("\ud800") });
  await write(sink, columns, { a: row("new") });
  expect(await heldBy(destination)).toEqual([
    ["a", row("new")],
    ["b", row("b")],
    ["c", null],
  ]);
  expect(Object.keys((await storedRows(path))[0] ?? {})).toEqual(["first_name", "CUPEL_KEY_2", "cupel_key"]);
  expect([sink.rejectedRows, (await destination.open()).rejectedRows]).toEqual([1, 1]);
});

test("a file whose later rows hold lists is rewritten whole, partly as cells and partly as values", async () => {
  const { path } = workspace();
  const sink = await destinationAt(path).open();
  const rows = Object.fromEntries(Array.from({ length: 10_100 }, (_, n) => [n, { n, tags: n < 10_050 ? [] : ["a"] }]));
  await write(sink, "n INT, tags ARRAY<STRING>", rows);
  await write(sink, "n INT, tags ARRAY<STRING>", { 7: null, 10020: null, 10070: null });
  const { 7: _first, 10_020: _second, 10_070: _third, ...kept } = rows;
  expect(byId(await storedRows(path))).toEqual(kept);
});
