import { expect, test } from "vitest";
import { UsageError } from "../../../src/errors.js";
import { diffColumnSets, resolveColumns } from "../../../src/flow/columns/column-set.js";
import type { ColumnSettings } from "../../../src/flow/columns/settings.js";
import { folderWith } from "./harness.js";

const resolve = (flow?: ColumnSettings, project?: ColumnSettings, baseDir = ".") =>
  resolveColumns({ project, flow, baseDir });

test.each<[string, ColumnSettings, ColumnSettings, string[]]>([
  ["a prefix replaces the preset's", { preset: "databricks" }, { prefix: "x_" }, ["x_START_AT", "x_END_AT"]],
  [
    "names go by role or by name",
    { preset: "databricks", names: { valid_from: "since" } },
    { names: { __END_AT: "until" } },
    ["since", "until"],
  ],
  ["another preset starts afresh", { prefix: "x_", silver: [] }, { preset: "databricks" }, ["__START_AT", "__END_AT"]],
  ["an empty list wins", { silver: ["*", "inferred"] }, { silver: [] }, []],
  ["an empty list is inherited", { silver: [] }, { prefix: "x_" }, []],
  ["an inner list wins over an empty one", { silver: [] }, { silver: ["valid_from"] }, ["sys_valid_from"]],
  [
    "shared columns serve a layer without a list",
    { silver: ["job_id"] },
    { shared: ["is_duplicate", "is_latest"] },
    ["sys_is_latest_version"],
  ],
  [
    "a layer's list picks from the shared list",
    {
      shared: [
        { name: "a", value: 1 },
        { name: "b", value: 2 },
      ],
    },
    { silver: ["b"] },
    ["b"],
  ],
  [
    "a star keeps the inherited columns, each once",
    { preset: "databricks" },
    { silver: ["*", { name: "__START_AT", description: "Start." }, "inferred"] },
    ["__START_AT", "__END_AT", "__inferred"],
  ],
])("%s", (_, project, flow, names) => {
  expect(resolve(flow, project).silver.map(({ name }) => name)).toEqual(names);
});

test("the most specific of five scopes wins, and each column says where it came from", () => {
  const baseDir = folderWith({
    "g.yaml": "preset: databricks\nuser: g\nvalidity: load\nopen_end: 2100-01-01",
    "p.json": '{"user": "p", "shared": ["*", {"name": "zone", "value": "p"}]}',
    "o.yaml": "user: o\nnames: { valid_from: since }",
  });
  const project = { scopes: { organization: "o.yaml", global: "g.yaml", platform: "p.json" } };
  const catalog = resolve({ bronze: [{ name: "zone", value: "f" }] }, project, baseDir);
  expect(catalog).toMatchObject({ user: "o", validity: "load", openEnd: "2100-01-01T00:00:00.000000Z" });
  expect(catalog.bronze).toMatchObject([{ name: "zone", value: "f", origin: "flow" }]);
  expect(catalog.silver.map(({ name, origin }) => `${name}: ${origin}`)).toEqual([
    "since: preset databricks, renamed in organization",
    "__END_AT: preset databricks",
    "zone: platform",
  ]);
});

test.each<[ColumnSettings, RegExp]>([
  [{ silver: ["sys_valid_form"] }, /Did you mean "sys_valid_from"/],
  [{ names: { is_lates: "x" } }, /Did you mean "is_latest"/],
  [{ names: { valid_from: "a", valid_until: "A" } }, /another system column has this name/],
  [{ silver: ["job_id", "sys_job_id"] }, /"sys_job_id" twice/],
  [{ bronze: ["valid_from"] }, /means nothing in bronze/],
  [{ silver: [{ name: "x" }] }, /needs a `role`/],
  [{ silver: ["constant"] }, /needs `value`/],
  [{ silver: [{ role: "job_id", expression: "1" }] }, /`expression` belongs to/],
  [{ silver: [{ name: "x", expression: "nosuch(1)" }] }, /"x".*nosuch/is],
  [{ silver: [{ role: "job_id", type: "NUMBR" }] }, /"sys_job_id".*NUMBR/is],
  [{ silver: [{ role: "dq_messages", type: "INT" }] }, /"sys_dq_messages"/],
  [{ silver: [{ name: "x", value: "a", type: "INT" }] }, /"x"/],
  [{ preset: "dbt", silver: [{ role: "valid_until", nullable: false }] }, /Set `open_end`/],
  [{ open_end: "never" }, /open_end.*no time/],
  [{ preset: "databricks", default_start: "1900-01-01" }, /sequence values/],
  [{ scopes: { global: "g.yaml" } }, /top level/],
])("%j is refused", (flow, message) => {
  expect(() => resolve(flow)).toThrow(UsageError);
  expect(() => resolve(flow)).toThrow(message);
});

test("a wrong or missing scope file is named", () => {
  const baseDir = folderWith({ "g.yaml": "preset: sys\nprefx: a" });
  expect(() => resolve({}, { scopes: { global: "g.yaml" } }, baseDir)).toThrow(/g\.yaml:2:1.*"prefix"/);
  expect(() => resolve({}, { scopes: { platform: "no.yaml" } }, baseDir)).toThrow(/no\.yaml.*scopes\.platform/);
});

test("the difference lists what a reader of the topics would notice", () => {
  const deployed = resolve({ bronze: [], silver: ["valid_from", "job_id", "inferred"] });
  const silver = [{ name: "since", role: "valid_from" }, { role: "job_id", type: "BIGINT" }, "is_latest"] as const;
  expect(diffColumnSets(deployed, resolve({ bronze: [], silver: [...silver], open_end: null }))).toEqual([
    'change open_end from "9999-12-31T23:59:59.999999Z" to null',
    "silver: rename sys_valid_from to since",
    "silver: change type of sys_job_id from STRING to BIGINT",
    "silver: add sys_is_latest_version (is_latest)",
    "silver: drop sys_inferred",
  ]);
});

test("neither a column's origin nor a run's fixed validity is a difference", () => {
  const wanted = resolve({ silver: ["*", { name: "sys_job_id" }], fixed_validity: "2024-01-01" });
  expect(wanted.fixedValidity).toBe("2024-01-01T00:00:00.000000Z");
  expect(diffColumnSets(JSON.parse(JSON.stringify(resolve())), wanted)).toEqual([]);
});
