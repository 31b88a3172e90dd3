import { hostname } from "node:os";
import { expect, test } from "vitest";
import { reconcileColumns } from "../../../src/engine/operations/reconcile.js";
import { forgetKey, readStatus, requeueFlow } from "../../../src/index.js";
import { IDS, PARTITIONS, Site } from "./site.js";

function total(tasks, name: string) {
  return tasks.reduce((sum, task) => sum + task[name], 0);
}

test("status, requeue, forget and reconcile act through a running group", async () => {
  const site = await Site.open({ quality: [{ name: "not_two", check: "step <> 2", severity: "fatal" }] });
  await site.send(1);
  await site.send(2);
  await site.runOnce();
  await site.send(3);
  const idle = await readStatus(site.topology);
  expect(idle.map(({ owner }) => owner)).toEqual([null, null]);
  expect(total(idle, "lag")).toBeGreaterThanOrEqual(IDS.length);
  expect(total(idle, "quarantined")).toBe(IDS.length);

  await site.configure({});
  const runs = await Promise.all([site.start("a"), site.start("b")]);
  await runs[0].drain();
  await site.untilOwned();
  const running = await readStatus(site.topology);
  expect(running.map(({ owner }) => owner)).toEqual(Array(PARTITIONS).fill(`${hostname()}-${process.pid}`));
  expect([total(running, "keys"), total(running, "records")]).toEqual([IDS.length, 3 * IDS.length]);
  await expect.poll(async () => total(await readStatus(site.topology), "lag")).toBe(0);

  // The commands share a data directory with an instance, so they could not run the tasks themselves.
  expect(await requeueFlow(site.topology, "t")).toEqual({ requeued: IDS.length, remaining: 0 });
  await site.expectHistory(1, 2, 3);

  await forgetKey(site.topology, "t", "1");
  const others = IDS.slice(1).flatMap((id) => [id, id, id].map(String));
  expect(await site.rig.show("bronze", "id")).toEqual(others);
  expect(await site.rig.show("silver", "id")).toEqual(others);

  await site.configure({ columns: { silver: ["*", { name: "zone", value: "north" }] } });
  await reconcileColumns(site.rig.log, site.topology, site.topology.flows[0], site.rig.logger);
  expect(await site.rig.show("silver", "id", "zone")).toEqual(others.map((id) => `${id} north`));
  await Promise.all(runs.map((run) => run.stop()));
});
