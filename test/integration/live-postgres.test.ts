import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseCsv } from "csv-parse/sync";
import { expect, onTestFinished, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { openKafkaLog } from "../../src/log/kafka/kafka-log.js";
import { kafkaSettings } from "../../src/log/kafka/settings.js";
import { silentLogger } from "../../src/logger.js";
import { readAll } from "../log/messages.js";
import { startConnect } from "../services/connect.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { startPostgres } from "../services/postgres.js";
import { freePorts, runProgram, startService, succeeds, temporaryFolder } from "../services/process.js";
import { startRegistry } from "../services/registry.js";
import { earlierRelease } from "../services/release.js";
import { started } from "../services/started.js";
import {
  auditOf,
  COLUMNS,
  type Row,
  randomStatements,
  rowsOf,
  startAudit,
  TABLES,
  type Table,
} from "./live-postgres-workload.js";

const SEED = Number(process.env.SEED ?? 20_240_105);
const PATIENT = { timeout: 90_000, interval: 500 };
const MAIN = "dist/cli/main.js";
const TOPOLOGY = "deploy/topology.yaml";
const OPEN_END = "9999-12-31T23:59:59.999999Z";

/** The stack of docker-compose.yml, from the same files. Its instances are of the earlier release until `upgrade`. */
async function startStack() {
  const folder = temporaryFolder("live");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const [brokers, name] = [sharedBrokers(), uniqueName("live")];
  const [release, postgres, registry, connect] = await Promise.all([
    earlierRelease(),
    started(startPostgres()),
    started(startRegistry()),
    // Offsets are stored only when the test stops the connector, so a kill is sure to send changes again.
    started(startConnect({ brokers, plugins: ["postgres"], properties: { "offset.flush.interval.ms": "3600000" } })),
  ]);
  await postgres.query(readFileSync("deploy/shop.sql", "utf8"));
  const settings = {
    ...JSON.parse(readFileSync("deploy/connector.json", "utf8")),
    "database.hostname": postgres.host,
    "database.port": String(postgres.port),
    "database.dbname": postgres.database,
    "topic.prefix": name,
  };
  writeFileSync(join(folder, "connector.json"), JSON.stringify(settings));
  const register = () =>
    runProgram("sh", ["deploy/register-connector.sh", connect.url, join(folder, "connector.json")]);
  await register();

  const env = { ...process.env, BROKERS: brokers.join(), REGISTRY_URL: registry.url, SOURCE_PREFIX: name };
  const { services } = parseYaml(readFileSync("docker-compose.yml", "utf8"), { merge: true });
  const ports = await freePorts(2);
  /** `cupel` is the folder of a built release. */
  async function startInstance(cupel: string, index: number) {
    const [instance, address] = [`cupel-${index + 1}`, `127.0.0.1:${ports[index]}`];
    const native = { "/etc/cupel/topology.yaml": join(cupel, TOPOLOGY), "0.0.0.0:9464": address };
    const command = services[instance].command.map((word: string) => native[word] ?? word);
    const args = [join(cupel, MAIN), ...command, "--name", name, "--data-dir", join(folder, instance)];
    const service = await started(startService(process.execPath, args, join(folder, `${instance}.log`), { env }));
    const [, , ...probe] = services[instance].healthcheck.test.map((word: string) =>
      word.replace("127.0.0.1:9464", address),
    );
    await service.waitUntil(() => succeeds(process.execPath, probe), PATIENT.timeout);
    return service;
  }
  const instances = await Promise.all([startInstance(release, 0), startInstance(release, 1)]);

  async function upgrade() {
    await instances[0].stop();
    await startInstance(".", 0);
    await expect.poll(instances[1].output).toContain("which a newer Cupel wrote. Upgrade this one.");
    expect(await instances[1].exitCode).toBe(1);
    await startInstance(".", 1);
  }
  onTestFinished(({ task }) => {
    if (task.result?.state === "fail") {
      console.error(instances.map((instance) => instance.output().slice(-4000)).join("\n"));
    }
  });

  async function print(table: string, ...options: string[]): Promise<Row[]> {
    const args = [MAIN, "table", TOPOLOGY, table, "--format", "csv", "--name", name, ...options];
    return parseCsv(await runProgram(process.execPath, args, { env }), { columns: true });
  }
  return { name, brokers, postgres, connect, register, print, upgrade };
}

function businessColumns(table: Table, row: Row): Row {
  const trimmed = (text = "") => (/^-?\d+\.\d+$/.test(text) ? text.replace(/\.?0+$/, "") : text);
  return Object.fromEntries(Object.keys(COLUMNS[table]).map((column) => [column, trimmed(row[column])]));
}

const lines = (rows: Row[]) => rows.map((row) => JSON.stringify(row)).sort();

test("after a random workload, an upgrade and a killed connector, the tables and their history equal the database's", async () => {
  const { name, brokers, postgres, connect, register, print, upgrade } = await startStack();
  const log = await openKafkaLog(kafkaSettings.parse({ brokers }), silentLogger);
  onTestFinished(() => log.close());
  const sourceValues = async () => {
    const partitions = await Promise.all([0, 1, 2].map((each) => readAll(log, `${name}.public.customers`, each)));
    return partitions.flat().map(({ value }) => String(value));
  };
  const countSent = async (text: string) => (await sourceValues()).filter((value) => value.includes(text)).length;
  const statements = randomStatements(SEED);
  const work = (count: number) => postgres.query(statements(count).join("\n"));

  async function expectCurrentTables() {
    for (const table of TABLES) {
      const current = async () =>
        lines((await print(`${table}.silver`, "--current")).map((row) => businessColumns(table, row)));
      await expect.poll(current, PATIENT).toEqual(lines(await rowsOf(postgres, table)));
    }
  }

  await expectCurrentTables();
  await expect
    .poll(async () => (await log.describeGroup(name)).map(({ tasks }) => tasks.length > 0), PATIENT)
    .toEqual([true, true]);
  await Promise.all(TABLES.map((table) => startAudit(postgres, table)));

  // A stop stores the offsets, so the connector will not take a second snapshot after the kill.
  await work(100);
  await expect.poll(() => countSent('"op":"u"'), PATIENT).toBeGreaterThan(0);
  await connect.request("PUT", "/connectors/shop/stop");
  await expect.poll(() => connect.request("GET", "/connectors/shop/offsets"), PATIENT).toMatchObject({ offsets: [{}] });
  await connect.request("PUT", "/connectors/shop/resume");

  await work(300);
  await postgres.query("TRUNCATE customers");
  await work(300);
  await expect.poll(() => countSent('"op":"t"'), PATIENT).toBe(1);
  await expectCurrentTables();
  // What the connector sends again after the kill is what the earlier release has stored.
  await Promise.all([work(300), upgrade()]);
  await Promise.all([work(300), connect.kill()]);
  await connect.start();
  await register();
  await work(300);
  await expectCurrentTables();

  expect(await countSent('"op":"t"'), "the truncate was sent again").toBe(2);
  expect(await countSent("__debezium_unavailable_value"), "large values were left out").toBeGreaterThan(10);
  for (const table of TABLES) {
    const expected = await auditOf(postgres, table);
    let versions: Row[] = [];
    const history = async () => {
      versions = await print(`${table}.silver`);
      return lines(versions.map((row) => ({ ...businessColumns(table, row), deleted: row.sys_is_deleted ?? "" })));
    };
    await expect.poll(history, { ...PATIENT, timeout: 30_000 }).toEqual(lines(expected));

    for (const id of new Set(expected.map((row) => row.id))) {
      const own = versions.filter((row) => row.id === id);
      const starts = own.map((row) => row.sys_valid_from).sort();
      expect(own.map((row) => row.sys_valid_until).sort(), `intervals of ${id}`).toEqual([
        ...starts.slice(1),
        OPEN_END,
      ]);
      // Versions of one transaction share their start, so order is checked on the starts in the database's order.
      const startOf = (state: Row) =>
        own.find((row) => row.sys_is_deleted === state.deleted && isSame(table, row, state))?.sys_valid_from;
      expect(expected.filter((state) => state.id === id).map(startOf), `order of ${id}`).toEqual(starts);
    }
    expect(await print(`${table}.quarantine`)).toEqual([]);
  }
});

function isSame(table: Table, left: Row, right: Row) {
  return JSON.stringify(businessColumns(table, left)) === JSON.stringify(businessColumns(table, right));
}
