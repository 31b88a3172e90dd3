import { expect, it } from "vitest";
import { MAX_INPUT_BYTES } from "../../src/limits.js";
import { folderWith, withFlow } from "../flow/topology/harness.js";
import { freePorts } from "../services/process.js";
import { cupel, jsonLines, type Outcome } from "./harness.js";

const FILES = {
  "topic.yaml": withFlow("source: { topic: absent }", "key: id"),
  "wrong.yaml": withFlow("source: { topic: in }", "kee: id"),
};

function expectOneMessage({ code, stdout, stderr }: Outcome, expectedCode: number, message: string) {
  expect(stderr).toContain(message);
  expect(stderr.match(/^error: /gm)).toHaveLength(1);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout }).toEqual({ code: expectedCode, stdout: "" });
}

it.each([
  ["rnu topic.yaml", 2, "Did you mean run?"],
  ["table topic.yaml", 2, "missing required argument"],
  ["run topic.yaml --partitions 0", 2, "from 1 to 1024"],
  ["check absent.yaml", 2, "there is no such file"],
  ["run wrong.yaml", 2, 'wrong.yaml:5:5: flows.f.kee: Unknown setting. Did you mean "key"?'],
  ["table topic.yaml f.silvr", 2, 'Did you mean "f.silver"?'],
  ["table topic.yaml f.silver", 1, "Run the topology first"],
  ["test topic.yaml", 2, "topic.test.yaml"],
  ["run topic.yaml --once", 1, "absent does not exist"],
  ["run topic.yaml --once --data-dir wrong.yaml", 1, "wrong.yaml"],
])("`cupel %s` exits with %i and one message", async (line, code, message) => {
  expectOneMessage(await cupel(folderWith(FILES), ...line.split(" ")), code, message);
});

it("names a broker that does not answer", async () => {
  const broker = `127.0.0.1:${(await freePorts(1))[0]}`;
  expectOneMessage(await cupel(folderWith(FILES), "run", "topic.yaml", "--once", "--brokers", broker), 1, broker);
});

it("quarantines what cannot be read, with its origin and reason, and goes on", async () => {
  const lines = [
    '{"id":1,"n":1}',
    '{"id":2,"n":',
    '{"id":null,"n":1}',
    '{"id":4}',
    `{"id":5,"n":1,"deep":${"[".repeat(200)}${"]".repeat(200)}}`,
    `{"id":6,"n":1,"long":"${"x".repeat(MAX_INPUT_BYTES)}"}`,
    '{"id":7,"n":1}',
  ];
  const folder = folderWith({
    "t.yaml": withFlow("source: { files: in.jsonl }", "key: id", "sequence_by: n"),
    "in.jsonl": `${lines.join("\n")}\n`,
  });
  const run = await cupel(folder, "run", "t.yaml", "--once");
  expect(run).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("5 quarantined") });

  const rows = async (table: string) =>
    jsonLines((await cupel(folder, "table", "t.yaml", table, "--format", "jsonl")).stdout);
  const [silver, quarantine] = await Promise.all([rows("f.silver"), rows("f.quarantine")]);
  expect(silver.map((row) => row.id)).toEqual([1, 7]);
  expect(quarantine.map((row) => row.sys_source_file_name)).toEqual(Array(5).fill("in.jsonl"));
  expect(new Set(quarantine.map((row) => row.sys_dq_messages[0].error_code)).size).toBe(5);
  expect(JSON.stringify(quarantine)).toContain(JSON.stringify(lines[1]));
});
