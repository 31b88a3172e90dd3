import { expect, test, vi } from "vitest";
import { forget } from "../../../src/engine/operations/forget.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { newestOf } from "../../../src/tools/console/views/newest.js";
import { Rig } from "../../engine/random/rig.js";
import { openApp, outlineOf, textOf } from "./harness.js";

const FLOW = { key: ["id"], sequence_by: ["n"] };
const labelsOf = ({ keys }) => keys.map(({ label }) => label);

test("a lookup reads only what is new since the last one", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed({ id: 1, v: "A", n: 5 }, { id: 2, v: "A", n: 5 });
  const { history } = await openApp(rig);
  await history();
  const fetch = vi.spyOn(rig.log, "fetch");
  const silverOffsets = () =>
    fetch.mock.calls.flatMap(([all]) =>
      all.filter(({ topic }) => topic === "rig.t.silver").map(({ offset }) => offset),
    );

  expect(outlineOf(await history({ key: '{"id":2}' }))).toEqual(["A: 5"]);
  expect(silverOffsets()).toEqual([]);

  const [{ end }] = await rig.log.bounds([{ topic: "rig.t.silver", partition: 0 }]);
  await rig.feed({ id: 1, v: "A", n: 1 });
  fetch.mockClear();
  expect(outlineOf(await history())).toEqual(["A: 1 5"]);
  expect(Math.min(...silverOffsets())).toBe(end);
});

test("a flow shows once it has run, and a forgotten key goes", async () => {
  const rig = await Rig.open(FLOW);
  const { ask, history } = await openApp(rig);
  expect((await history()).error).toMatch(/has not run yet/);
  await rig.feed({ id: 1, n: 1 }, { id: 2, n: 1 });
  expect((await history()).versionCount).toBe(1);
  await forget(rig.topology, "t", "1", rig.options);
  expect(await history()).toMatchObject({ versionCount: 0, others: { count: 0 } });
  expect(labelsOf(await ask("keys", { table: "t.silver" }))).toEqual(["2"]);
});

test("a replay in place shows with its new convention", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed({ id: 1, v: "A", n: 1 }, { id: 1, v: "B", n: 2 });
  const { history } = await openApp(rig);
  expect(outlineOf(await history())).toEqual(["A: 1", "B: 2"]);
  await rig.configure({ ...FLOW, silver: { track: ["id"] }, columns: { preset: "databricks" } });
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  const answer = await history();
  expect(outlineOf(answer)).toEqual(["B: 1 2"]);
  expect(answer.versions[0].system.map(({ name }) => name)).toEqual(["__START_AT", "__END_AT"]);
});

test("an index that is slow answers with what it has, and says so", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed({ id: 1, n: 1 });
  const { ask, request } = await openApp(rig);
  const fetch = rig.log.fetch.bind(rig.log);
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  vi.spyOn(rig.log, "fetch").mockImplementation(async (positions, options) => {
    await (positions[0].topic === "rig.t.silver" ? held : undefined);
    return fetch(positions, options);
  });
  const early = await (await request("/api/keys?table=t.silver")).json();
  release();
  expect(early).toMatchObject({ keys: [], indexedPercent: 0 });
  expect(labelsOf(await ask("keys", { table: "t.silver" }))).toEqual(["1"]);
});

test("a topic with Connect's schemas, and a decimal key, reads like any other", async () => {
  const source = { topic: "in", schema: "id DECIMAL(5,2), v STRING, n INT" };
  const rig = await Rig.open({ ...FLOW, source, output: { format: "connect-json" } });
  await rig.feed({ id: 1.5, v: "A", n: 1 }, { id: 1.5, v: "B", n: 2 });
  const { ask, history } = await openApp(rig);
  const { match } = await ask("keys", { table: "t.silver", search: "1.50" });
  expect(outlineOf(await history({ key: match.json }))).toEqual(["A: 1", "B: 2"]);
});

test("rows that a row filter hides show in no view", async () => {
  const quality = [{ name: "positive", check: "n > 0", severity: "fatal" }];
  const rig = await Rig.open({ ...FLOW, quality, row_filter: { bronze: "v <> 'hidden'", silver: "v <> 'hidden'" } });
  await rig.feed(
    ...[1, 2].map((id) => ({ id, v: "hidden", n: 1 })),
    { id: 1, v: "A", n: 2 },
    { id: 3, v: "hidden", n: 0 },
  );
  const { ask, history } = await openApp(rig);
  const [timeline, keys] = [await history(), await ask("keys", { table: "t.bronze" })];
  expect(outlineOf(timeline)).toEqual(["A: 2"]);
  expect(labelsOf(keys)).toEqual(["1"]);
  expect(JSON.stringify(timeline)).not.toContain("hidden");
  expect((await ask("quarantine", { table: "t.quarantine" })).reasons).toEqual([]);
});

test("keys are listed in their order, and found as people type them", async () => {
  const rig = await Rig.open({ source: { topic: "in", schema: "id VARIANT" }, key: ["id", "region"], partitions: 3 });
  await rig.feed(...Array.from({ length: 45 }, (_, id) => ({ id, region: "NO" })), { id: "007", region: "NO" });
  const { ask } = await openApp(rig);
  const keys = (search: string) => ask("keys", { table: "t.silver", search });
  const first = await keys("");
  expect(labelsOf(first).slice(9, 12)).toEqual(["8, NO", "9, NO", "10, NO"]);
  expect([...labelsOf(first), ...labelsOf(await keys(first.next))]).toHaveLength(46);
  for (const search of ["7,NO", "region=NO,id=7", '{"region":"NO","id":7.0}']) {
    expect((await keys(search)).match.json).toBe('{"id":7,"region":"NO"}');
  }
  expect((await keys("007,NO")).match.json).toBe('{"id":"007","region":"NO"}');
  expect((await keys("7,SE")).match).toBeUndefined();
});

test.each(["sys", "databricks"])("quarantine is counted and paged by reason under %s", async (preset) => {
  const quality = [{ name: "positive", check: "n > 0", severity: "fatal" }];
  const rig = await Rig.open({ ...FLOW, quality, columns: { preset } });
  await rig.feed(...Array.from({ length: 22 }, (_, id) => ({ id, n: -1 })), "{broken");
  const { ask } = await openApp(rig);
  const quarantine = (query = {}) => ask("quarantine", { table: "t.quarantine", ...query });
  const first = await quarantine();
  expect(first.reasons).toEqual([
    { code: "positive", count: 22 },
    { code: "invalid_json", count: 1 },
  ]);
  expect((await quarantine({ start: first.next })).rows.map(({ key }) => key.label)).toEqual(["1", "0"]);
  expect(textOf((await quarantine({ reason: "invalid_json" })).rows[0].fields, "raw_preview")).toBe("{broken");
  await forget(rig.topology, "t", "5", rig.options);
  expect((await quarantine()).reasons[0].count).toBe(21);
});

test("the graph joins chained flows and sinks, tells lag and rate, and holds no secret", async () => {
  const rig = await Rig.open(FLOW, { more: { next: { source: { flow: "t.silver" }, key: ["id"] } } });
  await rig.feed({ id: 1, n: 1 }, "{broken");
  await rig.send([{ value: { id: 2, n: 1 } }]);
  const sinks = [{ name: "copy", postgres: { url: "postgres://user:hidden@localhost/db" } }];
  await rig.configure({ ...FLOW, sinks }, { next: { source: { flow: "t.silver" }, key: ["id"] } });
  const { ask } = await openApp(rig);
  const answer = await ask("flows");
  expect(answer.flows[0]).toMatchObject({ state: "stopped", lag: 1, keys: 1, quarantined: 1, rate: null });
  expect(answer.edges.filter(({ from }) => from === "t.silver").map(({ to }) => to)).toEqual([
    "sink copy of t",
    "next.bronze",
  ]);
  expect(JSON.stringify([answer, await ask("lineage")])).not.toContain("hidden");
  await rig.run();
  await expect.poll(async () => (await ask("flows")).flows[0]).toSatisfy(({ rate, lag }) => rate > 0 && lag === 0);
});

test("lineage has the columns that only the data names", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed({ id: 1, n: 1, extra: true });
  const { nodes } = await (await openApp(rig)).ask("lineage", { table: "t.silver", column: "extra" });
  expect(nodes.map(({ table, column }) => `${table}.${column}`)).toEqual([
    "source:in.extra",
    "t.bronze.extra",
    "t.silver.extra",
  ]);
});

test("of too many rows the newest are kept", async () => {
  async function* rows() {
    yield* [..."gbhadfce"].map((address) => [address, undefined]);
  }
  const { items, isCut } = await newestOf(rows(), (order) => ({ order }), 3);
  expect([items.map(({ order }) => order).join(""), isCut]).toEqual(["fgh", true]);
});
