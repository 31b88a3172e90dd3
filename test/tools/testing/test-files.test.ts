import { join } from "node:path";
import { expect, it } from "vitest";
import { loadTopology } from "../../../src/tools/library/load.js";
import { resultText } from "../../../src/tools/testing/report.js";
import { runTestFile } from "../../../src/tools/testing/run-tests.js";
import { folderWith } from "../../flow/topology/harness.js";

const TOPOLOGY = `name: t
kafka: { schema_registry: { url: "\${UNSET}" } }
flows:
  topic:
    source: { topic: in, format: avro }
    key: id
    output: { format: avro }
    quality: { name: small, check: id < 100, severity: stop }
  csv: { source: { files: real/*.csv }, key: id }
  two: { source: [{ topic: a }, { topic: b }], key: id }
  chained: { source: { flow: csv.silver }, key: id }
`;

/** The report of one test, whose steps start on line 4. */
async function outcome(...steps: string[]): Promise<string> {
  const test = ["tests:", "  - name: it", "    steps:", ...steps.map((step) => `      - ${step}`)].join("\n");
  const folder = folderWith({ "t.yaml": TOPOLOGY, "t.test.yaml": test, "real/a.csv": "id\nreal\n" });
  const topology = await loadTopology(join(folder, "t.yaml"), { offline: true });
  try {
    return resultText((await runTestFile(topology, join(folder, "t.test.yaml")).next()).value);
  } catch (error) {
    return String(error);
  }
}

it.each([
  [
    "keys, tombstones and times",
    "{ send: topic, messages: [{ key: { id: 1 }, value: { id: 1, n: 9007199254740993 } }] }",
    "{ send: topic, messages: [{ key: { id: 1 }, value: null, at: 2024-05-05 }] }",
    "{ expect: topic.silver, rows: [{ n: 9007199254740993, sys_valid_from: 2024-01-01 }, { n: 9007199254740993, sys_valid_from: 2024-05-05 }] }",
    "{ expect: topic.silver, current: true, rows: [] }",
  ],
  [
    "rows as CSV, and none of the real files",
    "{ send: csv, rows: [{ id: 7 }] }",
    "{ expect: chained.silver, rows: [{ id: '7' }] }",
  ],
  [
    "a named source",
    "{ send: two, source: b, rows: [{ id: 1 }] }",
    "{ expect: two.bronze, rows: [{ sys_source_name: b }] }",
  ],
  ["a stop", "{ send: topic, rows: [{ id: 100 }], stops_with: small }"],
  ["tables before any input", "{ expect: csv.bronze, rows: [] }"],
])("passes with %s", async (_, ...steps) => {
  expect(await outcome(...steps)).toBe("ok    it\n");
});

it.each([
  [
    /^FAIL.*t\.test\.yaml:5:9: csv\.silver: 0 of 1/s,
    "{ send: csv, rows: [{ id: 7 }] }",
    "{ expect: csv.silver, rows: [{ id: 8 }] }",
  ],
  [/^FAIL.*The run stopped.*small/s, "{ send: topic, rows: [{ id: 100 }] }", "{ expect: csv.silver, rows: [] }"],
  [/^FAIL.*but it went on/s, "{ send: topic, rows: [{ id: 1 }], stops_with: small }"],
  [/:3:5: .*This test checks nothing/, "{ send: csv, rows: [] }"],
  [/:4:9: .*Did you mean "csv\.silver"/, "{ expect: csv.silvr, rows: [] }"],
  [/:4:31: .*Did you mean "current"/, "{ expect: csv.silver, curent: true, rows: [] }"],
  [/:4:9: .*rows: This setting is required/, "{ expect: csv.silver }"],
  [/:4:9: .*Name one as `source`: a, b/, "{ send: two, rows: [], stops_with: x }"],
  [/Send the input to that flow/, "{ send: chained, rows: [], stops_with: x }"],
  [/reads files, not messages/, "{ send: csv, messages: [], stops_with: x }"],
  [/Cannot read the test's input/, "{ send: csv, file: absent.csv, stops_with: x }"],
])("fails with %s", async (message, ...steps) => {
  expect(await outcome(...steps)).toMatch(message);
});
