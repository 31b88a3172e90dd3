import { expect, test } from "vitest";
import type { ColumnDefinition } from "../../../src/flow/columns/settings.js";
import { fatalFinding } from "../../../src/values/finding.js";
import { day, type Rendering, render, renderText } from "./harness.js";

const SYS = {
  id: 1,
  sys_is_latest_version: true,
  sys_is_deleted: false,
  sys_modified_at: day(1),
  sys_received_at: day(2),
  sys_validate_at: day(3),
  sys_job_id: "7",
  sys_source_name: "shop",
  sys_source_file_name: "a.csv",
  sys_dq_status: 0,
  sys_dq_messages: [],
};
const HASH = expect.stringMatching(/^[\da-f]{16}$/);
const finding = fatalFinding("bad", 'a "quoted" reason', ["id"]);

function unparsed(): never {
  throw new Error("The default columns must not parse the row.");
}

test.each<[string, Rendering, object]>([
  [
    "sys, bronze",
    { layer: "bronze", facts: { values: unparsed } },
    { ...SYS, sys_is_duplicate: false, sys_hash_key: "0123456789abcdef", sys_record_id: "r1" },
  ],
  [
    "sys, silver",
    { facts: { values: unparsed } },
    { ...SYS, sys_valid_from: day(5), sys_valid_until: "9999-12-31T23:59:59.999999Z", sys_version_id: "v1" },
  ],
  [
    "sparksneeze",
    { columns: { preset: "sparksneeze" }, context: { strategy: "historize" } },
    {
      id: 1,
      _META_valid_from: day(5),
      _META_valid_to: "2999-12-31T23:59:59.000000Z",
      _META_active: true,
      _META_row_hash: expect.stringMatching(/^-?\d+$/),
      _META_system_info: expect.stringMatching(
        /^{"version":"\d.*","strategy":"historize","created_at":"2024-01-02T.*","user":"cupel"}$/,
      ),
    },
  ],
  [
    "deltavault, where a feed's delete is not a missing row",
    {
      columns: { preset: "deltavault" },
      context: { sources: [{ name: "other" }, { name: "a-source-with-a-long-name" }] },
      facts: { isDeleted: true, changeType: "D", sourceIndex: 1 },
    },
    {
      id: 1,
      dv_row_start_date: day(5),
      dv_row_end_date: null,
      dv_row_is_current: true,
      dv_row_hash_diff: HASH,
      dv_row_hash_diff_scd2: HASH,
      dv_row_is_deleted: false,
      dv_row_change_type: "D",
      dv_row_load_ts: day(2),
      dv_row_load_id: 7,
      dv_row_record_source: "a-source-with-a-long",
      dv_row_record_source_name: "a-source-with-a-long-name",
    },
  ],
  [
    "databricks",
    { columns: { preset: "databricks" }, facts: { validFrom: "5" } },
    { id: 1, __START_AT: 5, __END_AT: null },
  ],
  ["databricks, upsert", { columns: { preset: "databricks" }, context: { strategy: "upsert" } }, { id: 1 }],
  [
    "dbt",
    { columns: { preset: "dbt" }, facts: { validUntil: `"${day(6)}"` } },
    {
      id: 1,
      dbt_valid_from: day(5),
      dbt_valid_to: day(6),
      dbt_updated_at: day(1),
      dbt_scd_id: "v1",
      dbt_is_deleted: false,
    },
  ],
  [
    "quarantine says why under any preset",
    { columns: { preset: "databricks" }, layer: "quarantine", row: {}, facts: { findings: [finding] } },
    { sys_dq_status: 2, sys_dq_messages: [finding] },
  ],
  ["nothing at all", { columns: { silver: [] }, row: {} }, {}],
])("a row under %s", (_, rendering, expected) => {
  expect(render(rendering)).toEqual(expected);
});

test.each<[ColumnDefinition, Rendering, string]>([
  [{ role: "last_seen_at" }, {}, `"${day(4)}"`],
  [{ role: "sequence_in_load" }, {}, "12"],
  [{ role: "spec_version" }, { facts: { specVersion: 3 } }, "3"],
  [{ role: "spec_version" }, {}, "null"],
  [{ role: "inferred" }, {}, "false"],
  [{ role: "is_missing" }, { facts: { isMissing: true } }, "true"],
  [{ role: "source_code" }, { columns: { source_codes: { shop: "S1" } } }, '"S1"'],
  [{ role: "valid_from" }, { columns: { default_start: "1900-01-01" } }, '"1900-01-01T00:00:00.000000Z"'],
  [
    { role: "valid_from" },
    { columns: { default_start: "1900-01-01" }, facts: { isFirstVersion: false } },
    `"${day(5)}"`,
  ],
  [{ role: "valid_until" }, { columns: { open_end: null } }, "null"],
  [{ role: "valid_until", type: "DATE" }, {}, '"9999-12-31"'],
  [{ role: "is_latest", type: "INT" }, {}, "1"],
  [{ role: "job_id", type: "INT" }, { facts: { jobId: "run-a" } }, "null"],
  [{ role: "job_id", type: "BIGINT" }, { facts: { jobId: "9223372036854775807" } }, "9223372036854775807"],
  // XXH64 of "abc" is 0x44bc2cf5ad770999.
  [{ role: "job_id", type: "BIGINT" }, { facts: { jobId: "abc" } }, "4952883123889572249"],
  [{ value: 'a "b"' }, {}, '"a \\"b\\""'],
  [{ value: "1.5", type: "DECIMAL(5,2)" }, {}, "1.50"],
  [{ expression: "id * 2" }, {}, "2"],
  [{ expression: "id * 2", type: "STRING" }, {}, '"2"'],
  [{ expression: "id / 0" }, {}, "null"],
  [{ source_column: "ends on" }, { row: { "ends on": "2024-01-06" } }, `"${day(6)}"`],
  [{ source_column: "ends" }, { row: { ends: "soon" } }, "null"],
  [{ role: "business_key" }, { facts: { key: '{"region":"NO","id":1}' } }, '"1|NO"'],
  [{ role: "business_key", with_source: true }, {}, '"shop|1"'],
  [{ role: "business_key" }, { facts: { key: undefined } }, "null"],
])("the column %j", (definition, rendering, expected) => {
  const columns = { ...rendering.columns, silver: [{ ...definition, name: "__proto__" }] };
  expect(renderText({ ...rendering, columns }).split('"__proto__":')[1]).toBe(`${expected}}`);
});

test("different keys never share a business key", () => {
  const parts = [1, "1", "\\1", true, "true", "", "|", "\\", "\\|", "a", "a|", "|a", [1], "[1]", 1.5, "1.5"];
  const keys = parts.flatMap((a) => parts.map((b) => JSON.stringify({ a, b })));
  const joined = keys.map((key) => render({ columns: { silver: ["business_key"] }, facts: { key } }).sys_business_key);
  expect(new Set(joined).size).toBe(keys.length);
});

test("sources that share a code cannot be kept apart by it", () => {
  const sources = [{ name: "landing/customers/2024/north" }, { name: "landing/customers/2024/south" }];
  const columns = { silver: [{ role: "business_key", with_source: true } as const] };
  expect(() => render({ columns, context: { sources } })).toThrow(/same code.*source_codes/);
});
