import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { itemsOf, open, read } from "../sources/harness.js";

const PUBLIC = fileURLToPath(new URL("../../../shared/vectors/public/", import.meta.url));
const parquet = (name: string) => read(name, readFileSync(`${PUBLIC}parquet-testing/${name}`));

test("Spark's INT96 timestamps are exact, and the year 290000 is refused", async () => {
  expect(await parquet("int96_from_spark.parquet")).toEqual([
    'upsert {"a":"2024-01-01T20:34:56.123456Z"}',
    'upsert {"a":"2024-01-01T01:00:00.000000Z"}',
    'upsert {"a":"9999-12-31T03:00:00.000000Z"}',
    'upsert {"a":"2024-12-30T23:00:00.000000Z"}',
    'upsert {"a":null}',
    'fatal {"a":9089380393200000000000}',
  ]);
});

test("a Parquet map without values is the list of its keys", async () => {
  const [first] = await parquet("map_no_value.parquet");
  expect(first).toBe('upsert {"my_map":{"1":null,"2":null,"3":null},"my_map_no_v":[1,2,3],"my_list":[1,2,3]}');
});

test("a Delta table whose first version has no schema is read", async () => {
  const source = await open({ delta: "delta-rs/delta-live-table" }, PUBLIC);
  const versions = await source.files.listAfter(undefined);
  expect(versions).toHaveLength(2);
  expect(await itemsOf({ files: { list: async () => versions, read: (file) => source.files.read(file) } })).toEqual([]);
});
