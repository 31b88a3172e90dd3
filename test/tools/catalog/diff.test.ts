import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { forgetKey, queryTables, runSteps } from "../../../src/index.js";
import { diffText } from "../../../src/tools/catalog/print.js";
import { AUTHOR, ORDERS, POSITIVE, Project, runOnce, show } from "./project.js";

const ROWS = [5, -1, 7].map((amount, index) => ({ id: index + 1, seq: 1, amount }));
const COPY = { ...ORDERS, source: { flow: "orders.bronze" } };

async function diffOf(before, after, options = {}, meanwhile = async (_) => {}) {
  const project = await Project.create(before);
  const catalog = await project.open();
  await project.release(catalog);
  await project.deliver([{ id: 9, seq: 1, amount: -9 }]);
  await project.deliver(ROWS);
  await runOnce(catalog);
  await meanwhile(catalog);
  await project.define(after);
  await catalog.propose(AUTHOR);
  const live = await show(catalog, "orders.silver", "id", "amount");
  const [diff] = await catalog.diff([], options);
  expect(await show(catalog, "orders.silver", "id", "amount")).toEqual(live);
  return { ...diff, changes: diff.rows?.map(({ table, change, key }) => `${table} ${change} ${key.id}`) };
}

test("a new rule shows in the settings, and in the rows of the newest input", async () => {
  const diff = await diffOf({ orders: ORDERS }, { orders: { ...ORDERS, quality: [POSITIVE] } }, { records: 3 });
  expect(diff).toMatchObject({ active: 1, version: 2, replay: [], records: 3, notes: [] });
  expect(diff.settings).toEqual([{ setting: "quality.positive", before: undefined, after: POSITIVE }]);
  expect(diff.changes).toEqual(["orders.bronze changed 2", "orders.silver removed 2", "orders.quarantine added 2"]);
  expect(diff.rows?.[0]).toMatchObject({ before: { sys_dq_status: 0 }, after: { sys_dq_status: 2 } });
});

test.each([{ preset: "sparksneeze" }, { validity: "load" }])(
  "a change without effect shows no rows under %j",
  async (columns) => {
    const quality = [{ ...POSITIVE, check: "amount > -100" }];
    const diff = await diffOf({ orders: { ...ORDERS, columns } }, { orders: { ...ORDERS, columns, quality } });
    expect(diff).toMatchObject({ records: 4, rows: [] });
  },
);

test("a flow that reads another is tried on that one's table", async () => {
  const diff = await diffOf(
    { orders: ORDERS, copy: COPY },
    { orders: ORDERS, copy: { ...COPY, silver: { where: "amount > 0" } } },
  );
  expect(diff.changes?.sort()).toEqual(["copy.silver removed 2", "copy.silver removed 9"]);
});

test("a new flow that reads another new one is tried on what that would write", async () => {
  const project = await Project.create({
    orders: { ...ORDERS, quality: [POSITIVE] },
    copy: { ...ORDERS, source: { flow: "orders.silver" } },
  });
  await project.deliver(ROWS);
  const catalog = await project.open();
  await catalog.propose(AUTHOR);
  const copy = (await catalog.diff()).find(({ name }) => name === "copy");
  expect(copy.rows.filter(({ table }) => table === "copy.silver").map(({ key }) => key.id)).toEqual([1, 3]);
});

test("where nothing could be compared, it does not say that no row would change", async () => {
  const steps = { total: { query: "SELECT $month_year AS month", table: "total" } };
  const project = await Project.create({ orders: ORDERS }, { steps });
  const catalog = await project.open();
  await catalog.propose(AUTHOR);
  expect((await catalog.diff()).map((diff) => diffText(diff, 10))).toEqual([
    expect.stringMatching(/Rows: not compared, since there is no input.*\n.*No file matches in\/\*\.jsonl/),
    expect.stringMatching(/Rows: not compared\.\n.*needs a period/),
  ]);
});

test("a step that moves to another program changes no row", async () => {
  const total = { query: "SELECT 1 AS one", table: "total" };
  const project = await Project.create();
  const catalog = await project.open();
  await project.release(catalog, { orders: ORDERS }, { steps: { total } });
  await project.define({ orders: ORDERS }, { steps: { total: { ...total, program: "nightly" } } });
  await catalog.propose(AUTHOR);
  expect(await catalog.diff()).toMatchObject([{ rows: [], notes: [] }]);
});

test("a forgotten key does not come back in a diff", async () => {
  const forget = async (catalog) => void (await forgetKey(await catalog.topology(), "orders", "9"));
  const diff = await diffOf({ orders: ORDERS }, { orders: { ...ORDERS, silver: { where: "amount > 0" } } }, {}, forget);
  expect(diff.changes).toEqual(["orders.silver removed 2"]);
});

test("nor do the rows that referred to it", async () => {
  const lines = { ...ORDERS, key: ["seq", "amount"], references: { id: "orders" } };
  const erase = async (catalog) => forgetKey(await catalog.topology(), "orders", "9", { follow: true });
  const after = { orders: ORDERS, lines: { ...lines, silver: { where: "amount > 0" } } };
  const diff = await diffOf({ orders: ORDERS, lines }, after, {}, erase);
  expect(diff.rows.map(({ key }) => key.amount)).toEqual([-1]);
});

test("the source's files are read where they lie, and one that changes meanwhile is named", async () => {
  const project = await Project.create();
  const catalog = await project.open();
  await project.release(catalog);
  await project.deliver([ROWS[0]]);
  await project.write(
    "look.mjs",
    `import { readdirSync, utimesSync } from "node:fs";
    export default (row) => {
      utimesSync(${JSON.stringify(join(project.folder, "in/1.jsonl"))}, 1, 1);
      return { ...row, temporary: readdirSync(process.env.TMPDIR, { recursive: true }).join() };
    };`,
  );
  await project.define({ orders: { ...ORDERS, silver: { transform: "look.mjs" } } });
  await catalog.propose(AUTHOR);
  mkdirSync(join(project.folder, "tmp"));
  vi.stubEnv("TMPDIR", join(project.folder, "tmp"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const [{ rows, notes }] = await catalog.diff();
  expect(rows).toMatchObject([{ after: { temporary: expect.stringMatching(/^cupel-diff-\w+$/) } }]);
  expect(notes).toEqual([expect.stringContaining("in/1.jsonl changed meanwhile")]);
});

test("a rule that would stop the flow is told", async () => {
  const diff = await diffOf(
    { orders: ORDERS },
    { orders: { ...ORDERS, quality: [{ ...POSITIVE, severity: "stop" }] } },
  );
  expect(diff.notes).toEqual([expect.stringMatching(/This version stops on this input.*positive/)]);
});

test("a step's change shows its lines and rows, and leaves its table alone", async () => {
  const steps = { total: { query_file: "total.sql", table: "total" } };
  const project = await Project.create({ orders: ORDERS }, { steps });
  await project.write("total.sql", "SELECT sum(amount)::INT AS amount\nFROM orders.current\n");
  const catalog = await project.open();
  await project.release(catalog);
  await project.deliver(ROWS);
  await runOnce(catalog);
  await project.write("total.sql", "SELECT sum(amount)::INT AS amount\nFROM orders.current\nWHERE amount > 0\n");
  await catalog.propose(AUTHOR);
  const topology = await catalog.topology();
  expect(topology.steps[0].specVersion).toBe(1);
  await runSteps(topology);

  const [diff] = await catalog.diff();
  expect(diff.files).toEqual([{ file: "total.sql", line: 3, before: [], after: ["WHERE amount > 0"] }]);
  expect(diff.rows).toMatchObject([{ before: { amount: 11 } }, { after: { amount: 12 } }]);
  const stored = [];
  for await (const row of queryTables(topology, "FROM total")) {
    stored.push(row);
  }
  expect(stored).toEqual([{ amount: 11 }]);
});
