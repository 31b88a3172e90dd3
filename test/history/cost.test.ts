import { describe, expect, it } from "vitest";
import { MemoryStore, MemoryStores } from "../../src/engine/state/memory-store.js";
import { Rig, START_MS, second } from "../engine/random/rig.js";

const DAY_MS = 86_400_000;

/** Counts what is read and written of timelines, apart from the task's own bookkeeping. */
class CountingStore extends MemoryStore {
  reads = 0;
  writes = 0;
  readonly sizes = new Map<string, number>();

  override get(key: string) {
    this.reads += /^[hsn]/.test(key) ? 1 : 0;
    return super.get(key);
  }

  override write(changes) {
    for (const [key, value] of [...changes].filter(([name]) => /^[hsn]/.test(name))) {
      this.writes++;
      value === null ? this.sizes.delete(key) : this.sizes.set(key, value.toString().length);
    }
    return super.write(changes);
  }

  get size() {
    return [...this.sizes.values()].reduce((sum, length) => sum + length, 0);
  }
}

async function countingRig(flow) {
  const rig = await Rig.open({ key: "k", ...flow });
  const store = new CountingStore();
  rig.stores = Object.assign(new MemoryStores(), { open: async () => store });
  const costOf = async (...rows) => {
    Object.assign(store, { reads: 0, writes: 0 });
    await rig.feed(...rows);
    return { reads: store.reads, writes: store.writes };
  };
  return { rig, store, costOf };
}

function rowsFrom(first: number, count: number, columns: (n: number) => object) {
  return Array.from({ length: count }, (_, index) => ({ k: 1, n: 2 * (first + index), ...columns(first + index) }));
}

const change = (lsn: number, v: string) => ({
  op: "u",
  before: null,
  after: { k: 1, v },
  source: { connector: "postgresql", lsn, ts_ms: lsn },
});

describe("a record in order", () => {
  it.each([
    ["changes", {}, (n) => ({ v: n })],
    ["duplicates", {}, () => ({ v: "same" })],
    ["untracked changes", { silver: { track_except: ["u"] } }, (n) => ({ v: "same", u: n })],
    ["fatal records", { quality: [{ name: "never", check: "v < 0", severity: "fatal" }] }, (n) => ({ v: n })],
  ])("costs the same after 2,000 %s as after 10", async (_, flow, columns) => {
    const costs = [];
    for (const count of [10, 2000]) {
      const { rig, costOf } = await countingRig({ sequence_by: "n", ...flow });
      await rig.feed(...rowsFrom(0, count, columns));
      costs.push(await costOf(...rowsFrom(count, 1, columns)));
    }
    expect(costs[1].reads).toBeLessThanOrEqual(costs[0].reads);
    expect(costs[1].writes).toBeLessThanOrEqual(costs[0].writes + 1);
    expect(costs[1].reads + costs[1].writes).toBeLessThan(8);
  });
});

describe("a late record", () => {
  it("reads a few dozen of 4,000 versions, and rewrites only its neighbours", async () => {
    const { rig, costOf } = await countingRig({ sequence_by: "n", modified_at: "at" });
    await rig.feed(...rowsFrom(0, 4000, (n) => ({ v: n, at: second(2 * n) })));
    const { reads, writes } = await costOf({ k: 1, n: 21, v: "late", at: second(21) });
    expect(reads).toBeLessThan(100);
    expect(writes).toBeLessThan(10);
    expect((await rig.events("silver")).slice(-2).map(({ event, row }) => [event, row.v, row.sys_valid_until])).toEqual(
      [
        ["amend", 10, second(21)],
        ["amend", "late", second(22)],
      ],
    );
  });

  it("that is a redelivery finds its original by search", async () => {
    const { rig, costOf } = await countingRig({ source: { topic: "in", envelope: "debezium" } });
    await rig.feed(...Array.from({ length: 3000 }, (_, index) => change(index + 1, `v${index}`)));
    const silverEvents = (await rig.events("silver")).length;
    expect((await costOf(change(12, "v11"))).reads).toBeLessThan(100);
    expect(await rig.events("silver")).toHaveLength(silverEvents);
  });
});

describe("the state", () => {
  const wide = "😀 wide ".repeat(1000);

  it.each([
    ["arrives with another sequence", {}],
    ["is selected from", { silver: { select: ["k", "upper(v) AS v"] } }],
  ])("holds a duplicate as a reference, also if it %s", async (_, flow) => {
    const { rig, store } = await countingRig({ sequence_by: "n", ...flow });
    await rig.feed(...rowsFrom(0, 100, () => ({ v: wide })));
    expect(store.size).toBeLessThan(12 * wide.length);
    rig.loseDisk();
    await rig.feed({ k: 1, n: 99, v: "between" });
    expect(
      (await rig.rows("bronze"))
        .filter((row) => row.v === wide)
        .map((row) => row.n)
        .sort((a, b) => a - b),
    ).toEqual(rowsFrom(0, 100, () => ({})).map((row) => row.n));
  });

  it("gives each large row an entry of its own, so that no entry outgrows a message", async () => {
    const { rig, store } = await countingRig({});
    const large = "x".repeat(20_000);
    await rig.feed(...Array.from({ length: 100 }, (_, k) => ({ k, v: large + k })));
    expect(Math.max(...store.sizes.values())).toBeLessThan(1.1 * large.length);
  });

  it("is pruned behind late_window, and the tables keep their history", async () => {
    const { rig, store } = await countingRig({ sequence_by: "n", late_window: "10d" });
    const onDay = (day: number, value) => ({ value, atMs: START_MS + day * DAY_MS });
    for (let month = 0; month < 6; month++) {
      await rig.send(
        rowsFrom(30 * month, 30, (day) => ({ v: `${wide}${Math.floor(day / 20)}` })).map((row) =>
          onDay(row.n / 2, row),
        ),
      );
      await rig.run();
    }
    expect(store.sizes.size).toBeLessThan(20);

    await rig.send([
      onDay(180, { k: 1, n: 351, v: "within" }),
      onDay(180, { k: 1, n: 331, v: "outside" }),
      onDay(180, { k: 1, n: 1, v: "pruned" }),
    ]);
    await rig.run();
    const quarantine = await rig.rows("quarantine");
    expect(quarantine.map((row) => [row.v, row.sys_dq_messages[0].error_code])).toEqual([
      ["outside", "too_late"],
      ["pruned", "too_late"],
    ]);
    expect((await rig.rows("silver")).map((row) => row.v.replace(wide, "")).sort()).toEqual([
      ..."0123456788",
      "within",
    ]);
    expect(await rig.rows("bronze")).toHaveLength(181);
  });
});
