import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { silentLogger } from "../../src/logger.js";
import { initTopology } from "../../src/sources/detect-init.js";
import { loadTopology } from "../../src/topology/load.js";
import { cupel, jsonLines } from "../cli/harness.js";
import { folderWith } from "./harness.js";

function init(folder: string, source: string | undefined, registryUrl?: string) {
  const file = join(folder, "topology.yaml");
  return initTopology({
    file,
    source: source && join(folder, source),
    name: "shop",
    brokers: [],
    registryUrl,
    logger: silentLogger,
  });
}

const lines = (...messages: object[]) => messages.map((message) => JSON.stringify(message)).join("\n");
const maxwell = (table: string) => ({ database: "d", table, type: "insert", ts: 1, data: { n: 1, order_id: 1 } });
const debezium = JSON.stringify({ op: "c", source: { table: "users" }, after: { a: 1, b: 2 } });
const HOSTILE = `a: "\n# $\{HOME} id`;

test.each([
  ["users-2024-01-05.csv", "Name;User ID\nA;1\n", { users: { source: { dated_names: true }, key: ["User ID"] } }],
  ["users.txt", "id,name\n1,A\n", { users: { source: { format: "csv" }, key: ["id"] } }],
  ["users.csv", "kind,n\na,1\na,1\n", { users: { silver: { strategy: "append" } } }],
  [
    "users.jsonl",
    lines({ op: "I", id: 1, seq: 1 }, { op: "D", id: 1, seq: 2 }),
    { users: { key: ["id"], change_type: { field: "op", delete: ["D"] }, sequence_by: ["seq"] } },
  ],
  [
    "log.jsonl",
    lines(maxwell("a"), maxwell("orders"), maxwell("orders")),
    { orders: { source: { envelope: "maxwell", table: "d.orders" }, key: ["order_id"] } },
  ],
  [
    "log.jsonl",
    lines({ topic: "t", offset: 0, ts: 1, key: '{"a":1,"b":2}', payload: debezium }),
    { users: { source: { format: "kcat", envelope: "debezium" }, key: ["a", "b"] } },
  ],
])("%s is recognised, case %#", async (name, content, flows) => {
  const folder = folderWith({ [name]: content });
  expect(parse((await init(folder, name)).text)).toMatchObject({ name: "shop", flows });
  await loadTopology(join(folder, "topology.yaml"));
});

test("a column's name stays text", async () => {
  const folder = folderWith({ "a.jsonl": lines({ [HOSTILE]: "1" }) });
  await init(folder, "a.jsonl");
  expect((await loadTopology(join(folder, "topology.yaml"))).flows[0]?.key).toEqual([HOSTILE]);
});

test.each([
  [{}, /No file matches/],
  [{ "a.jsonl": "" }, /no rows/],
  [{ "a.jsonl": "{broken\n" }, /Not valid JSON/],
  [{ "a.jsonl": "{}" }, /without a user/, "http://user:secret@localhost"],
])("nothing is written for %j", async (files, message, registryUrl = undefined) => {
  const folder = folderWith(files);
  await expect(init(folder, "a.jsonl", registryUrl)).rejects.toThrow(message);
  expect(existsSync(join(folder, "topology.yaml"))).toBe(false);
});

test("without an argument it writes an example that runs, and never overwrites", async () => {
  const folder = folderWith({});
  const { stdout } = await cupel(folder, "init");
  expect(await cupel(folder, "init")).toMatchObject({ code: 2, stderr: expect.stringMatching(/exists already/) });
  expect(readFileSync(join(folder, "topology.yaml"), "utf8")).toBe(stdout);
  expect(await cupel(folder, "run", "topology.yaml", "--once")).toMatchObject({ code: 0 });
  const table = await cupel(folder, "table", "topology.yaml", "customers.silver", "--format", "jsonl");
  expect(jsonLines(table.stdout).map((row) => row.sys_is_latest_version)).toContain(false);
});
