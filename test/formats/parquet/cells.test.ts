import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readCells } from "../../../src/formats/parquet/read-cells.js";
import { readParquet } from "../../../src/formats/parquet/read-parquet.js";
import { ParquetEncoder } from "../../../src/formats/parquet/write-parquet.js";
import { openPath } from "../../../src/formats/storage/open.js";
import { rowAt } from "../../../src/sinks/lake/stored-rows.js";
import { extremeOf } from "../../../src/sql/values/compare.js";
import { CalendarDate } from "../../../src/values/calendar-date.js";
import { parseDdl } from "../../../src/values/ddl.js";
import { Decimal } from "../../../src/values/decimal.js";
import { Instant } from "../../../src/values/instant.js";
import { toJson } from "../../../src/values/json-writer.js";
import { integerValue } from "../../../src/values/value.js";
import { Random } from "../../engine/random/random.js";
import { workspace } from "../delta/harness.js";

const integer = (random: Random, bits: number) =>
  BigInt.asIntN(
    1 + random.below(bits),
    [0, 1, 2, 3].reduce((sum) => (sum << 32n) + BigInt(random.below(2 ** 32)), 0n),
  );
const text = (random: Random) =>
  Array.from({ length: random.below(7) }, () => random.pick([..."ab\0\uffff😀é"])).join("");

const DRAWS = {
  "text STRING": text,
  "long STRING": (random) => text(random).repeat(random.chance(0.01) ? 99 : 1),
  "bytes BINARY": (random) => Buffer.from(text(random), "utf16le"),
  "flag BOOLEAN": (random) => random.chance(0.5),
  "small SMALLINT": (random) => Number(integer(random, 16)),
  "big BIGINT": (random) => integerValue(integer(random, 64)),
  "single FLOAT": (random) => Math.fround(random.next() - 0.5),
  "double DOUBLE": (random) => random.pick([random.next() - 0.5, Number.NaN, Number.NEGATIVE_INFINITY]),
  "price DECIMAL(9,2)": (random) => new Decimal(integer(random, 29), 2),
  "sum DECIMAL(18,0)": (random) => new Decimal(integer(random, 59), 0),
  "wide DECIMAL(38,9)": (random) => new Decimal(integer(random, 126), 9),
  "day DATE": (random) => new CalendarDate(Number(integer(random, 20))),
  "at TIMESTAMP": (random) => Instant.fromMicros(integer(random, 58)),
  "list ARRAY<STRUCT<a: INT, b: ARRAY<STRING>>>": () => [],
  "pair STRUCT<a: INT>": () => null,
};
const FIELDS = parseDdl(Object.keys(DRAWS).join());

/** With few different values, each column gets a dictionary. */
function rowsOf(count: number, different: number, random = new Random(1)) {
  const pools = Object.values(DRAWS).map((draw) => Array.from({ length: different }, () => draw(random)));
  const cell = (column: number) => (random.chance(0.1) ? null : random.pick(pools[column]));
  return Array.from({ length: count }, () =>
    Object.fromEntries(FIELDS.map(({ name }, column) => [name, cell(column)])),
  );
}

function stored(bytes: Uint8Array) {
  const path = join(workspace().folder, "rows.parquet");
  writeFileSync(path, bytes);
  return path;
}

async function written(rows) {
  const encoder = new ParquetEncoder(FIELDS);
  await encoder.add(rows);
  return { path: stored(encoder.finish()), statistics: encoder.statistics };
}

async function decoded(path: string, columns?: string[]) {
  const rows = [];
  for await (const batch of readParquet(openPath(path), columns)) {
    rows.push(...batch.map(({ value }) => toJson(value)));
  }
  return rows;
}

async function asCells(path: string, fields = FIELDS, isWanted?) {
  const reading = readCells(openPath(path), fields, { isWanted });
  const batches = [];
  for (let step = await reading.next(); ; step = await reading.next()) {
    if (step.done) {
      const rows = batches.flatMap((cells) =>
        Array.from({ length: cells.rowCount }, (_, at) => rowAt(cells, at, fields)),
      );
      return { batches, rows: rows.map((row) => toJson(row)), stoppedAt: step.value };
    }
    batches.push(step.value);
  }
}

test.each([
  [1, 1],
  [10_500, 9],
  [10_500, 9000],
])("%i rows of %i different values move from file to file unchanged, with their bounds", async (count, different) => {
  const rows = rowsOf(count, different);
  const { path } = await written(rows);
  expect(await decoded(path)).toEqual(rows.map((row) => toJson(row)));

  const isWanted = (position: number) => position % 3 !== 1;
  const kept = rows.filter((_, position) => isWanted(position));
  const { batches, stoppedAt } = await asCells(path, FIELDS, isWanted);
  const copy = new ParquetEncoder(FIELDS);
  for (const batch of batches) {
    await copy.addCells(batch);
  }
  expect(stoppedAt).toBeUndefined();
  expect(await decoded(stored(copy.finish()))).toEqual(kept.map((row) => toJson(row)));
  for (const [name, statistics] of copy.statistics) {
    const values = kept.map((row) => row[name]);
    const numbers = values.filter((value) => !Number.isNaN(value));
    expect(statistics, name).toEqual({
      nullCount: values.filter((value) => value === null).length,
      nanCount: values.length - numbers.length,
      least: extremeOf(numbers, -1),
      greatest: extremeOf(numbers, 1),
    });
  }
});

test.each([
  ["list", [null]],
  ["pair", { a: null }],
])("cells end before the row group in which %s first holds something", async (name, value) => {
  const rows = rowsOf(10_010, 3);
  rows[10_005][name] = value;
  const { path } = await written(rows);
  const { rows: read, stoppedAt } = await asCells(path);
  expect([read.length, stoppedAt]).toEqual([10_000, 10_000]);
  expect((await decoded(path)).at(-5)).toBe(toJson(rows[10_005]));
});

test.each([
  "small BIGINT",
  "price DECIMAL(9,3)",
  "price DECIMAL(12,2)",
  "day TIMESTAMP",
  "bytes STRING",
  "single DOUBLE",
])("a column that the table now has as %s is left to be decoded", async (column) => {
  const { path } = await written(rowsOf(5, 5));
  expect(await asCells(path, parseDdl(column))).toMatchObject({ rows: [], stoppedAt: 0 });
});

test("another writer's pages are read in every codec, and its nanoseconds are not taken for microseconds", async () => {
  const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}.parquet`, import.meta.url));
  const codecs = ["snappy", "gzip", "brotli", "zstd", "lz4", "none"];
  const { rows, stoppedAt } = await asCells(fixture("pages"), parseDdl(codecs.map((name) => `${name} INT`).join()));
  expect({ rows, stoppedAt }).toEqual({ rows: await decoded(fixture("pages"), codecs), stoppedAt: undefined });
  expect((await asCells(fixture("types"), parseDdl("at TIMESTAMP"))).rows).toEqual(
    await decoded(fixture("types"), ["at"]),
  );
  expect((await asCells(fixture("types"), parseDdl("fine TIMESTAMP"))).stoppedAt).toBe(0);
});

test("a damaged file gives no cells that decoding would read as other values", async () => {
  const { path } = await written(rowsOf(40, 12));
  const sound = readFileSync(path);
  const fields = FIELDS.filter(({ name }) => ["flag", "small", "big", "double"].includes(name));
  const names = fields.map(({ name }) => name);
  let refused = 0;
  for (let at = 0; at < sound.length; at += 7) {
    writeFileSync(path, Buffer.from(sound).fill(sound[at] ^ (1 << (at % 8)), at, at + 1));
    const { rows, stoppedAt, batches } = await asCells(path, fields);
    const hasAll = batches.every(({ columns }) => columns.size === fields.length);
    if (stoppedAt === undefined && hasAll) {
      expect(rows, `byte ${at}`).toEqual(await decoded(path, names).catch(() => rows));
    }
    refused += stoppedAt === undefined ? 0 : 1;
  }
  expect(refused).toBeGreaterThan(10);
});
