import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { tailTable } from "../../src/index.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { openLog, withLog } from "../../src/log/open.js";
import { silentLogger } from "../../src/logger.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { AUTHOR, POSITIVE, Project, REVIEWER, show, start } from "../tools/catalog/project.js";
import { describeCatalog } from "../tools/catalog/store-suite.js";

const PARTITIONS = 4;

const frame = () => ({ name: uniqueName("catalog"), kafka: { brokers: sharedBrokers() } });

describeCatalog("in Kafka", frame);

/** Writes records with rising ids, every third with a negative amount, until it is stopped. */
function startLoad(log, topic: string) {
  const load = { sent: 0, isStopped: false };
  const writing = (async () => {
    while (!load.isStopped) {
      const outbox = new Outbox(Date.now());
      for (let id = load.sent; id < load.sent + 20; id++) {
        outbox.to(topic, id % PARTITIONS).add(null, JSON.stringify({ id, seq: 1, amount: id % 3 === 0 ? -1 : 1 }));
      }
      await log.append(outbox);
      load.sent += 20;
      await delay(20);
    }
  })();
  const stop = () => {
    load.isStopped = true;
    return writing.then(() => load.sent);
  };
  onTestFinished(async () => void (await stop()));
  return stop;
}

async function underTwoInstances() {
  const topic = uniqueName("orders");
  const orders = { source: { topic }, key: ["id"], sequence_by: ["seq"] };
  const project = await Project.create({ orders }, frame());
  const catalog = await project.open();
  await project.release(catalog);
  const topology = await catalog.topology();
  const log = await openLog(topology, { access: "write", logger: silentLogger });
  onTestFinished(() => log.close());
  await log.createTopics([{ name: topic, partitions: PARTITIONS, config: {} }]);
  const runs = await Promise.all(
    ["a", "b"].map(async (name) => start(await project.open({ dataDir: join(project.folder, name) }))),
  );
  const bothWork = async () => {
    const before = runs.map((run) => run.counts()[0].records);
    await expect.poll(() => runs.every((run, index) => run.counts()[0].records > before[index] + 300)).toBe(true);
  };
  const bothRun = async (label: string) => {
    await expect.poll(() => project.logs.filter((line) => line === `Now running ${label}.`)).toHaveLength(2);
    await bothWork();
  };
  return { project, catalog, topology, log, orders, runs, bothWork, bothRun, stopLoad: startLoad(log, topic) };
}

async function bronzeRecords(topology) {
  const rows = [];
  for await (const { event, row } of tailTable(topology, "orders.bronze")) {
    rows.push(...(event === "record" ? [row] : []));
  }
  return rows;
}

test("under load on two instances a rule is proposed, approved and rolled back", async () => {
  const { project, catalog, topology, orders, runs, bothWork, bothRun, stopLoad } = await underTwoInstances();
  await bothWork();
  await project.define({ orders: { ...orders, quality: [POSITIVE] } });
  await catalog.propose(AUTHOR);
  const [diff] = await catalog.diff([], { records: 120 });
  expect(diff.records).toBe(120);
  expect(diff.rows?.filter(({ table }) => table === "orders.silver")).toHaveLength(40);
  await catalog.approve(REVIEWER);
  await bothRun("orders@2");
  await catalog.rollback({ ...REVIEWER, names: ["orders"] });
  await bothRun("orders@1");
  const sent = await stopLoad();
  await Promise.all(runs.map((run) => run.drain()));

  const bronze = (await bronzeRecords(topology)).sort((left, right) => left.id - right.id);
  expect(bronze.map(({ id }) => id)).toEqual(Array.from({ length: sent }, (_, id) => id));
  const isFatal = (row) => row.sys_spec_version === 2 && row.amount < 0;
  expect(bronze.filter((row) => (row.sys_dq_status === 2) !== isFatal(row))).toEqual([]);
  const versions = bronze.map((row) => row.sys_spec_version);
  expect([versions[0], versions.includes(2), versions.at(-1), new Set(versions).size]).toEqual([1, true, 1, 2]);
  const named = (rows) => rows.map((row) => `${row.id} ${row.sys_spec_version}`);
  expect(await show(catalog, "orders.silver", "id", "sys_spec_version")).toEqual(
    named(bronze.filter((row) => !isFatal(row))),
  );
  expect(await show(catalog, "orders.quarantine", "id", "sys_spec_version")).toEqual(named(bronze.filter(isFatal)));
});

test("two instances take up an added source, and an added flow, and lose nothing", async () => {
  const { project, catalog, topology, log, orders, runs, bothWork, bothRun, stopLoad } = await underTwoInstances();
  await bothWork();
  const topic = uniqueName("more");
  await log.createTopics([{ name: topic, partitions: 1, config: {} }]);
  const outbox = new Outbox(Date.now());
  outbox.to(topic, 0).add(null, JSON.stringify({ id: -1, seq: 1, amount: 1 }));
  await log.append(outbox);
  const wider = { ...orders, source: [orders.source, { topic }] };
  const remote = { topic, cluster: { brokers: sharedBrokers() } };
  await project.release(catalog, { orders: wider });
  await bothRun("orders@2");
  await project.release(catalog, { orders: wider, more: { ...orders, source: remote } });
  await bothRun("more@1");
  const sent = await stopLoad();
  await Promise.all(runs.map((run) => run.drain()));

  const ids = (await bronzeRecords(topology)).map(({ id }) => id).sort((left, right) => left - right);
  expect(ids).toEqual(Array.from({ length: sent + 1 }, (_, index) => index - 1));
  expect(await show(catalog, "more.silver", "id", "sys_spec_version")).toEqual(["-1 1"]);
});

test("a source that moves to another cluster is tried on the topic there", async () => {
  const topic = uniqueName("orders");
  const orders = { source: { topic }, key: ["id"], sequence_by: ["seq"] };
  const project = await Project.create({ orders });
  const catalog = await project.open();
  await project.release(catalog);
  const topology = await catalog.topology();
  for (const [id, brokers] of [[], sharedBrokers()].entries()) {
    const place = { ...topology, kafka: { ...topology.kafka, brokers } };
    await withLog(place, { access: "write", logger: silentLogger }, async (log) => {
      await log.createTopics([{ name: topic, partitions: 1, config: {} }]);
      const outbox = new Outbox(Date.now());
      outbox.to(topic, 0).add(null, JSON.stringify({ id, seq: 1 }));
      await log.append(outbox);
    });
  }
  await project.define({ orders: { ...orders, source: { topic, cluster: { brokers: sharedBrokers() } } } });
  await catalog.propose(AUTHOR);
  const [{ rows }] = await catalog.diff();
  const silver = rows.filter(({ table }) => table === "orders.silver");
  expect(silver.map(({ change, key }) => `${change} ${key.id}`)).toEqual(["removed 0", "added 1"]);
});
