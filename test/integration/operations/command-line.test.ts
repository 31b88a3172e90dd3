import { expect, test } from "vitest";
import { jsonLines } from "../../cli/harness.js";
import { freePort } from "../../services/process.js";
import { Fleet } from "../fleet/fleet.js";
import { IDS, Site } from "./site.js";

test("an instance serves metrics and health on loopback, logs JSON, and ends cleanly on SIGTERM", async () => {
  const site = await Site.open();
  await site.send(1);
  const fleet = await Fleet.open(site.settings);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const member = fleet.start("a", "--metrics", String(port), "--log-format", "json");
  const statusOf = (path: string) =>
    fetch(url + path).then(
      ({ status }) => status,
      () => 0,
    );
  await fleet.until("it is ready", async () => (await statusOf("/ready")) === 200);
  expect([await statusOf("/health"), await statusOf("/other")]).toEqual([200, 404]);

  const metrics = async () => (await (await fetch(`${url}/metrics`)).text()).split("\n");
  await expect
    .poll(metrics)
    .toEqual(
      expect.arrayContaining([
        `cupel_records_total{flow="t"} ${IDS.length}`,
        'cupel_lag{flow="t",partition="0"} 0',
        'cupel_task_state{flow="t",partition="1",state="running"} 1',
      ]),
    );

  expect(await member.stop("SIGTERM")).toBe(0);
  const lines = jsonLines(member.output());
  expect(lines).toContainEqual(expect.objectContaining({ level: "info", url }));
  expect(lines).toContainEqual(expect.objectContaining({ flow: "t", records: IDS.length }));
  expect(await site.rig.log.describeGroup(site.rig.name)).toEqual([]);
});

test("a missing topic and an unreachable broker each give one line and exit code 1", async () => {
  const site = await Site.open({ source: { topic: "no-such-topic" } });
  const fleet = await Fleet.open(site.settings);
  const address = `127.0.0.1:${await freePort()}`;
  const [missing, unreachable] = [fleet.start("a", "--once"), fleet.start("b", "--once", "--brokers", address)];
  expect(await Promise.all([missing.ended, unreachable.ended])).toEqual([1, 1]);
  expect(missing.output()).toMatch(/^error: The source topic no-such-topic does not exist\. .*\n$/);
  expect(unreachable.output()).toMatch(new RegExp(`^error: .*${address}.*\n$`));
  expect(await site.rig.log.describeTopics([`${site.rig.name}.control`, "no-such-topic"])).toEqual(new Map());
});
