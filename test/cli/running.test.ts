import { readdirSync, writeFileSync } from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, it, onTestFinished, vi } from "vitest";
import { folderWith, withFlow } from "../flow/topology/harness.js";
import { cupel, jsonLines, startCupel } from "./harness.js";

const TOPOLOGY = withFlow(
  "source: { files: in/*.csv }",
  "key: id",
  "quality: { name: named, check: name IS NOT NULL }",
);

/** Its first rows spill to disk, which shows that it has begun. It then looks for more for hours. */
const ENDLESS_QUERY = "FROM range(1000000000000) WHERE sqrt(range) < 4000";

it("follows a live run, keeps a second one out, and stops cleanly on a signal", async () => {
  const folder = folderWith({ "t.yaml": TOPOLOGY, "in/1.csv": "id,name\n1,a\n2,\n" });
  const run = startCupel(folder, "--log-format", "json", "--partitions", "3", "run", "t.yaml");
  const currentNames = async () =>
    (await cupel(folder, "table", "t.yaml", "f.silver", "--current", "--columns", "id,name", "--format", "csv")).stdout;
  await expect.poll(currentNames, { interval: 500 }).toBe("id,name\n1,a\n2,\n");

  const tail = startCupel(folder, "tail", "t.yaml", "f.silver", "--format", "jsonl");
  const second = await cupel(folder, "run", "t.yaml", "--once");
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: [^\n]*in use[^\n]*\n$/) });

  writeFileSync(join(folder, "in/2.csv"), "id,name\n1,b\n");
  const events = () => jsonLines(tail.output.stdout).filter(({ key }) => key.id === "1");
  await expect
    .poll(() => events().map(({ event, row }) => `${event} ${row.name}`))
    .toEqual(["open a", "close a", "open b"]);

  tail.child.kill("SIGINT");
  run.child.kill("SIGTERM");
  expect(await tail.ended).toMatchObject({ code: 0, stderr: "" });
  const { code, stdout, stderr } = await run.ended;
  expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
  expect(jsonLines(stderr).at(-1)).toMatchObject({ level: "info", flow: "f", records: 3 });

  expect((await cupel(folder, "run", "t.yaml", "--once")).stderr).toContain("f: 0 records");
});

it.runIf(process.platform === "linux")("keeps its main thread's priority, and lowers that of the others", async () => {
  const { child, ended } = startCupel(folderWith({ "t.yaml": TOPOLOGY, "in/1.csv": "id\n1\n" }), "run", "t.yaml");
  const priorities = () => readdirSync(`/proc/${child.pid}/task`).map((thread) => getPriority(Number(thread)));
  await expect.poll(priorities).toContain(Math.min(getPriority() + 10, 19));
  expect(getPriority(child.pid)).toBe(getPriority());
  child.kill("SIGTERM");
  await ended;
});

it.each([
  ["query", ["query", "t.yaml", ENDLESS_QUERY]],
  ["step", ["steps", "run", "t.yaml"]],
])("ends a %s that is still computing on an interrupt, and leaves no temporary file", async (_, args) => {
  const steps = `steps:\n  endless: { query: "${ENDLESS_QUERY}", table: endless, references: {} }\n`;
  const [folder, scratch] = [folderWith({ "t.yaml": `${TOPOLOGY}\n${steps}` }), folderWith({})];
  vi.stubEnv("TMPDIR", scratch);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { child, ended } = startCupel(folder, ...args, "--memory", "64");
  await expect.poll(() => globSync("*/spill/*", { cwd: scratch })).not.toEqual([]);

  child.kill("SIGINT");

  expect(await ended).toMatchObject({ code: 130, stdout: "", stderr: "" });
  expect(readdirSync(scratch)).toEqual([]);
});

it("leaves nothing of a result whose writing is interrupted", async () => {
  const [folder, results] = [folderWith({ "t.yaml": TOPOLOGY }), folderWith({})];
  const { child, ended } = startCupel(
    folder,
    "query",
    "t.yaml",
    "FROM range(5000000)",
    "--output",
    join(results, "r.csv"),
  );
  await expect.poll(() => readdirSync(results)).not.toEqual([]);

  child.kill("SIGTERM");

  expect((await ended).code).not.toBe(0);
  expect(readdirSync(results)).toEqual([]);
});

it("counts by rule, and is quiet when its reader leaves", async () => {
  const rows = Array.from({ length: 2000 }, (_, id) => `${id},\n`);
  const folder = folderWith({ "t.yaml": TOPOLOGY, "in/1.csv": `id,name\n${rows.join("")}` });
  expect((await cupel(folder, "run", "t.yaml", "--once")).stderr).toMatch(
    /f: 2,000 records.*\n {2}named: 2,000 records/,
  );

  const table = startCupel(folder, "table", "t.yaml", "f.bronze");
  table.child.stdout.once("data", () => table.child.stdout.destroy());
  expect(await table.ended).toMatchObject({ code: 0, stderr: "" });
});

it("exits with 1 when a test fails", async () => {
  const test = "tests: [{ name: wrong, steps: [{ expect: f.silver, rows: [{ id: 1 }] }] }]";
  const outcome = await cupel(folderWith({ "t.yaml": TOPOLOGY, "t.test.yaml": test }), "test", "t.yaml");
  expect(outcome).toMatchObject({ code: 1, stdout: expect.stringMatching(/^FAIL {2}wrong.*0 passed, 1 failed\n$/s) });
});

it("shows the key that it would forget, and erases it only when told to", async () => {
  const folder = folderWith({ "t.yaml": TOPOLOGY, "in/1.csv": "id,name\n1,a\n", "in/2.csv": "id,name\n1,b\n2,c\n" });
  await cupel(folder, "run", "t.yaml", "--once");
  const stdout = 'Key: id="1"\nRows: 2 in bronze, 2 in silver, 0 in quarantine\n';
  expect(await cupel(folder, "forget", "t.yaml", "f", "1")).toMatchObject({ code: 2, stdout });
  expect(await cupel(folder, "forget", "t.yaml", "f", "1", "--yes")).toMatchObject({ code: 0, stdout });
  const left = await cupel(folder, "table", "t.yaml", "f.bronze", "--columns", "name", "--format", "csv");
  expect(left.stdout).toBe("name\nc\n");
});
