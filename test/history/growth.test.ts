import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { requeue } from "../../src/engine/operations/requeue.js";
import { MemoryStore, MemoryStores } from "../../src/engine/state/memory-store.js";
import { StoredTimeline } from "../../src/engine/state/stored-timeline.js";
import { Rig, second } from "../engine/random/rig.js";
import { folderWith } from "../flow/topology/harness.js";

/** Every search in a timeline and every frame that is stored counts as one unit of work, and so does opening a key. */
function countWork() {
  const work = { units: 0 };
  for (const name of ["split", "previous", "put", "save"]) {
    const original = StoredTimeline.prototype[name];
    StoredTimeline.prototype[name] = function (...parts) {
      work.units++;
      return original.apply(this, parts);
    };
    onTestFinished(() => {
      StoredTimeline.prototype[name] = original;
    });
  }
  return work;
}

const times = (count: number, make: (n: number) => unknown) => Array.from({ length: count }, (_, n) => make(n)).flat();

const DEBEZIUM = { source: { topic: "in", envelope: "debezium" } };

function change(op: string, lsn: number, row?: object) {
  const source = { connector: "postgresql", table: "t", lsn, ts_ms: 1_700_000_000_000 + lsn };
  return { op, before: op === "d" ? row : null, after: op === "d" ? null : (row ?? null), source };
}

async function fed(flow, rows) {
  const rig = await Rig.open({ key: "k", ...flow });
  await rig.feed(...rows);
  return rig;
}

async function extracts(count: number, dayOf: (n: number) => number, rowsOf: (day: number) => string[]) {
  const baseDir = folderWith({});
  for (let n = 0; n < count; n++) {
    const date = new Date(Date.UTC(2020, 0, 1 + dayOf(n))).toISOString().slice(0, 10);
    const name = `${String.fromCharCode(97 + n / 26, 97 + (n % 26))}_${date}.csv`;
    writeFileSync(join(baseDir, name), ["k,v", ...rowsOf(dayOf(n)), ""].join("\n"));
    utimesSync(join(baseDir, name), 1, 1);
  }
  const source = { files: "*.csv", extract: "full", dated_names: true };
  const rig = await Rig.open({ key: "k", source }, { baseDir });
  await rig.run();
  return rig;
}

/** Each builds a flow from a size, and says how many keys are alive in the end. */
const INPUTS: Record<string, (size: number) => Promise<[Rig, number]>> = {
  "a key in reverse order, with equal content": async (size) => [
    await fed(
      { sequence_by: "at", modified_at: "at" },
      times(size, (n) => ({ k: 1, at: second(size - n), v: 1 })),
    ),
    1,
  ],
  "a key in reverse order, with untracked changes": async (size) => [
    await fed(
      { sequence_by: "n", silver: { track_except: ["u"] } },
      times(size, (n) => ({ k: 1, n: size - n, u: n })),
    ),
    1,
  ],
  "a key in reverse order, under late_window": async (size) => [
    await fed(
      { sequence_by: "n", late_window: "30d" },
      times(size, (n) => ({ k: 1, n: size - n, v: n })),
    ),
    1,
  ],
  "a backfill between records in order": async (size) => [
    await fed(
      { sequence_by: "n", modified_at: "at" },
      times(size, (n) => [n, -1 - n].map((place) => ({ k: 1, n: place, v: 1, at: second(place) }))),
    ),
    1,
  ],
  "a backfill behind a delete": async (size) => [
    await fed({ sequence_by: "n", change_type: { field: "op", delete: ["D"] } }, [
      { k: 1, n: size, op: "D" },
      ...times(size, (n) => ({ k: 1, n, v: n, op: "U" })),
    ]),
    0,
  ],
  "Debezium with sequence_by, in reverse": async (size) => [
    await fed(
      { ...DEBEZIUM, sequence_by: "n" },
      times(size, (n) => change("u", n, { k: 1, n: size - n, v: n })),
    ),
    1,
  ],
  "Debezium with sequence_by, all of it delivered twice": async (size) => {
    const changes = times(size, (n) => change(n % 5 === 3 ? "d" : "u", n, { k: 1, n, v: n }));
    return [await fed({ ...DEBEZIUM, sequence_by: "n" }, [...changes, ...changes]), 1];
  },
  "truncates between new keys": async (size) => [
    await fed(
      DEBEZIUM,
      times(size, (n) => [change("t", 10 * n), change("c", 10 * n + 1, { k: n })]),
    ),
    1,
  ],
  "redelivered truncates": async (size) => {
    const changes = times(size, (n) => [change("t", 10 * n), change("c", 10 * n + 1, { k: 1, v: n })]);
    return [await fed(DEBEZIUM, [...changes, ...changes]), 1];
  },
  "one truncate a run, over changing keys": async (size) => {
    const rig = await Rig.open({ key: "k", ...DEBEZIUM });
    for (let run = 0; run < size / 10; run++) {
      await rig.feed(change("t", 100 * run), ...times(20, (n) => change("c", 100 * run + 1 + n, { k: 20 * run + n })));
    }
    return [rig, 20];
  },
  "extracts, newest first": async (size) => [
    await extracts(
      size / 5,
      (n) => size - n,
      () => times(10, (k) => `${k},same`),
    ),
    10,
  ],
  "extracts over changing keys": async (size) => [
    await extracts(
      size / 5,
      (n) => n,
      (day) => times(10, (k) => `${10 * day + k},v`),
    ),
    10,
  ],
  "a requeue of one key": async (size) => {
    const rig = await fed(
      { sequence_by: "n", quality: [{ name: "never", check: "n < 0", severity: "fatal" }] },
      times(size, (n) => ({ k: 1, n, v: n })),
    );
    await rig.configure({ key: "k", sequence_by: "n" });
    await requeue(rig.topology, "t", rig.options);
    return [rig, 1];
  },
};

describe("eight times the input takes less than sixteen times the work", () => {
  it.each(Object.keys(INPUTS))("for %s", async (name) => {
    const work = countWork();
    const costs = [];
    for (const size of [50, 400]) {
      work.units = 0;
      const [rig, alive] = await INPUTS[name](size);
      const silver = await rig.rows("silver");
      expect(silver.filter((row) => row.sys_is_latest_version && !row.sys_is_deleted)).toHaveLength(alive);
      costs.push({ units: work.units, events: (await rig.events("bronze")).length + silver.length });
    }
    expect(costs[1].units).toBeLessThan(16 * costs[0].units);
    expect(costs[1].events).toBeLessThan(16 * costs[0].events);
  });
});

describe("late records that wait together", () => {
  const flow = { sequence_by: "n", modified_at: "at" };
  const row = (n: number, v: string = `v${n}`) => ({ k: 1, n, v, at: second(n) });
  const eventsOf = async (rig) => (await rig.events("silver")).map(({ event, row }) => `${event} ${row?.v}`);

  it("are published as one correction", async () => {
    const rig = await fed(flow, [row(0), row(9)]);
    await rig.feed(row(5), row(4), row(3));
    expect((await eventsOf(rig)).slice(3)).toEqual(["amend v0", "amend v3", "amend v4", "amend v5"]);
  });

  it("never take the events of a record in order with them", async () => {
    const rig = await fed(flow, [row(5), row(1), row(6), row(2), row(7)]);
    expect((await eventsOf(rig)).filter((event) => !event.startsWith("amend"))).toEqual([
      "open v5",
      "close v5",
      "open v6",
      "close v6",
      "open v7",
    ]);
  });
});

describe("a state entry", () => {
  async function largestEntry(runs: object[][]) {
    const rig = await Rig.open({ key: "k", sequence_by: "n", silver: { ignore_null_updates: true } });
    const store = new MemoryStore();
    rig.stores = Object.assign(new MemoryStores(), { open: async () => store });
    for (const rows of runs) {
      await rig.feed(...rows);
    }
    const keys = await store.keys("s", undefined, Number.POSITIVE_INFINITY);
    return { rig, length: Math.max(...keys.map((key) => store.get(key).length)) };
  }

  it("does not grow with the number of corrections that pass through it", async () => {
    const backfill = (count) => [
      [{ k: 1, n: 1000, v: null }],
      ...times(count, (n) => [[{ k: 1, n, v: `${n}`.repeat(4000) }]]),
    ];
    const [few, many] = [await largestEntry(backfill(3)), await largestEntry(backfill(10))];
    expect(many.length).toBeLessThan(1.1 * few.length);
    expect((await many.rig.rows("silver")).map(({ v }) => v[0]).sort()).toEqual([..."0123456789"]);
  });

  it("holds one frame alone where a correction makes many large", async () => {
    const large = "x".repeat(300_000);
    const small = times(8, (n) => ({ k: 1, n: n + 1, v: null, w: n }));
    const { rig, length } = await largestEntry([small, [{ k: 1, n: 0, v: large }], [{ k: 1, n: 4.5, w: "between" }]]);
    expect(length).toBeLessThan(1.1 * large.length);
    expect((await rig.rows("silver")).filter(({ v }) => v === large)).toHaveLength(10);
  });
});
