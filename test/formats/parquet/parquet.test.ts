import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { withinProcessorTime } from "../../../src/formats/parquet/watchdog.js";
import { read, readItems, shown } from "../../sources/harness.js";

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}.parquet`, import.meta.url));

/** The JSON of each column's first two rows. The third is null. */
const COLUMNS = [
  ["id", "9223372036854775807", "-9223372036854775808"],
  ["unsigned", "18446744073709551615", "0"],
  ["small", "-128", "127"],
  ["wide", "-12345678901234567890.123456789", "0.100000000"],
  ["price", "-0.01", "19.90"],
  ["day", '"1969-12-31"', '"2024-01-05"'],
  ["at", '"1969-12-31T23:59:59.999999Z"', '"2024-01-05T10:00:00.123456Z"'],
  ["fine", '"1970-01-01T00:00:00.000000001Z"', '"2024-01-05T10:00:00.123456789Z"'],
  ["clock", '"00:00:00.000000"', '"13:45:00.000001"'],
  ["bytes", '"/wA="', '""'],
  ["__proto__", '"é"', '""'],
  ["flag", "true", "false"],
  ["ratio", "0.1", '"NaN"'],
  ["tags", '[["a",null],[],null]', "[]"],
  ["stock", '{"__proto__":1,"b":null}', "{}"],
  ["place", '{"city":"A","since":"1970-01-01"}', '{"city":null,"since":null}'],
];

test.each([
  ["types", COLUMNS],
  ["types-v2", COLUMNS],
  ["int96", COLUMNS.filter(([name]) => name === "fine")],
])("%s.parquet keeps every digit, and so do its raw rows", async (name, columns) => {
  const rows = [1, 2, 3].map((row) => `upsert {${columns.map((each) => `"${each[0]}":${each[row] ?? null}`)}}`);
  const { source, items } = await readItems("a.parquet", fixture(name));
  expect(items.flatMap((item) => shown(item.outcome))).toEqual(rows);
  expect(items.flatMap((item) => shown(source.decoder.decode(item.raw())))).toEqual(rows);
});

const PAGED_ROWS = Array.from({ length: 120 }, (_, row) => {
  const columns = ["snappy", "gzip", "brotli", "zstd", "lz4", "none"].map((codec) => `"${codec}":${row}`);
  return `upsert {${columns},"list":[${[0, 1, 2].slice(0, row % 4)}]}`;
});

test("rows continue across pages and row groups, in every codec", async () => {
  expect(await read("a.parquet", fixture("pages"))).toEqual(PAGED_ROWS);
});

test("a damaged page ends the rows with an error", async () => {
  const bytes = fixture("pages");
  const lastUnpackedValues = Buffer.from(Int32Array.of(117, 118, 119).buffer);
  bytes[bytes.lastIndexOf(lastUnpackedValues)] = 0;
  expect(await read("a.parquet", bytes)).toEqual([...PAGED_ROWS.slice(0, 100), "error corrupt_file"]);
});

test("a file that is cut off, or is not Parquet, is one error", async () => {
  expect(await read("a.parquet", fixture("pages").subarray(0, 2000))).toEqual(["error corrupt_file"]);
  expect(await read("a.parquet", "a,b\n1,2\n")).toEqual(["error wrong_format"]);
});

test("decoding that never ends is given up", () => {
  const endless = () => {
    for (;;) {}
  };
  expect(() => withinProcessorTime(20, endless)).toThrow("a page does not end");
});
