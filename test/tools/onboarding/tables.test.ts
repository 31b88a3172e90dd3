import { expect, it } from "vitest";
import { diffRows } from "../../../src/tools/testing/diff.js";
import type { TestInput } from "../../../src/tools/testing/input.js";
import type { Row } from "../../../src/values/value.js";
import { BRONZE, CDC, drive, type Files, SILVER } from "./harness.js";

interface Case {
  readonly name: string;
  readonly flows: unknown[];
  readonly files?: Files;
  readonly sends: [string, TestInput][];
  readonly tables: Record<string, Row[]>;
  /** A column that the tables must not have. */
  readonly without?: string;
}

const TRANSFORMED = { silver_transformation_json_dev: "tr.json" };
const transformation = (select_exp: string[], ...where_clause: string[]) => ({
  "tr.json": [{ target_table: "t", select_exp, where_clause }],
});
const SNAPSHOTS = {
  source_format: "snapshot",
  source_details: { snapshot_format: "json", source_path_dev: "in" },
  bronze_reader_options: null,
};
const TWO_SNAPSHOTS = (flow: string): Case["sends"] => [
  [
    flow,
    {
      rows: [
        { id: 1, v: "a" },
        { id: 2, v: "a" },
        { id: 3, v: "a" },
      ],
    },
  ],
  [
    flow,
    {
      rows: [
        { id: 1, v: "b" },
        { id: 3, v: "gone" },
      ],
    },
  ],
];
const DAY_2 = "2024-01-02T00:00:00.000000Z";
const FEED = [
  { id: 1, seq: 1, op: "I", v: "a" },
  { id: 1, seq: 2, op: "U", v: "a" },
  { id: 1, seq: 3, op: "U", v: "b" },
  { id: 2, seq: 1, op: "I", v: "a" },
  { id: 2, seq: 4, op: "D", v: "a" },
];
const DELETES = { ...CDC, apply_as_deletes: "op = 'D'" };
const extra = (name: string, more: object = {}) => ({
  name,
  source_format: "cloudFiles",
  source_details: { source_path_dev: name },
  ...more,
});

const CASES: Case[] = [
  {
    name: "a sequence column that is left in the output is tracked",
    without: "op",
    flows: [{ ...SILVER, silver_cdc_apply_changes: { ...DELETES, except_column_list: ["op"] } }],
    sends: [["t", { rows: FEED }]],
    tables: {
      "t.silver": [
        { id: 1, __START_AT: 1, __END_AT: 2 },
        { id: 1, __START_AT: 2, __END_AT: 3 },
        { id: 1, __START_AT: 3, __END_AT: null },
        { id: 2, __START_AT: 1, __END_AT: 4 },
      ],
    },
  },
  {
    name: "track lists, and a tuple as the sequence",
    flows: [
      { ...SILVER, silver_cdc_apply_changes: { ...CDC, sequence_by: "seq, op", track_history_column_list: "v" } },
    ],
    sends: [["t", { rows: FEED.slice(0, 3) }]],
    tables: {
      "t.silver": [
        { v: "a", seq: 2, __START_AT: { seq: 1, op: "I" } },
        { v: "b", seq: 3, __START_AT: { seq: 3, op: "U" } },
      ],
    },
  },
  {
    name: "truncates, a column list, a filter and null updates",
    without: "seq",
    flows: [
      {
        ...SILVER,
        silver_cdc_apply_changes: {
          ...CDC,
          scd_type: "1",
          where: "seq < 9",
          apply_as_truncates: "op = 'T'",
          column_list: ["id", "v"],
          ignore_null_updates: "True",
        },
      },
    ],
    sends: [
      [
        "t",
        {
          rows: [
            { id: 1, seq: 1, v: "a" },
            { seq: 2, op: "T" },
            { id: 2, seq: 3, v: "b" },
            { id: 2, seq: 4, v: null },
            { seq: 9, op: "T", id: 2 },
          ],
        },
      ],
    ],
    tables: { "t.silver": [{ id: 2, v: "b" }] },
  },
  ...[
    ["id", "seq", "op", "v"],
    ["id + 0 AS id", "seq", "op", "v"],
  ].map(
    (select): Case => ({
      name: `clauses skip the records that fail, deletes too, under ${select[0]}`,
      flows: [{ ...SILVER, ...TRANSFORMED, silver_cdc_apply_changes: { ...DELETES, scd_type: 1 } }],
      files: transformation(select, "v = 'a'", "seq < 4"),
      sends: [[select[0] === "id" ? "t" : "t_bronze", { rows: FEED }]],
      tables: {
        "t.silver": [
          { id: 1, seq: 2 },
          { id: 2, seq: 1 },
        ],
        "t.bronze": FEED,
      },
    }),
  ),
  {
    name: "clauses see aliases and source columns alike",
    without: "op",
    flows: [{ ...SILVER, ...TRANSFORMED }],
    files: transformation(["id", "upper(v) AS big"], "big = 'A'", "op = 'I'"),
    sends: [["t_bronze", { rows: FEED }]],
    tables: {
      "t.silver": [
        { id: 1, big: "A" },
        { id: 2, big: "A" },
      ],
    },
  },
  {
    name: "a row goes to quarantine if all its rules are true, and stays",
    flows: [{ ...SILVER, bronze_data_quality_expectations_json_dev: "e.json", bronze_quarantine_table: "bad" }],
    files: { "e.json": { expect_or_quarantine: { a: "x > 0", b: "y > 0" }, expect_all_or_drop: { c: "id < 4" } } },
    sends: [["t", { rows: [{ id: 1, x: 1, y: 1 }, { id: 2, x: 1, y: 0 }, { id: 3, x: 1 }, { id: 4 }] }]],
    tables: { "bad.quarantine": [{ id: 1 }, { id: 4 }], "t.silver": [{ id: 1 }, { id: 2 }, { id: 3 }] },
  },
  {
    name: "bronze's expectations drop a delete like any row",
    flows: [
      {
        ...SILVER,
        bronze_data_quality_expectations_json_dev: "e.json",
        silver_cdc_apply_changes: { ...DELETES, scd_type: 1 },
      },
    ],
    files: { "e.json": { expect_or_drop: { early: "seq < 4" } } },
    sends: [["t", { rows: FEED }]],
    tables: { "t.silver": [{ id: 1 }, { id: 2 }] },
  },
  {
    name: "silver has a quarantine table of its own",
    flows: [{ ...SILVER, silver_data_quality_expectations_json_dev: "e.json", silver_quarantine_table: "odd" }],
    files: { "e.json": { expect_or_quarantine: { b: "v = 'b'" } } },
    sends: [["t_bronze", { rows: FEED.slice(1, 3) }]],
    tables: { "odd.quarantine": [{ v: "b" }], "t.quarantine": [], "t.silver": [{ v: "a" }, { v: "b" }] },
  },
  {
    name: "changes are applied in bronze, and silver follows its current rows",
    flows: [{ ...SILVER, ...TRANSFORMED, bronze_cdc_apply_changes: { ...DELETES, except_column_list: ["op", "seq"] } }],
    files: transformation(["upper(v) AS big"]),
    sends: [["t_bronze", { rows: FEED }]],
    tables: {
      "t.bronze": [
        { id: 1, v: "a", __END_AT: 3 },
        { id: 1, v: "b", __END_AT: null },
        { id: 2, v: "a", __END_AT: 4 },
      ],
      "t.silver": [{ id: 1, big: "B" }],
    },
  },
  ...[undefined, { keys: ["id"], scd_type: 1 }].map(
    (inBronze): Case => ({
      name: `a row that leaves the snapshots or the filter ends, ${inBronze ? "after" : "without"} snapshots in bronze`,
      without: "v",
      flows: [
        {
          ...SILVER,
          ...SNAPSHOTS,
          ...TRANSFORMED,
          bronze_apply_changes_from_snapshot: inBronze,
          silver_apply_changes_from_snapshot: { keys: ["id"], scd_type: 1 },
        },
      ],
      files: transformation(["id", "upper(v) AS big"], "v <> 'gone'"),
      sends: TWO_SNAPSHOTS(inBronze ? "t_bronze" : "t"),
      tables: { "t.silver": [{ id: 1, big: "B" }] },
    }),
  ),
  {
    name: "snapshots in bronze",
    flows: [
      {
        ...BRONZE,
        ...SNAPSHOTS,
        bronze_apply_changes_from_snapshot: { keys: ["id"], scd_type: 2, track_history_except_column_list: ["v"] },
      },
    ],
    sends: TWO_SNAPSHOTS("t_bronze"),
    tables: {
      "t.bronze": [
        { id: 1, v: "b", __END_AT: null },
        { id: 2, v: "a", __END_AT: DAY_2 },
        { id: 3, v: "gone", __END_AT: null },
      ],
    },
  },
  {
    name: "one more silver table from an existing bronze table",
    flows: [
      { ...SILVER, silver_cdc_apply_changes: { ...DELETES, scd_type: 1 } },
      {
        data_flow_id: 2,
        bronze_database_dev: "b",
        bronze_table: "t",
        silver_database_dev: "s",
        silver_table: "by_v",
        silver_cdc_apply_changes: { ...CDC, keys: ["v"], scd_type: 1 },
      },
    ],
    sends: [["t_bronze", { rows: FEED }]],
    tables: {
      "t.silver": [{ id: 1 }],
      "by_v.silver": [
        { v: "a", op: "D" },
        { v: "b", op: "U" },
      ],
    },
  },
  {
    name: "merged flows bring their own columns and filters",
    flows: [
      {
        ...BRONZE,
        source_format: null,
        source_details: null,
        bronze_reader_options: null,
        bronze_cdc_apply_changes_flows: {
          ...CDC,
          flows: [
            extra("east"),
            extra("west", { select_exp: ["no AS id", "at AS seq", "lower(w) AS v"], where_clause: ["v <> 'x'"] }),
          ],
        },
      },
    ],
    sends: [
      ["t_bronze", { source: "east", rows: [{ id: 1, seq: 5, v: "e" }] }],
      [
        "t_bronze",
        {
          source: "west",
          rows: [
            { no: 1, at: 2, w: "W" },
            { no: 1, at: 3, w: "X" },
          ],
        },
      ],
    ],
    tables: {
      "t.bronze": [
        { v: "w", __START_AT: 2, __END_AT: 5 },
        { v: "e", __START_AT: 5, __END_AT: null },
      ],
    },
  },
  {
    name: "append flows add to both layers, and one under once stops after its first files",
    flows: [
      {
        ...SILVER,
        source_system: "main",
        bronze_append_flows: [extra("old", { once: true })],
        silver_append_flows: [extra("side")],
      },
    ],
    sends: [
      ["t_bronze", { source: "old", rows: [{ id: 1 }] }],
      ["t_bronze", { source: "old", rows: [{ id: 2 }] }],
      ["t_bronze", { source: "main", rows: [{ id: 3 }] }],
      ["t", { source: "side", rows: [{ id: 4 }] }],
    ],
    tables: { "t.bronze": [{ id: 1 }, { id: 3 }], "t.silver": [{ id: 1 }, { id: 3 }, { id: 4 }] },
  },
  {
    name: "a Kafka row has Spark's columns, and a one-off topic stops at its first end",
    flows: [
      {
        ...SILVER,
        ...TRANSFORMED,
        source_system: "main",
        source_format: "kafka",
        source_details: { subscribe: "in", "kafka.bootstrap.servers": "kafka.invalid:9092" },
        bronze_reader_options: { startingOffsets: "earliest", maxOffsetsPerTrigger: 10 },
        bronze_append_flows: [
          { name: "old", source_format: "kafka", source_details: { subscribe: "old" }, once: "True" },
        ],
        silver_cdc_apply_changes: { keys: ["id"], sequence_by: "timestamp", scd_type: 1 },
      },
    ],
    files: transformation(
      ["parsed_records.id AS id", "parsed_records.data.v AS v", "CAST(key AS STRING) AS k"],
      "value IS NOT NULL",
    ),
    sends: [
      ["t_bronze", { source: "old", rows: [{ id: 2 }] }],
      ["t_bronze", { source: "old", rows: [{ id: 3 }] }],
      [
        "t_bronze",
        {
          source: "main",
          messages: [
            { key: "k1", value: { id: 1, data: { v: "a" } } },
            { key: "k1", value: null },
          ],
        },
      ],
    ],
    tables: {
      "t.bronze": [
        { topic: "old", partition: 0, offset: 0, parsed_records: { id: 2 } },
        { topic: "in", partition: 0, offset: 0, parsed_records: { id: 1, data: { v: "a" } } },
        { topic: "in", partition: 0, offset: 1, parsed_records: null },
      ],
      "t.silver": [
        { id: 1, v: "a", k: "k1" },
        { id: 2, v: null, k: null },
      ],
    },
  },
  {
    name: "CSV types are inferred or declared, misfits are rescued, and metadata becomes columns",
    without: "_metadata",
    flows: [
      {
        ...BRONZE,
        source_details: {
          source_path_dev: "in",
          source_schema_path: "t.ddl",
          source_metadata: { select_metadata_cols: { file: "_metadata.file_name", size: "_metadata.file_size" } },
        },
        bronze_reader_options: {
          "cloudFiles.format": "csv",
          header: true,
          "cloudFiles.inferColumnTypes": "true",
          "cloudFiles.rescuedDataColumn": "_rescued_data",
        },
      },
    ],
    files: { "t.ddl": "n: int, _rescued_data: string" },
    sends: [["t", { name: "a.csv", text: "id,zip,ok,at,n\n1,007,true,2024-01-02 00:00:00,x\n" }]],
    tables: {
      "t.bronze": [
        { id: 1, zip: "007", ok: true, at: DAY_2, n: null, _rescued_data: '{"n":"x"}', file: "a.csv", size: 48 },
      ],
    },
  },
  {
    name: "a row filter hides rows in its table and in the records behind it",
    flows: [{ ...SILVER, silver_row_filter: "ROW FILTER main.security.only_a ON (v)" }],
    files: { "o.cupel.yaml": { row_filters: { "security.only_a": "$1 IN ('b', '$1')" } } },
    sends: [["t_bronze", { rows: FEED }]],
    tables: { "t.silver": [{ v: "b" }], "t.silver_input": [{ v: "b" }], "t.bronze": FEED },
  },
];

it.each(CASES)(
  "$name",
  async ({ flows, files, sends, tables, without }) => {
    const driver = await drive(flows, files);
    for (const [flow, input] of sends) {
      await driver.send(flow, input);
    }
    for (const [table, rows] of Object.entries(tables)) {
      const found = await driver.table(table);
      expect(diffRows(rows, found), table).toBeUndefined();
      expect(found.flatMap(Object.keys)).not.toContain(without);
    }
  },
  60_000,
);

it("stops at a record that fails expect_or_fail", async () => {
  const flows = [{ ...BRONZE, bronze_data_quality_expectations_json_dev: "e.json" }];
  const driver = await drive(flows, { "e.json": { expect_or_fail: { has_id: "id IS NOT NULL" } } });
  await expect(driver.send("t", { rows: [{ v: 1 }] })).rejects.toThrow("fails the rule has_id");
});
