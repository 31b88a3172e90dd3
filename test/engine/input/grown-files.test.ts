import { gzipSync } from "node:zlib";
import avro from "avsc";
import { describe, expect, it, vi } from "vitest";
import { landing } from "./landing.js";

const lines = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const change = (op, lsn, k, v?) => ({ op, after: v && { k, v }, before: { k }, source: { lsn, ts_ms: lsn } });
const dumped = (ts, k, v?) => ({
  topic: "c",
  partition: 0,
  offset: ts,
  ts,
  key: `{"k":${k}}`,
  payload: v ? JSON.stringify({ k, v }) : null,
});

const FULL = { extract: "full", min_extract_ratio: 0.2 };
const CSV = 'v,k\n"a\n""b",1\nZoë,12\n7,123\n';
const FIRST_CSV = "v,k\nx,1\nx,12\nx,123\nx,9\n";
const FEED = lines([change("u", 2, 1, "b"), change("d", 3, 1), change("c", 4, 1, "é")]);
const DUMP = lines([dumped(20, 1, "b"), dumped(21, 1), dumped(22, 2, "c")]);
const NUMBERS = "k;v\n1;2.500\n2;1.234,5\n";

async function container(...keys: number[]) {
  const fields = [{ name: "k", type: "int" }];
  const encoder = new avro.streams.BlockEncoder({ type: "record", name: "r", fields } as never, { blockSize: 1 });
  for (const k of keys) {
    encoder.write({ k });
  }
  return Buffer.concat(await encoder.end().toArray());
}

/** Each with a file that is loaded before, one that is loaded before it has grown, and the places where it is cut. */
const KINDS = [
  ["an Avro container", FULL, "avro", await container(3), await container(1, 2, 3), undefined, [20, -25, -19, -3]],
  ["a full extract", FULL, "csv", FIRST_CSV, CSV, "v,k\nx,1\n7,123\n", [0, 2, 7, 11, 15, 18, 21, 22, 23, 27]],
  ["an extract with a footer", { ...FULL, footer_rows: 1 }, "csv", FIRST_CSV, CSV, undefined, [22, 23]],
  ["a compressed extract", FULL, "csv.gz", gzipSync(FIRST_CSV), gzipSync(CSV), undefined, [2, 12, 30, -9, -2]],
  [
    "an extract whose end shows its decimal mark",
    { schema: "v DECIMAL(9,3)" },
    "csv",
    "k;v\n1;1\n",
    NUMBERS,
    undefined,
    [12, 18],
  ],
  ["a JSON array", FULL, "json", '[{"k":3}]', '[{"k":1,"v":"é"},{"k":3}]', undefined, [14, 17, -1]],
  [
    "a change feed",
    { envelope: "debezium" },
    "jsonl",
    lines([change("c", 1, 1, "a")]),
    FEED,
    lines([change("u", 5, 1, "z")]),
    [30, FEED.indexOf("\n"), -5],
  ],
  [
    "a dump",
    { format: "kcat" },
    "jsonl",
    lines([dumped(10, 1, "a")]),
    DUMP,
    lines([dumped(30, 2, "z")]),
    [30, DUMP.indexOf("\n") + 1, -5],
  ],
] as const;

/** Lets the task that reads files make some commits, and the others none. */
async function isKilledAfter(commits: number, rig, action: () => Promise<unknown>) {
  let left = commits;
  const openProducer = rig.log.openProducer.bind(rig.log);
  const spy = vi.spyOn(rig.log, "openProducer").mockImplementation(async (id: string) => {
    const producer = await openProducer(id);
    const commit = producer.commit.bind(producer);
    producer.commit = (...args) =>
      id.endsWith(".0") && left-- > 0 ? commit(...args) : Promise.reject(new Error("killed"));
    return producer;
  });
  await action().catch(() => {});
  spy.mockRestore();
  return left < 0;
}

describe("a file that was half read at a crash", () => {
  const rows = Array.from({ length: 5000 }, (_, index) => `${index},a\n`).join("");

  it.each([
    ["has grown", "1.csv", `k,v\n${rows}last,a\n`, 5001],
    ["has been compressed", "1.csv.gz", gzipSync(`k,v\n${rows}`), 5000],
  ])("loads whole and once if it %s since", async (_, name, content, count) => {
    const { rig, load, remove } = await landing({ extract: "full" }, { partitions: 1 });
    await isKilledAfter(3, rig, () => load("1.csv", 1, `k,v\n${rows}`));
    expect((await rig.rows("bronze")).length).toSatisfy((loaded) => loaded > 0 && loaded < 5000);
    remove("1.csv");
    await load(name, 2, content);
    expect(await rig.show("bronze", "sys_job_id")).toEqual(Array(count).fill("1"));
    expect(rig.logs.filter((line) => line.includes("changed"))).toEqual([]);
  });
});

describe("a file that has grown", () => {
  it.each(KINDS)("gives the tables of the whole file: %s", async (_, source, extension, first, content, next, cuts) => {
    const whole = Buffer.from(content);
    const tablesAfter = async (ends: readonly number[], replays = false) => {
      const { rig, write, load, tables, rebuild } = await landing(source);
      write(`1.${extension}`, 1, first);
      for (const end of ends) {
        await load(`2.${extension}`, 2, whole.subarray(0, end));
      }
      write(`2.${extension}`, ends.length === 0 ? 2 : 5, whole.subarray(0, ends.at(-1)));
      if (next !== undefined) {
        await load(`3.${extension}`, 3, next);
      }
      rig.loseDisk();
      await load(`2.${extension}`, 6, whole);
      const result = await tables();
      for (const from of replays ? ["bronze", "start"] : []) {
        await rebuild(from);
        expect(await tables()).toEqual(result);
      }
      return result;
    };
    const expected = await tablesAfter([whole.length]);
    expect(expected.quarantine).toEqual([]);
    for (const cut of cuts) {
      expect(await tablesAfter([cut]), `cut at ${cut}`).toEqual(expected);
    }
    expect(await tablesAfter(cuts, true)).toEqual(expected);
  });

  it("is put right in a flow that reads its bronze, and in a table of the newest load", async () => {
    const more = { u: { source: { flow: "t.bronze" }, key: "k" } };
    const { rig, load, current } = await landing({ extract: "full" }, { silver: { strategy: "truncate" } }, more);
    await load("1.csv", 1, "k,v\n1,1\n2,2\n3,3\n");
    await load("2.csv", 2, "k,v\n1,1\n2,2");
    await load("2.csv", 3, "k,v\n1,1\n2,25\n3,3\n");
    expect(await rig.show("silver", "k", "v")).toEqual(["1 1", "2 25", "3 3"]);
    expect(await current("u.silver")).toBe("1=1 2=25 3=3");
    expect(await rig.rows("u.silver")).toHaveLength(4);
  });

  it("is completed after it was compressed, and under `overwrites: load` if it was cut", async () => {
    for (const [source, name] of [
      [{}, "old/1.csv.gz"],
      [{ overwrites: "load" }, "1.csv"],
    ] as const) {
      const { rig, load, remove } = await landing(source);
      await load("1.csv", 1, "k,v\n1,2");
      remove("1.csv");
      await load(name, 2, name.endsWith("gz") ? gzipSync("k,v\n1,25\n") : "k,v\n1,25\n");
      expect(await rig.show("bronze", "sys_job_id", "v")).toEqual(["1 25"]);
    }
  });

  it("since format 1 loaded it is completed, unless it had changed before", async () => {
    const { rig, load, write, asFormatOne, codes } = await landing();
    write("1.csv", 5, "k,v\n1,a\n");
    await load("2.csv", 2, "k,v\n2,2");
    await load("1.csv", 6, "k,v\n1,b\n");
    await asFormatOne();
    write("1.csv", 7, "k,v\n1,b\n3,c\n");
    await load("2.csv", 7, "k,v\n2,25\n1,later\n");
    expect(await rig.show("silver", "k", "v", "sys_is_latest_version")).toEqual([
      "1 a false",
      "1 later true",
      "2 25 true",
    ]);
    expect(await codes()).toEqual(["file_changed", "file_changed"]);
  });

  it.each(["run", "bronze"])("is completed whatever commit a crash follows, by a %s", async (next) => {
    const rows = Array.from({ length: 1100 }, (_, index) => `${index},${index + 1}00\n`);
    const [cut, whole] = [`v,k\n${rows.slice(0, 600).join("")}600,60`, `v,k\n${rows.join("")}`];
    for (let commits = 1, isKilled = true; isKilled; commits += 2) {
      const { rig, load, rebuild } = await landing({}, { partitions: 3 });
      await load("1.csv", 1, cut);
      isKilled = await isKilledAfter(commits, rig, () => load("1.csv", 2, whole));
      if (next === "bronze") {
        await rebuild("bronze");
      }
      await rig.run();
      expect(await rig.show("bronze", "v", "k")).toEqual(rows.map((row) => row.trim().replace(",", " ")).sort());
    }
  });
});
