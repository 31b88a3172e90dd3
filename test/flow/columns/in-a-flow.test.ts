import { expect, onTestFinished, test } from "vitest";
import type { TopologyInput } from "../../../src/flow/topology/settings.js";
import { buildTopology } from "../../../src/tools/library/load.js";
import { TestDriver } from "../../../src/tools/testing/driver.js";
import { xxh64 } from "../../../src/values/hash.js";
import { toJson } from "../../../src/values/json-writer.js";
import type { Row } from "../../../src/values/value.js";
import { day } from "./harness.js";

/** Sends one load a day, from the first of January 2024. */
async function tablesAfter(flow: Partial<TopologyInput["flows"][string]>, ...loads: Row[][]) {
  const flows = { t: { source: { files: "*.jsonl" }, key: ["id"], ...flow } };
  const driver = await TestDriver.open(await buildTopology({ name: "columns", flows }));
  onTestFinished(() => driver.close());
  for (const rows of loads) {
    await driver.send("t", { rows });
  }
  const table = async (name: string) => JSON.parse(toJson(await driver.table(name)));
  return { bronze: await table("t.bronze"), silver: await table("t.silver") };
}

test("both layers hash the canonical content, without the columns that only order it", async () => {
  const { bronze, silver } = await tablesAfter(
    { sequence_by: ["n"], change_type: { field: "op", delete: ["D"] }, columns: { shared: ["*", "content_hash"] } },
    [
      { n: 1, op: "I", name: "A", id: 1, note: null },
      { n: 2, op: "D", id: 1 },
    ],
  );
  const hash = xxh64('{"id":1,"name":"A"}');
  expect(bronze).toMatchObject([{ sys_hash_key: hash }, { sys_hash_key: xxh64("deleted") }]);
  expect(silver).toMatchObject([{ sys_hash_key: hash }, { sys_hash_key: hash }]);
});

test("deltavault follows load times, and tells tracked changes from others and missing rows", async () => {
  const { silver } = await tablesAfter(
    {
      source: { files: "*.jsonl", extract: "full" },
      columns: { preset: "deltavault", default_start: "1900-01-01" },
      silver: { track: ["name"] },
    },
    [{ id: 1, name: "A", seen: 1 }],
    [{ id: 1, name: "A", seen: 2 }],
    [{ id: 1, name: "B", seen: 2 }],
    [{ id: 2, name: "C", seen: 2 }],
  );
  expect(silver).toMatchObject([
    {
      dv_row_start_date: "1900-01-01T00:00:00.000000Z",
      dv_row_end_date: day(3),
      dv_row_change_type: "I",
      dv_row_load_id: 2,
      dv_row_hash_diff: xxh64('{"id":1,"name":"A","seen":2}'),
      dv_row_hash_diff_scd2: xxh64('{"name":"A"}'),
    },
    { dv_row_start_date: day(3), dv_row_end_date: day(4), dv_row_change_type: "U", dv_row_is_deleted: false },
    { dv_row_start_date: day(4), dv_row_end_date: null, dv_row_change_type: "D", dv_row_is_deleted: true },
    { id: 2, dv_row_is_current: true },
  ]);
});

test("a duplicate moves only the last-seen time", async () => {
  const columns = { silver: ["valid_from", "last_seen_at"] };
  const { silver } = await tablesAfter({ columns }, [{ id: 1 }], [{ id: 1 }]);
  expect(silver).toEqual([{ id: 1, sys_valid_from: day(1), sys_last_seen_at: day(2) }]);
});

test("a fixed validity is when the run's changes take effect", async () => {
  const { silver } = await tablesAfter({ columns: { fixed_validity: day(9) } }, [{ id: 1 }]);
  expect(silver).toMatchObject([{ sys_valid_from: day(9), sys_received_at: day(1) }]);
});

test("Connect JSON gives the table that plain JSON does", async () => {
  const flow = { columns: { preset: "databricks" as const }, sequence_by: ["n"] };
  const loads = [[{ id: 1, n: 1, "a b": null }], [{ id: 1, n: 2, "a b": [1.5] }]];
  const plain = await tablesAfter(flow, ...loads);
  expect(plain.silver).toHaveLength(2);
  expect(await tablesAfter({ ...flow, output: { format: "connect-json" } }, ...loads)).toEqual(plain);
});
