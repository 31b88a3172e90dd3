import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import {
  buildTopology,
  diffRows,
  loadTopology,
  queryTables,
  type Row,
  readTable,
  runSteps,
  runTopology,
  type Topology,
} from "../../src/index.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { openKafkaLog } from "../../src/log/kafka/kafka-log.js";
import { kafkaSettings } from "../../src/log/kafka/settings.js";
import { silentLogger } from "../../src/logger.js";
import { folderWith } from "../flow/topology/harness.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { BRONZE, onboardingFile } from "../tools/onboarding/harness.js";

async function openBroker() {
  const log = await openKafkaLog(kafkaSettings.parse({ brokers: sharedBrokers() }), silentLogger);
  onTestFinished(() => log.close());
  const send = async (topic: string, values: readonly string[]) => {
    await log.createTopics([{ name: topic, partitions: 2, config: {} }]);
    const outbox = new Outbox(Date.now());
    for (const [index, value] of values.entries()) {
      outbox.to(topic, index % 2).add(null, value);
    }
    await log.append(outbox);
  };
  return { log, send };
}

async function collect(rows: AsyncIterable<Row>): Promise<Row[]> {
  const all: Row[] = [];
  for await (const row of rows) {
    all.push(row);
  }
  return all;
}

async function runOnce(topology: Topology): Promise<void> {
  await (await runTopology(topology, { once: true })).done;
}

it("runs the retail example on Kafka, with its sink and its steps", async () => {
  const name = uniqueName("retail");
  const folder = folderWith();
  cpSync("topologies/retail", folder, { recursive: true, preserveTimestamps: true });
  const file = join(folder, "onboarding.yaml");
  // The file names its topics, and the broker is shared.
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/: dev(?=[_.])/g, `: ${name}`));
  const { log, send } = await openBroker();
  await send(
    `${name}.orders.eu`,
    readFileSync(join(folder, "landing/orders_eu/messages.jsonl"), "utf8").trim().split("\n"),
  );
  const place = { dataDir: join(folder, "data"), variables: {} };
  const topology = await loadTopology(file, { env: "dev", group: "retail", name, brokers: sharedBrokers(), ...place });

  await runOnce(topology);
  await runSteps(topology, { period: 202412 });

  expect([...(await log.describeTopics([`${name}_silver.orders`])).keys()]).toHaveLength(1);
  const sales = [
    { month_year: 202412, tier: "basic", category: "kitchen", orders: 2, revenue: 48 },
    { month_year: 202412, tier: "gold", category: "living", orders: 2, revenue: 80 },
  ];
  expect(diffRows(sales, await collect(queryTables(topology, "FROM monthly_sales")))).toBeUndefined();
  const odd = await collect(queryTables(topology, "FROM customers_quarantine.quarantine"));
  expect(diffRows([{ op: "I" }, { op: "X" }], odd)).toBeUndefined();

  const lake = {
    source: { delta: join(folder, ".cupel/lake/orders"), extract: "full" as const },
    key: ["region", "order_id"],
  };
  const reader = await buildTopology({ name: "reader", flows: { lake } }, { dataDir: join(folder, "reader") });
  await runOnce(reader);
  const orders = [
    { region: "EU", order_id: 1, amount: 25.5 },
    { region: "EU", order_id: 2, amount: 40 },
    { region: "EU", order_id: 4, amount: 22.5 },
    { region: "US", order_id: 1, amount: 40 },
    { region: "US", order_id: 2, amount: 22.5 },
  ];
  expect(diffRows(orders, await collect(readTable(reader, "lake.silver", { current: true })))).toBeUndefined();
}, 180_000);

it("follows a topic on another cluster, and resumes it", async () => {
  const topic = uniqueName("elsewhere");
  const { send } = await openBroker();
  await send(topic, ['{"id":1}', '{"id":2}']);
  const source_details = { subscribe: topic, "kafka.bootstrap.servers": sharedBrokers().join() };
  const flow = { ...BRONZE, source_format: "kafka", source_details, bronze_reader_options: null };
  const file = onboardingFile([flow], { "o.cupel.yaml": { kafka: { brokers: [] } } });
  const topology = await loadTopology(file, { dataDir: folderWith() });
  expect(topology.kafka.brokers).toEqual([]);

  await runOnce(topology);
  const run = await runTopology(topology);
  await send(topic, ['{"id":3}']);
  await vi.waitUntil(() => run.counts()[0]?.records === 1, { timeout: 60_000 }).finally(() => run.stop());

  const rows = [1, 2, 3].map((id) => ({ topic, parsed_records: { id } }));
  expect(diffRows(rows, await collect(readTable(topology, "t.bronze")))).toBeUndefined();
}, 120_000);
