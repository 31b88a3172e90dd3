import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { openLog } from "../../../src/log/open.js";
import { silentLogger } from "../../../src/logger.js";
import { buildTopology } from "../../../src/tools/library/load.js";
import { cupel, jsonLines, startCupel } from "../../cli/harness.js";
import { Rig } from "../../engine/random/rig.js";
import { sharedBrokers, uniqueName } from "../../services/kafka.js";
import { temporaryFolder } from "../../services/process.js";

it("runs several instances from one command, sums their counts, and leaves none behind when it is killed", async () => {
  const name = uniqueName("workers");
  const flow = { source: { topic: `${name}-in` }, key: "k" };
  const settings = { name, kafka: { brokers: sharedBrokers() }, flows: { t: flow } };
  const log = await openLog(await buildTopology(settings), { access: "write", logger: silentLogger });
  onTestFinished(() => log.close());
  const rig = await Rig.open(flow, { log, name, partitions: 4 });
  await rig.send(Array.from({ length: 40 }, (_, k) => ({ value: { k }, partition: k % 4 })));
  const folder = temporaryFolder("workers");
  writeFileSync(join(folder, "t.json"), JSON.stringify(settings));

  const once = await cupel(folder, "run", "t.json", "--once", "--workers", "2", "--log-format", "json");
  expect(once.code, once.stderr).toBe(0);
  expect(jsonLines(once.stderr).filter((line) => "records" in line)).toMatchObject([{ flow: "t", records: 40 }]);

  const { child } = startCupel(folder, "run", "t.json", "--workers", "2");
  onTestFinished(() => void child.kill("SIGKILL"));
  const tasksPerMember = async () => (await log.describeGroup(name)).map(({ tasks }) => tasks.length);
  await expect.poll(tasksPerMember).toEqual([2, 2]);
  child.kill("SIGKILL");
  await expect.poll(tasksPerMember).toEqual([]);

  const local = await cupel(folder, "run", "t.json", "--workers", "2", "--brokers", "");
  expect([local.code, local.stderr]).toEqual([2, expect.stringContaining("--workers needs brokers")]);
});
