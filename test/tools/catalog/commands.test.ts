import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runSteps } from "../../../src/index.js";
import { openLog } from "../../../src/log/open.js";
import { silentLogger } from "../../../src/logger.js";
import { cupel, jsonLines } from "../../cli/harness.js";
import { AUTHOR, ORDERS, Project, REVIEWER, runOnce, show } from "./project.js";

test("the commands take a change through its replay into use", async () => {
  const project = await Project.create();
  const catalog = await project.open();
  await project.release(catalog);
  await project.deliver([1, 2].map((seq) => ({ id: 1, seq, amount: seq })));
  await runOnce(catalog);
  await project.define({ orders: { ...ORDERS, silver: { strategy: "upsert" } } });
  const run = (line: string) => cupel(project.folder, ...line.split(" "));

  expect((await run("catalog propose shop.json --by author --reason less\x1b[2J")).stdout).toBe("orders@2 is staged\n");
  expect(jsonLines((await run("catalog diff shop.json --format jsonl")).stdout)).toMatchObject([
    { version: 2, records: 2, replay: [expect.stringContaining("silver.strategy")] },
  ]);
  const refusal = await run("catalog approve shop.json --by reviewer");
  expect(refusal.code).toBe(1);
  expect((await run(/`cupel (replay .*?)`/.exec(refusal.stderr)?.[1] ?? "")).code).toBe(0);
  await catalog.approve(REVIEWER);
  expect((await run("run shop.json --catalog --once")).code).toBe(0);
  expect(await show(catalog, "orders.silver", "amount", "sys_spec_version")).toEqual(["2 2"]);

  const { stdout } = await run("catalog show shop.json orders@2");
  expect(stdout).toMatch(/status: active.*\nbronze:\n {2}topic: shop\.orders\.bronze.*\nsilver:.*strategy: upsert/s);
  expect(stdout).not.toContain("\x1b");
});

test("an onboarding file is proposed with the files that it names, run and promoted", async () => {
  const project = await Project.create();
  await cp("topologies/retail", project.folder, { recursive: true, preserveTimestamps: true });
  project.file = join(project.folder, "onboarding.yaml");
  const catalog = await project.open({ env: "dev", brokers: [] });
  const released = await project.release(catalog);
  expect(released.map(({ name }) => name)).toEqual(expect.arrayContaining(["customers", "monthly_sales"]));
  const log = await openLog(await catalog.topology(), { access: "write", logger: silentLogger });
  await log.createTopics([{ name: "dev.orders.eu", partitions: 1, config: {} }]).finally(() => log.close());
  await runOnce(catalog);
  expect(await runSteps(await catalog.topology(), { period: 202412 })).toHaveLength(2);

  const rules = join(project.folder, "conf/customers.expectations.json");
  const sections = JSON.parse(await readFile(rules, "utf8"));
  await writeFile(rules, JSON.stringify({ ...sections, expect: { ...sections.expect, always: "1 = 1" } }));
  expect(await catalog.propose(AUTHOR)).toMatchObject([{ name: "customers", version: 2 }]);

  const prod = await project.open({ env: "prod", brokers: [], variables: { RETAIL_LANDING: "landing" } });
  const promoted = JSON.stringify(await prod.promote("dev", AUTHOR));
  expect(promoted).toContain('"orders.eu"');
  expect(promoted).not.toMatch(/dev\.orders|dev_bronze|always/);
});
