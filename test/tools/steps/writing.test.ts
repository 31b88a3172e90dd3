import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { buildTopology } from "../../../src/tools/library/load.js";
import { lineageOf } from "../../../src/tools/lineage/lineage.js";
import { runStepsOn } from "../../../src/tools/steps/run.js";
import { StepStore } from "../../../src/tools/steps/store.js";
import { resultText } from "../../../src/tools/testing/report.js";
import { runTestFile } from "../../../src/tools/testing/run-tests.js";
import { Rig } from "../../engine/random/rig.js";
import { folderWith } from "../../flow/topology/harness.js";
import { workspaceOf } from "../query/harness.js";

const flows = { t: { source: { topic: "in" }, key: ["id"] } };

async function project(files = {}) {
  const folder = folderWith(files);
  const rig = await Rig.open(flows.t);
  await rig.feed({ id: 1, n: 10 }, { id: 2, n: 20 });
  const plan = (steps) => buildTopology({ name: "rig", flows, steps }, { baseDir: folder, dataDir: folder });
  const run = async (steps, options = {}, specVersion = undefined) => {
    const topology = await plan(steps);
    return runStepsOn(rig.log, { ...topology, steps: topology.steps.map((one) => ({ ...one, specVersion })) }, options);
  };
  const lines = async (sql: string) => (await workspaceOf({ log: rig.log, topology: await plan({}) })).lines(sql);
  return { folder, plan, run, lines, tableFolder: join(folder, "steps/rig/tables/out") };
}

it.each([
  ["overwrite", ["3"], 1],
  ["append", ["1", "2", "3"], 3],
  ["archive", ["3"], 3],
  ["snapshot", ["2,202502", "3,202501"], 2],
])("writes three runs under %s", async (write_mode, expected, partCount) => {
  const { run, lines, tableFolder } = await project();
  for (const [index, period] of [202501, 202502, 202501].entries()) {
    await run({ s: { query: `SELECT ${index + 1} AS n`, table: "out", write_mode } }, { period }, index + 7);
  }
  expect(await lines("FROM out ORDER BY n")).toEqual(expected);
  expect(readdirSync(tableFolder)).toHaveLength(partCount + 1);
  if (write_mode === "archive") {
    const sql = "SELECT n, sys_step_version, year(sys_archived_at) > 2000 FROM out_archive ORDER BY n";
    expect(await lines(sql)).toEqual(["1,7,true", "2,8,true"]);
  }
});

it("refuses a second run of a period before any step writes", async () => {
  const { run, lines } = await project();
  const steps = {
    a: { query: "SELECT 1", table: "runs", write_mode: "append" },
    b: { query: "SELECT 1", table: "out", write_mode: "snapshot", snapshot_mode: "refuse" },
  };
  await run(steps, { period: 202412 });
  await expect(run(steps, { period: 202412 })).rejects.toThrow("out already has the period 202412");
  await run(steps, { period: 202501 });
  expect(await lines("SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM out)")).toEqual(["2,2"]);
});

it("runs by priority, passes temporary views on, and binds the period", async () => {
  const { run, lines } = await project({
    "q.sql": "SELECT total, $month_year AS m, $period_start AS a, $period_end AS b, big FROM doubled;",
    "m.ts": `export default async ({ query, period }: any) =>
      (await query("SELECT total * $by AS total FROM sums", { by: 2 })).map((row) => ({ ...row, big: 2n ** 60n + BigInt(period.month_year) }));`,
  });
  const steps = {
    a: { stage_priority: 2, query_file: "q.sql", table: "out" },
    b: { step_priority: 2, module: "m.ts", temp_view: "doubled" },
    c: { query: "SELECT sum(n) AS total FROM t.current", temp_view: "sums" },
    d: { program: "other", query: "SELECT error('not this one')" },
  };
  expect((await run(steps, { program: "main", period: 202412 })).map(({ step }) => step)).toEqual(["c", "b", "a"]);
  expect(await lines("FROM out")).toEqual([
    "60,202412,2024-12-01T00:00:00.000000Z,2025-01-01T00:00:00.000000Z,1152921504607049388",
  ]);
  await expect(lines("FROM sums")).rejects.toThrow("does not exist");
  await expect(run(steps, { period: 202412 })).rejects.toThrow("several programs");
  await expect(run(steps, { program: "main" })).rejects.toThrow("a needs a period");
  await expect(run(steps, { program: "main", period: 202413 })).rejects.toThrow("such as 202412");
});

it("lets a step read its own table, and later steps see what it wrote", async () => {
  const { run, lines } = await project({ "none.js": "export default () => [];" });
  await run({ s: { query: "SELECT 1 AS n", table: "out", write_mode: "archive" } });
  expect(await lines("SELECT count(n) FROM out_archive")).toEqual(["0"]);
  await run({ a: { query: "SELECT n + 1 AS n FROM out", table: "out" }, b: { query: "FROM out", table: "later" } });
  await run({ s: { module: "none.js", table: "out" } });
  expect(await lines("SELECT n, (SELECT count(n) FROM out) FROM later")).toEqual(["2,0"]);
});

it("keeps every value when columns come, go and change their types", async () => {
  const { run, lines } = await project();
  for (const items of [
    "1 AS n, NULL AS d, 5 AS x, INTERVAL 1 DAY AS i",
    "2.5 AS n, DATE '2024-01-01' AS d, true AS x",
  ]) {
    await run({ s: { query: `SELECT ${items}`, table: "out", write_mode: "append" } });
  }
  expect(await lines("SELECT n, year(d), x, i * 2 FROM out ORDER BY n")).toEqual(["1.0,,5,2 days", "2.5,2024,true,"]);
});

it.each([
  ["SQL", { query: "SELECT CASE WHEN i = 9000 THEN error('broke') ELSE i END AS n FROM range(9999) _(i)" }, "broke"],
  ["a module", { module: "m.js" }, "broke"],
  ["writing", { query: "SELECT 170141183460469231731687303715884105727 AS n" }, "DECIMAL"],
])("leaves the table and stops the rest when %s fails", async (_, body, message) => {
  const { run, lines, tableFolder } = await project({
    "m.js": "export default function* () { yield { n: 2 }; throw new Error('broke'); }",
  });
  await run({ s: { query: "SELECT 1 AS n", table: "out" } });
  const failed = run({ a: { ...body, table: "out" }, b: { query: "SELECT 1", table: "later" } });
  await expect(failed).rejects.toThrow(new RegExp(`The step a failed. out is as it was. Not run: b.\n.*${message}`));
  expect(await lines("FROM out")).toEqual(["1"]);
  expect(readdirSync(join(tableFolder, ".."))).toEqual(["out"]);
  expect(readdirSync(tableFolder)).toHaveLength(2);
});

it("has one writer at a time, and refuses a newer format", async () => {
  const { run, plan, lines, tableFolder } = await project();
  const steps = { s: { query: "SELECT 1", table: "out" } };
  const unlock = await new StepStore(await plan({})).lock();
  await expect(run(steps)).rejects.toThrow("Another process is running the steps");
  await unlock();
  await run(steps);
  const file = join(tableFolder, "table.json");
  writeFileSync(file, readFileSync(file, "utf8").replace('"format":1', '"format":2'));
  await expect(lines("FROM out")).rejects.toThrow("a newer Cupel");
  await expect(run(steps)).rejects.toThrow("a newer Cupel");
});

it.each([
  [{ s: {} }, "exactly one of"],
  [{ s: { query_file: "absent.sql" } }, "Cannot read"],
  [{ s: { query: "DELETE FROM out" } }, "must be a query"],
  [{ s: { query: "SELECT $month" } }, "no parameter $month"],
  [{ s: { query: "SELECT 1", table: "../out" } }, "start with a letter"],
  [{ s: { query: "SELECT 1", table: "out", temp_view: "OUT" } }, "A table has this name"],
  [{ s: { query: "SELECT 1", table: "out", snapshot_mode: "refuse" } }, "needs `write_mode: snapshot`"],
  [
    { a: { query: "FROM x", table: "o", write_mode: "snapshot" }, b: { query: "FROM x", table: "o" } },
    "keeps snapshots",
  ],
])("refuses %j", async (steps, message) => {
  await expect(buildTopology({ name: "t", flows, steps })).rejects.toThrow(message);
});

it("shows in the lineage", async () => {
  const steps = { a: { query: "SELECT id FROM t.current", temp_view: "v" }, b: { query: "FROM v", table: "out" } };
  const { edges } = lineageOf(await buildTopology({ name: "t", flows, steps }));
  const intoSteps = edges.filter(({ to }) => to.table.startsWith("step:"));
  expect(intoSteps.map(({ from, to }) => `${from.table}.${from.column} ${to.table}`)).toEqual([
    "t.silver.id step:v",
    "t.silver.* step:v",
    "step:v.* step:out",
  ]);
});

it("runs in test files, which can fail on its rows", async () => {
  const test = (total: number) => `
  - name: sums
    steps:
      - { send: t, rows: [{ id: 1, n: 2 }, { id: 2, n: 3 }] }
      - { run_steps: {}, stops_with: needs a period }
      - run_steps: { period: 202401 }
      - { query: SELECT count(*) AS n FROM out, rows: [{ n: 1 }] }
      - { expect: out, rows: [{ total: ${total}, month_year: 202401 }] }`;
  const { folder, plan } = await project({ "t.test.yaml": `tests:${test(5)}${test(6)}` });
  const step = { query: "SELECT sum(n) AS total FROM t.current", table: "out", write_mode: "snapshot" };
  const results = [];
  for await (const result of runTestFile(await plan({ step }), join(folder, "t.test.yaml"))) {
    results.push(result);
  }
  expect(results[0].failure).toBeUndefined();
  expect(resultText(results[1])).toMatch(/out: .*total/s);
  expect(readdirSync(folder)).toEqual(["t.test.yaml"]);
});

it("is inspected for faulty SQL and modules", async () => {
  const steps = { a: { query: "SELECT 1 +" }, b: { module: "absent.ts" } };
  await expect(buildTopology({ name: "t", flows, steps }, { inspect: true })).rejects.toThrow(
    /steps\.a.*syntax error.*steps\.b.*Cannot load the step/s,
  );
});

it("reads back types that Parquet lacks", async () => {
  const { run, lines } = await project();
  await run({ s: { query: "SELECT (1, 2) AS t, 'a'::ENUM('a', 'b') AS e, 1::HUGEINT AS h", table: "out" } });
  expect(await lines("SELECT t, e, typeof(h) FROM out")).toEqual(['"(1, 2)",a,HUGEINT']);
});
