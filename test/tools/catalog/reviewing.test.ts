// biome-ignore-all lint/suspicious/noTemplateCurlyInString: topologies name variables in this way.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replayFlow } from "../../../src/index.js";
import { AUTHOR, labels, ORDERS, POSITIVE, Project, REVIEWER, runOnce, show } from "./project.js";

const sink = (settings) => ({ orders: { ...ORDERS, sinks: [{ name: "copy", ...settings }] } });
const HUB = "Endpoint=sb://hub.example/;EntityPath=orders;SharedAccessKeyName=writer;SharedAccessKey=";
const variables = { SECRET: "hush-hush", URL: "postgres://app:hush-hush@db.example/shop" };

test.each([
  ["a wrong setting", { orders: { ...ORDERS, kee: ["id"] } }, /shop\.json:\d+:\d+: flows\.orders\.kee: Unknown/],
  ["a missing module", { orders: { ...ORDERS, silver: { transform: "absent.ts" } } }, "Cannot load the transform"],
  ["a password", sink({ postgres: { url: "${URL}", password: "spelt-out" } }), "password: The catalog stores no"],
  ["a default password", sink({ postgres: { url: "${URL}", password: "${P:-spelt-out}" } }), "stores no secrets"],
  ["a password in a URL", sink({ postgres: { url: "postgres://app:spelt-out@db.example/shop" } }), "stores no secrets"],
  ["a password in a query", sink({ postgres: { url: "postgres://db.example/s?password=spelt-out" } }), "no secrets"],
  ["a key in a connection string", sink({ eventhub: { connection_string: `${HUB}spelt-out` } }), "stores no secrets"],
])("a file with %s stages nothing", async (_, flows, message) => {
  const catalog = await (await Project.create(flows)).open({ variables });
  const error = await catalog.propose(AUTHOR).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("spelt-out");
  expect((await catalog.read()).versions).toEqual([]);
});

test.each([
  { postgres: { url: "${URL}" } },
  { postgres: { url: "postgres://app:${SECRET}@db.example:5432/shop" } },
  { postgres: { url: "postgres://app@db.example:5432/shop", password: "${SECRET}" } },
  { eventhub: { connection_string: `${HUB}\${SECRET}` } },
])("variables stay unresolved in %j, and a reviewer needs none of them", async (settings) => {
  const project = await Project.create(sink(settings));
  const catalog = await project.open({ variables });
  await catalog.propose(AUTHOR);
  const reviewer = await project.open({ variables: {} });
  await reviewer.approve(REVIEWER);
  const contents = await reviewer.read();
  expect(contents.versions[0].spec?.settings.sinks).toEqual([{ name: "copy", ...settings }]);
  expect(JSON.stringify(contents)).not.toContain("hush-hush");
  expect(JSON.stringify((await catalog.topology()).flows[0].sinks)).toContain("hush-hush");
});

test("the login to a source's cluster is neither stored nor shown", async () => {
  const sasl = { mechanism: "plain", username: "app", password: "${SECRET}" };
  const source = { topic: "orders", cluster: { brokers: ["localhost:1"], sasl } };
  const project = await Project.create({ orders: { ...ORDERS, source } });
  const catalog = await project.open({ variables });
  await catalog.propose(AUTHOR);
  await (await project.open({ variables: {} })).approve(REVIEWER);
  const shown = JSON.stringify([await catalog.read(), await catalog.derivedSpecs("orders")]);
  expect(shown).toContain("localhost:1");
  expect(shown).not.toContain("hush-hush");

  sasl.password = "spelt-out";
  await project.define({ orders: { ...ORDERS, source } });
  await expect(catalog.propose(AUTHOR)).rejects.toThrow("stores no secrets");
});

test("a version that fails its tests is not staged", async () => {
  const project = await Project.create({ orders: { ...ORDERS, quality: [POSITIVE] } });
  const steps = [
    { send: "orders", rows: [{ id: 1, seq: 1, amount: 0 }] },
    { expect: "orders.silver", rows: [{ id: 1 }] },
  ];
  await project.write("shop.test.json", JSON.stringify({ tests: [{ name: "gifts count", steps }] }));
  const catalog = await project.open();
  await expect(catalog.propose(AUTHOR)).rejects.toThrow('Nothing is staged, since tests fail: "gifts count"');
  await project.define({ orders: ORDERS });
  expect(labels(await catalog.propose(AUTHOR))).toEqual(["orders@1 staged"]);
});

test("layout is no change, and a number keeps its spelling where text is due", async () => {
  const project = await Project.create();
  await project.write("shop.json", "name: shop\nflows:\n  orders: {group: 007, key: [id], source: {files: a.csv}}");
  const catalog = await project.open();
  await project.release(catalog);
  await project.write(
    "shop.json",
    "# Moved\nname: shop\nflows: {orders: {source: {files: a.csv}, key: [id], group: '007'}}",
  );
  expect(await catalog.propose(AUTHOR)).toEqual([]);
  expect((await catalog.topology()).flows[0].group).toBe("007");
});

test("authors review their own versions only where the policy allows", async () => {
  const project = await Project.create();
  const catalog = await project.open();
  await catalog.propose(AUTHOR);
  await expect(catalog.approve({ by: " Author" })).rejects.toThrow("someone else must review it");
  await expect(catalog.reject(AUTHOR)).rejects.toThrow("someone else must review it");
  await project.define({ orders: ORDERS }, { catalog: { self_approval: true } });
  expect(labels(await (await project.open()).approve(AUTHOR))).toEqual(["orders@1 active"]);
});

test.each([
  ["propose", { reason: " " }, "Say why"],
  ["propose", { reason: "x".repeat(5000) }, "up to 4096 characters"],
  ["approve", { names: ["order"] }, 'Did you mean "orders"?'],
  ["approve", { names: ["orders@9"] }, "The last version is 3"],
  ["approve", { names: ["orders@x"] }, "Expected NAME or NAME@VERSION"],
  ["approve", { names: ["orders@2", "orders@3"] }, "named twice"],
  ["approve", {}, "Name one: orders@2, orders@3"],
  ["reject", { names: ["orders@1"] }, "is active already (approve by reviewer"],
  ["rollback", { names: ["orders"] }, "No version was active before orders@1"],
  ["rollback", { names: ["orders@2"] }, "A rollback goes to a version that was once active"],
])("%s is refused in case %#", async (action, request, message) => {
  const project = await Project.create();
  const catalog = await project.open();
  await project.release(catalog);
  for (const late_window of ["1d", "2d"]) {
    await project.define({ orders: { ...ORDERS, late_window } });
    await catalog.propose(AUTHOR);
  }
  await expect(catalog[action]({ ...REVIEWER, ...request })).rejects.toThrow(message);
  expect((await catalog.read()).log).toHaveLength(4);
});

test("a flow cannot go live without the flow that it reads", async () => {
  const project = await Project.create({ orders: ORDERS, copy: { ...ORDERS, source: { flow: "orders.bronze" } } });
  const catalog = await project.open();
  await catalog.propose(AUTHOR);
  await expect(catalog.approve({ ...REVIEWER, names: ["copy"] })).rejects.toThrow("must be named together");
  expect((await catalog.derivedSpecs("copy@1"))?.bronze.sources).toMatchObject([{ topic: "shop.orders.bronze" }]);
  expect(await catalog.approve(REVIEWER)).toHaveLength(2);
});

test("a version runs on its own copies of modules and scope files", async () => {
  const flows = { orders: { ...ORDERS, silver: { transform: "code/rows.ts" } } };
  const project = await Project.create(flows, { columns: { scopes: { global: "global.yaml" } } });
  await project.write("global.yaml", "prefix: old_");
  await project.write(
    "code/rows.ts",
    'import { rate } from "../rate.js";\nexport default (row) => ({ ...row, rate });',
  );
  await project.write("rate.ts", "export const rate: number = 1;");
  const catalog = await project.open();
  await project.release(catalog);
  await project.write("rate.ts", "export const rate: number = 2;");
  await project.release(catalog);
  for (const path of ["global.yaml", "code", "rate.ts", ".cupel/catalog/files"]) {
    await rm(join(project.folder, path), { recursive: true });
  }

  await project.deliver([{ id: 1, seq: 1 }]);
  await runOnce(catalog);
  await catalog.rollback({ ...REVIEWER, names: ["orders"] });
  await project.deliver([{ id: 2, seq: 1 }]);
  await runOnce(catalog);
  expect(await show(catalog, "orders.silver", "id", "rate", "old_spec_version")).toEqual(["1 2 2", "2 1 1"]);
});

test("a version that does not fit the stored history goes live only after its replay, and so does the way back", async () => {
  const project = await Project.create();
  const catalog = await project.open();
  await project.release(catalog);
  await project.deliver([1, 2].map((seq) => ({ id: 1, seq, amount: seq })));
  await runOnce(catalog);
  await project.define({ orders: { ...ORDERS, silver: { strategy: "upsert" } } });
  await catalog.propose(AUTHOR);

  expect((await catalog.diff())[0].replay).toEqual(['silver.strategy was "historize" and is now "upsert"']);
  await expect(catalog.approve(REVIEWER)).rejects.toThrow("orders --spec-version 2 --in-place --yes");
  await replayFlow(await catalog.topology(["orders@2"]), "orders", { inPlace: true });
  await catalog.approve(REVIEWER);
  await runOnce(catalog);
  expect(await show(catalog, "orders.silver", "amount", "sys_spec_version")).toEqual(["2 2"]);

  const rollback = { ...REVIEWER, names: ["orders"] };
  await expect(catalog.rollback(rollback)).rejects.toThrow("orders --spec-version 1 --in-place --yes");
  await replayFlow(await catalog.topology(["orders@1"]), "orders", { inPlace: true });
  await catalog.rollback(rollback);
  expect(await show(catalog, "orders.silver", "amount", "sys_spec_version")).toEqual(["1 1", "2 1"]);
});
