import { rmSync } from "node:fs";
import { join } from "node:path";
import { parse as parseCsv } from "csv-parse/sync";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startConnect } from "../services/connect.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { startMysql } from "../services/mysql.js";
import { runProgram, startService, temporaryFolder } from "../services/process.js";
import { started } from "../services/started.js";

const MAIN = "dist/cli/main.js";
const PATIENT = { timeout: 120_000, interval: 1000 };
const AS_INSTANT = "DATE_FORMAT(#, '%Y-%m-%dT%H:%i:%s.%fZ')";

/** Name, type, values to draw from, and how MySQL prints it as Cupel does. */
const COLUMNS: [string, string, string[], string][] = [
  ["name", "VARCHAR(40) DEFAULT 'unnamed'", ["'Item A'", "'Prøve 😀'", "'a,\"b\"'"], "#"],
  ["total", "BIGINT UNSIGNED", ["18446744073709551615", "0"], "#"],
  ["price", "DECIMAL(30,4)", ["-0.0001", "12345678901234567890123456.7891", "5"], "#"],
  ["born", "DATE", ["'1000-01-01'", "'1969-12-31'", "'2024-02-29'"], "#"],
  ["seen", "DATETIME(6)", ["'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.000001'"], AS_INSTANT],
  ["rough", "DATETIME", ["'2024-01-05 10:00:00'", "'1900-01-01 00:00:01'"], AS_INSTANT],
  ["stamped", "TIMESTAMP(6) NULL", ["'2024-03-31 01:30:00.123456'", "'1970-01-02 00:00:00'"], AS_INSTANT],
  ["span", "TIME(6)", ["'-838:59:59'", "'24:00:00'", "'13:45:00.000001'"], "#"],
  ["photo", "VARBINARY(9)", ["X'00FF'", "X'01'"], "TO_BASE64(#)"],
  ["size", "ENUM('small', 'large')", ["'small'", "'large'"], "#"],
];
const NAMES = ["id", ...COLUMNS.map(([name]) => name)];

/** Neighbouring keys that a double cannot tell apart. */
const id = fc.integer({ min: 0, max: 40 }).map((offset) => 9007199254740990n + BigInt(offset));
const assignments = fc
  .tuple(...COLUMNS.map(([name, , values]) => fc.constantFrom("NULL", ...values).map((value) => `${name} = ${value}`)))
  .map((parts) => parts.join(", "));
const statement = fc.oneof(
  fc.tuple(id, assignments).map(([key, set]) => `INSERT IGNORE INTO items SET id = ${key}, ${set};`),
  fc.tuple(id, assignments).map(([key, set]) => `REPLACE INTO items SET id = ${key}, ${set};`),
  fc.tuple(id, assignments).map(([key, set]) => `UPDATE items SET ${set} WHERE id BETWEEN ${key} AND ${key + 2n};`),
  fc.tuple(id, id).map(([from, to]) => `UPDATE IGNORE items SET id = ${to} WHERE id = ${from};`),
  id.map((key) => `DELETE FROM items WHERE id = ${key};`),
);
const transaction = fc.array(statement, { minLength: 1, maxLength: 6 }).map((all) => `BEGIN; ${all.join(" ")} COMMIT;`);

test("with real Debezium on real MySQL, the current table equals the database's", async () => {
  const folder = temporaryFolder("live-mysql");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const [brokers, name] = [sharedBrokers(), uniqueName("mysql")];
  const [mysql, connect] = await Promise.all([
    started(startMysql()),
    started(startConnect({ brokers, plugins: ["mysql"], properties: { "offset.flush.interval.ms": "5000" } })),
  ]);
  let seed = 0;
  const work = (count: number, before = "") =>
    mysql.query(`USE shop; ${before} ${fc.sample(transaction, { seed: ++seed, numRuns: count }).join("\n")}`);
  const definitions = COLUMNS.map(([column, type]) => `${column} ${type}`);
  await mysql.query(`CREATE DATABASE shop; CREATE TABLE shop.items (id BIGINT PRIMARY KEY, ${definitions})`);
  await work(30);

  const register = () =>
    connect.request("PUT", "/connectors/shop/config", {
      "connector.class": "io.debezium.connector.mysql.MySqlConnector",
      "database.hostname": mysql.host,
      "database.port": String(mysql.port),
      "database.user": mysql.user,
      "database.password": mysql.password,
      "database.server.id": "2",
      "database.include.list": "shop",
      "topic.prefix": name,
      "topic.creation.default.partitions": "3",
      "topic.creation.default.replication.factor": "1",
      "schema.history.internal.kafka.bootstrap.servers": brokers.join(),
      "schema.history.internal.kafka.topic": `${name}.history`,
      "skipped.operations": "none",
      "bigint.unsigned.handling.mode": "precise",
      "value.converter": "org.apache.kafka.connect.json.JsonConverter",
      "value.converter.replace.null.with.default": "false",
    });
  await register();

  const topology = join(folder, "topology.yaml");
  const cupel = (...args: string[]) => runProgram(process.execPath, [MAIN, ...args]);
  const init = () =>
    cupel("init", `${name}.shop.items`, "--brokers", brokers.join(), "--name", name, "--output", topology);
  await expect.poll(init, PATIENT).toMatch(/envelope: debezium\n\s+key: \[id\]/);
  const args = [MAIN, "run", topology, "--data-dir", join(folder, "data")];
  const instance = await started(startService(process.execPath, args, join(folder, "cupel.log")));

  async function expectEqualTables() {
    const printed = ["id", ...COLUMNS.map(([column, , , print]) => print.replace("#", column))];
    const cells = printed.map((each) => `IFNULL(CAST(${each} AS CHAR), '')`);
    const expected = (await mysql.query(`SELECT ${cells} FROM shop.items`)).split("\n").filter(Boolean).sort();
    const current = async () => {
      const text = await cupel("table", topology, "items.silver", "--current", "--format", "csv");
      const rows: Record<string, string>[] = parseCsv(text, { columns: true });
      return rows.map((row) => NAMES.map((column) => row[column]).join("\t")).sort();
    };
    expect(expected.length).toBeGreaterThan(10);
    await expect.poll(current, { ...PATIENT, message: instance.output() }).toEqual(expected);
  }

  await expectEqualTables();
  await work(200);
  await work(100, "SET SESSION binlog_transaction_compression = ON;");
  await expectEqualTables();
  await work(30, "FLUSH BINARY LOGS; TRUNCATE items;");
  await expectEqualTables();
  await Promise.all([work(100), connect.kill()]);
  await connect.start();
  await register();
  await work(100, "ALTER TABLE items ADD COLUMN added INT;");
  await expectEqualTables();
  expect(await cupel("table", topology, "items.quarantine", "--format", "jsonl")).toBe("");
});
