import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { readTable, type Topology, toJson } from "../../src/index.js";
import { loadTopology } from "../../src/tools/library/load.js";
import { folderWith } from "../flow/topology/harness.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { auditWithJava } from "./fleet/audit.js";
import { Fleet } from "./fleet/fleet.js";
import { Workload } from "./fleet/workload.js";
import { createTopic, openLog } from "./kafka/harness.js";

const workload = new Workload(4000, 10);
const PARTITIONS = 3;

vi.setConfig({ testTimeout: 600_000 });

/** Kills two runs in a row, and lets the third finish. */
async function runWithCrashes(fleet: Fleet) {
  let committed = 0;
  for (const _crash of ["first", "second"]) {
    const { records } = await fleet.killAfter(fleet.start("a", "--once"), committed + workload.events / 10);
    expect(records).toBeGreaterThan(committed);
    expect(records).toBeLessThan(workload.events);
    committed = records;
  }
  await finish(fleet, "a");
}

async function finish(fleet: Fleet, directory: string, ...args: string[]) {
  const member = fleet.start(directory, "--once", ...args);
  expect(await member.ended, member.output()).toBe(0);
}

/** Leaves out the two columns that say which run wrote a row, and when. */
async function digestOfTables(topology: Topology) {
  const tables = {};
  for (const layer of ["bronze", "silver", "quarantine"]) {
    const hash = createHash("sha256");
    let rows = 0;
    for await (const { sys_job_id, sys_validate_at, ...row } of readTable(topology, `items.${layer}`)) {
      hash.update(toJson(row));
      rows++;
    }
    tables[layer] = { rows, digest: hash.digest("hex") };
  }
  return tables;
}

async function expectTablesOfCalmRun(fleet: Fleet) {
  const name = uniqueName("calm");
  await finish(fleet, "calm", "--name", name);
  const calm = await loadTopology(join(fleet.folder, "topology.json"), { name, dataDir: join(fleet.folder, "calm") });
  const tables = await digestOfTables(fleet.topology);
  expect(tables).toMatchObject({ bronze: { rows: workload.events }, quarantine: { rows: 0 } });
  expect(tables).toEqual(await digestOfTables(calm));
}

test("kill -9 in the middle of a file leaves the tables of an undisturbed run", async () => {
  const items = { source: { files: "changes.jsonl", envelope: "debezium" }, key: "id", partitions: PARTITIONS };
  const fleet = await Fleet.open(
    { name: "crash", flows: { items } },
    folderWith({ "changes.jsonl": workload.asLines() }),
  );
  await runWithCrashes(fleet);
  await expectTablesOfCalmRun(fleet);
});

test("kill -9 in the middle of a topic leaves the tables of an undisturbed run, and doubles no event", async () => {
  const log = await openLog();
  const topic = await createTopic(log, PARTITIONS);
  await workload.send(log, topic, PARTITIONS);
  const fleet = await Fleet.open({
    name: uniqueName("crash"),
    kafka: { brokers: sharedBrokers(), session_timeout_ms: 2000 },
    flows: { items: { source: { topic, envelope: "debezium" }, key: "id" } },
  });
  await runWithCrashes(fleet);
  await auditWithJava(sharedBrokers(), fleet.topology.name, workload);
  await expectTablesOfCalmRun(fleet);
});
