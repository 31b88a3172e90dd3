import { utimesSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { MAX_INPUT_BYTES } from "../../src/limits.js";
import { dateInName } from "../../src/sources/files/dated-names.js";
import { filesAreLoads, sourceSettings } from "../../src/sources/settings.js";
import { folderWith, open, read, readItems, shown } from "./harness.js";

const [ONE, TWO] = ['{"id":1,"v":"]\\"},"}', '{"id":9007199254740993}'];
const ROWS = [`upsert ${ONE}`, `upsert ${TWO}`];

test.each([
  ["a.jsonl", `${ONE}\n${TWO}`],
  ["a.JSONL", `\ufeff${ONE},\r\n \r\n${TWO}\r\n\r\n`],
  ["a.jsonl", `${ONE}\r${TWO}\r`],
  ["a.json", `[${ONE},${TWO}]\n`],
  ["a.json", ` [\n  ${ONE},\n  ${TWO},\n]`],
  ["a.json", `${ONE.replace("{", "{\n ")}\n${TWO.replace("{", "{\n ")}`],
  ["a.json", Buffer.from(`\ufeff[${ONE},${TWO}]`, "utf16le")],
  ["a.jsonl.gz", Buffer.concat([gzipSync(`${ONE}\n`), gzipSync(TWO)])],
  ["a.log", `${ONE}\n${TWO}\n`],
])("%s gives its rows, case %#", async (name, content) => {
  expect(await read(name, content)).toEqual(ROWS);
});

test.each([
  [`${ONE}\n{"id":\n${TWO}\n`, [ROWS[0], "error invalid_json", ROWS[1]]],
  [`[1]\n${TWO}\n`, ["error not_a_row", ROWS[1]]],
  [`[${ONE},5,${TWO}]`, [ROWS[0], "error not_a_row", ROWS[1]]],
  [`[${ONE},{"id"`, [ROWS[0], "error cut_off"]],
  [`[${ONE},`, [ROWS[0], "error cut_off"]],
  ["[]", []],
])("the damage in %j costs no other row", async (content, expected) => {
  expect(await read("a.json", content)).toEqual(expected);
});

const LARGE = "x".repeat(MAX_INPUT_BYTES);

test.each([
  ["a.jsonl", `{"a":"${LARGE}"}\n{"a":"1"}\n`],
  ["a.json", `[{"a":"${LARGE}"},{"a":"1"}]`],
  ["a.csv", `a\n"${LARGE}"\n1\n`],
])("in %s an oversized row is refused, and its excerpt never passes for it", async (name, content) => {
  const { source, items } = await readItems(name, content);
  expect(items.flatMap((item) => shown(item.outcome))).toEqual(["error too_large", 'upsert {"a":"1"}']);
  expect(items[0]?.raw().value).toHaveLength(1024);
  expect(() => items.map((item) => source.decoder.decode(item.raw()))).toThrow(/more than/);
});

test("rows that span chunks are read whole", async () => {
  const rows = Array.from({ length: 3000 }, (_, id) => JSON.stringify({ id, v: "é😀".repeat(40) }));
  const expected = rows.map((row) => `upsert ${row}`);
  expect(await read("a.jsonl", Buffer.from(`\ufeff${rows.join("\n")}`, "utf16le"))).toEqual(expected);
  expect(await read("a.json.gz", gzipSync(`[${rows}]`))).toEqual(expected);
});

test("a gzip file that is cut off gives its rows, then an error", async () => {
  expect(await read("a.jsonl.gz", gzipSync(`${ONE}\n${TWO}\n`).subarray(0, -4))).toEqual([
    ...ROWS,
    "error corrupt_file",
  ]);
  expect(await read("a.csv.gz", gzipSync("a,b\n1,2\n3,4").subarray(0, -4))).toEqual([
    'upsert {"a":"1","b":"2"}',
    "error corrupt_file",
  ]);
  expect(await read("a.gz", gzipSync(ONE).subarray(0, 5))).toEqual(["error corrupt_file"]);
});

test("a gzip file that expands past the limit is refused", async () => {
  const member = gzipSync(Buffer.alloc(MAX_INPUT_BYTES, "x"));
  expect(await read("a.jsonl.gz", Buffer.concat(Array(12).fill(member)))).toEqual(["error expands_too_far"]);
});

test("a dump of a topic has keys, tombstones and timestamps, and is no load", async () => {
  const line = (payload: string | null) =>
    JSON.stringify({ topic: "t", partition: 2, offset: 0, ts: 5, key: "1", payload });
  const { items } = await readItems("a.jsonl", `${line(ONE)}\n${line(null)}\n${ONE}`, {
    format: "kcat",
    key: ["id"],
  });
  expect(items.flatMap((item) => shown(item.outcome))).toEqual([ROWS[0], 'delete {"id":1}', "error wrong_format"]);
  expect(items[1]?.dumped).toEqual({ partition: 2, timestampMs: 5 });
  expect(filesAreLoads(sourceSettings.parse({ files: "a.jsonl", format: "kcat" }))).toBe(false);
});

async function listed(files: string, folder: string) {
  return (await (await open({ files }, folder)).files?.list()) ?? [];
}

test.each(["in (2)/*.csv", "in (2)", "in (2)/**", "./*/*.csv"])(
  "%s lists in natural order, without temporary files",
  async (glob) => {
    const names = ["10.csv", "2.CSV", "1.csv", ".3.csv", "~$4.csv", "5.csv.part", "_SUCCESS"];
    const files = await listed(glob, folderWith(Object.fromEntries(names.map((name) => [`in (2)/${name}`, ""]))));
    expect(files.map((file) => file.path)).toEqual(["in (2)/1.csv", "in (2)/2.CSV", "in (2)/10.csv"]);
  },
);

test("a file settles once it is old, or has been seen unchanged although its time lies ahead", async () => {
  const folder = folderWith({ "ahead.csv": "", "old.csv": "" });
  utimesSync(join(folder, "ahead.csv"), 4e9, 4e9);
  utimesSync(join(folder, "old.csv"), 1e9, 1e9);
  const { files } = await open({ files: "*.csv" }, folder);
  const settled = async () => (await files?.list())?.map((file) => file.settled);
  expect(await settled()).toEqual([false, true]);
  await expect.poll(settled).toEqual([true, true]);
});

test("a digest depends on the content alone", async () => {
  const { files } = await open({ files: "*" }, folderWith({ a: "1", b: "1", c: "2" }));
  const [a, b, c] = await Promise.all(((await files?.list()) ?? []).map((file) => files?.digest(file)));
  expect([a === b, a === c]).toEqual([true, false]);
});

test.each([
  ["users_2024-01-05.csv", "2024-01-05T00:00:00.000000Z"],
  ["20240105103000.csv", "2024-01-05T10:30:00.000000Z"],
  ["a-2024-01-05T10-30-15Z.csv", "2024-01-05T10:30:15.000000Z"],
  ["2024-01-05T10:30:00+01:00", "2024-01-05T09:30:00.000000Z"],
  ["a_2024_01_05_2.csv", "2024-01-05T00:00:00.000000Z"],
  ["2023-01-01/a-20240105.csv", "2024-01-05T00:00:00.000000Z"],
  ["in/2024/01/05/a.csv", "2024-01-05T00:00:00.000000Z"],
  ["year=2024/month=1/day=5/a.parquet", "2024-01-05T00:00:00.000000Z"],
  ["a-2024-13-05.csv", undefined],
  ["05-01-2024.csv", undefined],
])("the date in %s is %s", (name, expected) => {
  expect(dateInName(name)?.toString()).toBe(expected);
});

test.each([
  ["a.csv", { dated_names: true }, /no date in its name/],
  ["a.dat", {}, /Set `format`/],
  ["a.csv", { encoding: "klingon" }, /no encoding/],
])("%s under %j is refused with the remedy", async (name, options, message) => {
  await expect(read(name, "a\n1\n", options)).rejects.toThrow(message);
});
