import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { forgetKey } from "../../../src/index.js";
import { AUTHOR, ORDERS } from "../catalog/project.js";
import { openApp } from "./harness.js";
import { releasedProject } from "./project.js";

const ROWS = ["open", "private"].map((note, index) => ({ id: index + 1, seq: 1, note }));
const FILTERED = { ...ORDERS, row_filter: { bronze: "id = 1", silver: "id = 1" } };
const PROTECTED = { ...ORDERS, protect: { secret: `\${SECRET}`, columns: { note: "hash" } } };
const MARKED = { silver: { select: ["*", "upper(note) AS loud"] } };
const SHAPED = { ...ORDERS, silver: { transform: "shape.mjs" } };
const PLAIN = "export default (row) => row;\n";
const TOTAL = { query: "SELECT count(*)::INT AS n, max(note) AS note FROM orders.current", table: "total" };
const FROM_PAGE = { "X-Requested-With": "fetch" };

function summaryOf(detail) {
  const tables = detail.effect.trial?.tables;
  const counts = tables?.map(({ name, added, removed, changed }) => `${name} +${added} -${removed} ~${changed}`);
  const keys = tables?.flatMap(({ rows }) => rows.map(({ key }) => key));
  return { ...detail.effect, files: detail.files, counts, keys, text: JSON.stringify(detail).toLowerCase() };
}

/** What the version's page shows when it is opened. `press` asks for its trial. */
async function propose(site, flows: object, subject = "flow orders", version = "2", more = {}) {
  await site.project.define(flows, more);
  await site.catalog.propose(AUTHOR);
  const { ask, request } = await openApp(site, { triesProposals: true });
  const detail = await ask("catalog/version", { subject, version });
  const trial = (query = {}) =>
    `/api/catalog/trial?${new URLSearchParams({ subject, version, sequence: detail.sequence, ...query })}`;
  const press = async (query = {}, signal = undefined) =>
    summaryOf(await (await request(trial(query), FROM_PAGE, "POST", signal)).json());
  return { ...summaryOf(detail), press, request, trialPath: trial() };
}

/** A version whose row function leaves its process's id in a file, and then does this. */
async function proposeCode(body: string) {
  const site = await releasedProject({ orders: SHAPED }, ROWS, { files: { "shape.mjs": PLAIN } });
  const mark = join(site.project.folder, "ran");
  const marking = `fs.writeFileSync(${JSON.stringify(mark)}, String(process.pid))`;
  await site.project.write(
    "shape.mjs",
    `import fs from "node:fs";\nexport default (row) => { ${marking}; ${body} };\n`,
  );
  const runner = () => (existsSync(mark) ? Number(readFileSync(mark, "utf8")) : 0);
  return { site, runner, effect: await propose(site, { orders: SHAPED }) };
}

test.each([
  ["a row filter", FILTERED, ["id 1"]],
  ["protection", PROTECTED, ["id 1", "id 2"]],
])("the rows of a trial are under %s", async (_, orders, keys) => {
  const effect = await propose(await releasedProject({ orders }, ROWS), { orders: { ...orders, ...MARKED } });
  expect(effect.keys).toEqual(keys);
  expect(effect.text).not.toContain("private");
});

test("an erased key is in no trial, also not after it was in one", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS);
  await propose(site, { orders: { ...ORDERS, ...MARKED } });
  const { ask } = await openApp(site);
  const detail = async () => JSON.stringify(await ask("catalog/version", { subject: "flow orders", version: "2" }));
  expect(await detail()).toContain("PRIVATE");
  await forgetKey(site.topology, "orders", "2");
  expect(await detail()).toContain("OPEN");
  expect(await detail()).not.toContain("PRIVATE");
  const copy = { ...ORDERS, source: { flow: "orders.bronze" } };
  expect((await propose(site, { orders: ORDERS, copy }, "flow copy", "1")).keys).toEqual(["id 1", "id 1"]);
});

test.each([
  ["drops a row filter", FILTERED, ORDERS, true],
  ["drops a row filter, while the console follows the file", FILTERED, ORDERS, false],
  ["adds a row filter that the file has already", ORDERS, FILTERED, false],
  ["drops protection", PROTECTED, ORDERS, true],
  ["drops protection, while the console follows the file", PROTECTED, ORDERS, false],
  [
    "reads a protected column under another name",
    PROTECTED,
    { ...PROTECTED, source: { ...ORDERS.source, select: ["id", "seq", "note AS remark"] } },
    true,
  ],
  [
    "adds a table beside a filtered one",
    { ...ORDERS, silver: [{ name: "few", row_filter: "id = 1" }] },
    { ...ORDERS, silver: [{ name: "few", row_filter: "id = 1" }, { name: "more" }] },
    true,
  ],
])("a version that %s has its rows counted, and not shown", async (_, before, after, usesCatalog) => {
  const effect = await propose(await releasedProject({ orders: before }, ROWS, { usesCatalog }), { orders: after });
  expect(effect).toMatchObject({ keys: [], withheld: expect.stringContaining("only counted") });
  expect(effect.counts.length).toBeGreaterThan(0);
  expect(effect.text).not.toContain("private");
});

test("a version that computes other keys does not show an erased row under its new key", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS);
  await forgetKey(site.topology, "orders", "2");
  const source = { ...ORDERS.source, select: ["id + 100 AS id", "seq", "note"] };
  const effect = await propose(site, { orders: { ...ORDERS, source } });
  expect(effect).toMatchObject({ keys: [], withheld: expect.stringContaining("only counted") });
  expect(effect.text).not.toContain("private");
});

test.each([
  [
    "moves a hidden row onto the key of a visible one",
    { source: { ...ORDERS.source, select: ["id * 0 + 1 AS id", "seq + id AS seq", "note"] } },
  ],
  [
    "rewrites the filter's column, and takes a key's hidden record for its last",
    { silver: { strategy: "upsert", skip_when: "seq = 1", select: ["id", "seq * 0 + 1 AS seq", "note"] } },
  ],
])("a version that %s does not show it as a change", async (_, change) => {
  const filter = "id = 1 AND seq > 0";
  const orders = { ...ORDERS, silver: { strategy: "upsert" }, row_filter: { bronze: filter, silver: filter } };
  const site = await releasedProject({ orders }, [{ id: 1, seq: 0, note: "private" }, ...ROWS]);
  const effect = await propose(site, { orders: { ...orders, ...change } });
  expect(effect).toMatchObject({ keys: [], counts: expect.arrayContaining(["orders.silver +0 -0 ~1"]) });
  expect(effect.text).not.toContain("private");
});

test("a version that rewrites the column of a row filter does not show the rows that this lets through", async () => {
  const orders = { ...ORDERS, row_filter: { bronze: "note = 'open'", silver: "note = 'open'" } };
  const silver = { select: ["id", "seq", "'open' AS note", "note AS was"] };
  const effect = await propose(await releasedProject({ orders }, ROWS), { orders: { ...orders, silver } });
  expect(effect).toMatchObject({ counts: ["orders.silver +1 -0 ~1"], keys: ["id 1"] });
  expect(effect.withheld).toContain("Added rows are only counted");
  expect(effect.text).not.toContain("private");
});

test.each([
  ["shows its rows", ORDERS, ["id 1", "id 2", "id 1", "id 2"]],
  ["counts them if the table has a row filter", FILTERED, []],
])("a new flow that reads a served table %s", async (_, orders, keys) => {
  const copy = { ...ORDERS, source: { flow: "orders.silver" } };
  const effect = await propose(await releasedProject({ orders }, ROWS), { orders, copy }, "flow copy", "1");
  expect(effect).toMatchObject({ unapproved: [], counts: ["copy.silver +2 -0 ~0", "copy.bronze +2 -0 ~0"], keys });
});

test("a new source is read only on request, and under the flow's filter and protection", async () => {
  const orders = { ...PROTECTED, row_filter: { bronze: "id < 4", silver: "id < 4" } };
  const site = await releasedProject({ orders }, ROWS);
  await site.project.deliver(
    [3, 4].map((id) => ({ id, seq: 1, note: "private" })),
    "more",
  );
  const effect = await propose(site, { orders: { ...orders, source: [ORDERS.source, { files: "more/*.jsonl" }] } });
  expect(effect).toMatchObject({ replay: [], counts: undefined, unapproved: ["read the files `more/*.jsonl`"] });
  const tried = await effect.press();
  expect(tried).toMatchObject({ counts: ["orders.silver +1 -0 ~0", "orders.bronze +1 -0 ~0"], keys: ["id 3", "id 3"] });
  expect(tried.text).not.toContain("private");
});

test.each([
  ["a row filter", FILTERED, false],
  ["protection", PROTECTED, false],
  ["an erasure", ORDERS, true],
])("a new flow on the files of one with %s has its rows only counted", async (_, orders, forgets) => {
  const site = await releasedProject({ orders }, ROWS);
  await (forgets && forgetKey(site.topology, "orders", "2"));
  const effect = await propose(site, { orders, all: { ...ORDERS, source: { files: "./in/1.*" } } }, "flow all", "1");
  const tried = await effect.press();
  expect(tried).toMatchObject({ counts: ["all.silver +2 -0 ~0", "all.bronze +2 -0 ~0"], keys: [] });
  expect(tried.text).not.toContain("private");
});

test("flows that are proposed together are tried together, and need a request if one of them does", async () => {
  const flows = { orders: ORDERS, first: ORDERS, second: { ...ORDERS, source: { flow: "first.silver" } } };
  const opened = async (usesCatalog: boolean) =>
    propose(await releasedProject({ orders: ORDERS }, ROWS, { usesCatalog }), flows, "flow second", "1");
  const notes = [expect.stringMatching(/together.*first@1/)];
  expect(await opened(true)).toMatchObject({ notes, counts: undefined, unapproved: ["read the files `in/*.jsonl`"] });
  // A console that follows the file serves these flows already.
  expect(await opened(false)).toMatchObject({ notes, counts: ["second.silver +2 -0 ~0", "second.bronze +2 -0 ~0"] });
});

test.each([
  ["a column", { silver: { select: ["*", `'\${SECRET}' AS taken`] } }],
  ["the key, with a default", { key: ["id", `\${SECRET:-seq}`] }],
])("opening a version that names a variable in %s does not read it", async (_, change) => {
  const site = await releasedProject({ orders: PROTECTED }, ROWS);
  const effect = await propose(site, { orders: { ...PROTECTED, ...change } });
  expect([effect.replay, effect.counts]).toEqual([undefined, undefined]);
  expect(effect.unapproved).toContain("read the variable `SECRET`");
  expect(effect.text).not.toContain("ssssssss");
});

test("a new secret is not used without a request", async () => {
  const effect = await propose(await releasedProject({ orders: ORDERS }, ROWS), { orders: PROTECTED });
  expect(effect).toMatchObject({ counts: undefined, unapproved: ["use `protect.secret` of orders"] });
});

test("a changed row function runs only on a request from the page, and in another process", async () => {
  const { site, runner, effect } = await proposeCode("return { ...row, big: 2n ** 60n + 1n };");
  expect(effect).toMatchObject({ counts: undefined, unapproved: [expect.stringContaining("row function")] });
  expect(effect.files).toMatchObject([{ file: "shape.mjs", before: [PLAIN.trim()] }]);
  const { request, trialPath } = effect;
  const refusals = [
    await request(trialPath, FROM_PAGE),
    await request(trialPath, {}, "POST"),
    await request(trialPath, { ...FROM_PAGE, "Sec-Fetch-Site": "cross-site" }, "POST"),
    await (await openApp(site)).request(trialPath, FROM_PAGE, "POST"),
    await (await openApp(site, { triesProposals: true, token: "t".repeat(16) })).request(trialPath, FROM_PAGE, "POST"),
  ];
  expect(refusals.map(({ status }) => status)).toEqual([404, 405, 403, 405, 401]);
  expect((await effect.press({ sequence: 1 })).withheld).toContain("nothing was run");
  expect(runner()).toBe(0);

  const tried = await effect.press();
  expect(tried.counts).toEqual(["orders.silver +0 -0 ~2"]);
  expect(tried.text).toContain("1152921504606846977");
  expect([0, process.pid]).not.toContain(runner());
});

test("a row function that never returns is ended when the reviewer leaves", async () => {
  const { runner, effect } = await proposeCode("for (;;);");
  const leaving = new AbortController();
  const pressed = effect.press({}, leaving.signal);
  await expect.poll(runner, { timeout: 20_000 }).toBeGreaterThan(0);
  leaving.abort();
  expect(await pressed).toMatchObject({ counts: undefined, withheld: expect.stringContaining("ended") });
  expect(() => process.kill(runner(), 0)).toThrow("ESRCH");
});

test("a step runs only on request, with the waiting steps of its program, and under the row filters", async () => {
  const steps = {
    a: { query: "FROM orders.current", temp_view: "seen" },
    total: { ...TOTAL, query: TOTAL.query.replace("orders.current", "seen") },
  };
  const site = await releasedProject({ orders: FILTERED }, ROWS);
  const effect = await propose(site, { orders: FILTERED }, "step total", "1", { steps });
  expect(effect).toMatchObject({ counts: undefined, command: expect.stringMatching(/ step:total@1 step:a@1$/) });
  expect(effect.unapproved).toEqual([expect.stringContaining("step:total@1"), expect.stringContaining("step:a@1")]);
  const { trial } = await effect.press();
  expect(trial.tables[0].rows[0].fields.map(({ value }) => value.text)).toEqual(["1", "open"]);
});

test("a step's rows are only counted where the console's topology has a filter that the catalog lacks", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS, { usesCatalog: false });
  const effect = await propose(site, { orders: FILTERED }, "step total", "1", { steps: { total: TOTAL } });
  const tried = await effect.press();
  expect(tried).toMatchObject({ counts: ["total +1 -0 ~0"], keys: [] });
  expect(tried.text).not.toContain("private");
});
