import { expect, test } from "vitest";
import { ORDERS, POSITIVE, Project, REVIEWER, runOnce, show, start } from "./project.js";

const RETURNS = { ...ORDERS, source: { files: "returns/*.jsonl" } };

async function running(flows) {
  const project = await Project.create(flows);
  const catalog = await project.open();
  await project.release(catalog);
  const run = await start(catalog);
  const noticed = (text: string) => expect.poll(() => project.logs.join("\n")).toContain(text);
  const feed = async (row, folder = "in") => {
    await project.deliver([{ seq: 1, ...row }], folder);
    await run.drain();
  };
  return { project, catalog, run, noticed, feed };
}

test("a run follows an approval and a rollback, and each row names its version", async () => {
  const { project, catalog, noticed, feed } = await running({ orders: ORDERS, returns: RETURNS });
  await feed({ id: 1, amount: -1 });
  await project.release(catalog, { orders: { ...ORDERS, quality: [POSITIVE] }, returns: RETURNS });
  await noticed("Now running orders@2.");
  await feed({ id: 2, amount: -1 });
  await catalog.rollback({ ...REVIEWER, names: ["orders"] });
  await noticed("Now running orders@1.");
  await feed({ id: 3, amount: -1 });

  const rows = await show(catalog, "orders.bronze", "id", "sys_spec_version", "sys_dq_status");
  expect(rows).toEqual(["1 1 0", "2 2 2", "3 1 0"]);
  // A flow warns of its empty folder once for each start.
  expect(project.logs.filter((line) => line.includes("No file matches returns"))).toHaveLength(1);
});

test("a run takes up new flows and sources, and lets go of retired flows", async () => {
  const { project, catalog, run, noticed, feed } = await running({ orders: ORDERS });
  await feed({ id: 1 });
  await project.release(catalog, { orders: { ...ORDERS, source: [ORDERS.source, { files: "more/*.jsonl" }] } });
  await noticed("Now running orders@2.");
  await feed({ id: 2 }, "more");
  expect(await show(catalog, "orders.silver", "id", "sys_spec_version")).toEqual(["1 1", "2 2"]);

  await project.release(catalog, { returns: RETURNS });
  await noticed("Now running returns@1.");
  await feed({ id: 3 });
  await feed({ id: 4 }, "returns");
  expect(run.counts().map(({ flow, records }) => `${flow} ${records}`)).toEqual(["orders 2", "returns 1"]);
});

test("a rollback starts a flow again that its version had stopped", async () => {
  const { project, catalog, noticed } = await running({ orders: ORDERS, returns: RETURNS });
  await project.release(catalog, {
    orders: { ...ORDERS, quality: [{ ...POSITIVE, severity: "stop" }] },
    returns: RETURNS,
  });
  await noticed("Now running orders@2.");
  await project.deliver([{ id: 1, seq: 1, amount: -1 }]);
  await noticed("orders has stopped");
  await catalog.rollback({ ...REVIEWER, names: ["orders"] });
  await expect.poll(() => show(catalog, "orders.silver", "id", "sys_spec_version")).toEqual(["1 1"]);
});

test("a run that cannot take up a version says so and goes on", async () => {
  const { project, catalog, noticed, feed } = await running({ orders: ORDERS });
  await project.release(catalog, { orders: ORDERS, returns: { ...ORDERS, source: { topic: "absent" } } });
  await noticed("keeps the versions that it has. The source topic absent does not exist");
  await feed({ id: 1 });
  expect(await show(catalog, "orders.silver", "id")).toEqual(["1"]);
});

test("a flow's sinks move to its new version", async () => {
  const flowsWith = (where) => ({
    orders: {
      ...ORDERS,
      sinks: [{ name: "lake", where, select: ["id"], delta: { path: "lake", commit_interval: "10ms" } }],
    },
  });
  const { project, catalog, run, noticed, feed } = await running(flowsWith("id > 1"));
  await feed({ id: 1 });
  expect(run.sinks()).toMatchObject([{ written: 0 }]);
  await project.release(catalog, flowsWith("id > 0"));
  await noticed("Now running orders@2.");
  await expect.poll(() => run.sinks()).toMatchObject([{ written: 1, state: "running" }]);
});

test("a run takes the active versions of its group, whatever the file's flows say", async () => {
  const project = await Project.create({ orders: { ...ORDERS, group: "sales" }, returns: RETURNS });
  await expect(runOnce(await project.open())).rejects.toThrow("has no active flow");
  await project.release(await project.open());
  await project.define({ orders: { nonsense: true } }, { catalog: { version_column: false } });
  const catalog = await project.open({ group: "sales" });
  await project.deliver([{ id: 1, seq: 1 }]);
  const run = await catalog.run({ once: true });
  await run.done;
  expect(run.counts()).toMatchObject([{ flow: "orders", records: 1 }]);
  expect(await show(catalog, "orders.silver", "id", "sys_spec_version")).toEqual(["1 undefined"]);
});
