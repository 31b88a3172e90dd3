import { describe, expect, it } from "vitest";
import { statusOfTasks } from "../../src/engine/operations/status.js";
import { replay } from "../../src/engine/replay/replay.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { iso, START_MS } from "../engine/random/rig.js";
import { change, currentOf, FEED, keys, openFeed, snapshot } from "./debezium-feed.js";

const FULL = { snapshots: "full" };

async function deletesOf(rig) {
  const deleted = (await rig.rows("silver")).filter((row) => row.sys_is_deleted);
  return deleted.map((row) => [row.k, row.sys_valid_from]).sort();
}

describe.each([1, 3])("under snapshots: full, over %i partitions, a snapshot", (partitions) => {
  it.each([
    ["that is complete", snapshot(90, keys(1, 3)), ["1", "3"]],
    ["of one row", snapshot(90, keys(2)), ["2"]],
    ["that is cut off", snapshot(90, keys(1, 3, 4)).slice(0, 2), ["1", "2", "3"]],
    ["after one that was cut off", [...snapshot(50, keys(4, 5, 6)).slice(0, 2), ...snapshot(90, keys(5))], ["5"]],
    ["that is incremental", snapshot(90, keys(1), { snapshot: "incremental", lsn: null }), ["1", "2", "3"]],
    ["of one table among several", snapshot(90, keys(3), { snapshot: "last_in_data_collection" }), ["3"]],
    ["of another table", snapshot(90, keys(7), { table: "other" }), ["1", "2", "3", "7"]],
    ["at a lower position, in a new cluster", snapshot(5, keys(1, 3), { ts_ms: START_MS + 90 }), ["1", "3"]],
    ["at the same position", snapshot(10, keys(1, 3), { ts_ms: START_MS + 90 }), ["1", "3"]],
    ["before changes at lower positions", [...snapshot(90, keys(1)), change("c", 80, { k: 9 })], ["1", "9"]],
    ["before the key returns", [...snapshot(90, keys(1)), change("c", 95, { k: 2 })], ["1", "2"]],
  ])("%s leaves the keys that the table has", async (_, messages, alive) => {
    const rig = await openFeed(FULL, {}, partitions);
    await rig.feed(...snapshot(10, keys(1, 2, 3)), ...messages);
    expect(await currentOf(rig)).toEqual(alive);
  });

  it("deletes at its own time, and a replay from bronze repeats that", async () => {
    const rig = await openFeed(FULL, {}, partitions);
    await rig.feed(...snapshot(10, keys(1, 2, 3)), change("c", 20, { k: 4 }), ...snapshot(50, keys(1, 3)));
    await rig.feed(...snapshot(90, keys(1)));
    const expected = [
      [2, iso(START_MS + 50)],
      [3, iso(START_MS + 90)],
      [4, iso(START_MS + 50)],
    ];
    expect(await deletesOf(rig)).toEqual(expected);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await deletesOf(rig)).toEqual(expected);
  });

  it("without positions knows its rows by the time of its first", async () => {
    const timed = (lsn, ids) =>
      snapshot(lsn, keys(...ids)).map((row, n) => ({
        ...row,
        source: { ...row.source, lsn: null, ts_ms: START_MS + lsn + n },
      }));
    const rig = await openFeed(FULL, {}, partitions);
    await rig.feed(...timed(10, [1, 2]), ...timed(50, [3, 4, 5]).slice(0, 2), ...timed(90, [1, 4, 6]));
    expect(await currentOf(rig)).toEqual(["1", "4", "6"]);
  });

  it("counts though its last row is skipped", async () => {
    const rig = await openFeed({ ...FULL, where: "k < 9" }, {}, partitions);
    await rig.feed(...snapshot(10, keys(1, 2)), ...snapshot(90, keys(1, 9)));
    expect(await currentOf(rig)).toEqual(["1"]);
  });

  it("deletes nothing if one of its messages is unreadable, and says so", async () => {
    const rig = await openFeed(FULL, {}, partitions);
    const [first, , last] = snapshot(90, keys(1, 2, 3));
    await rig.feed(...snapshot(10, keys(1, 2, 3)), first, "{ cut", last);
    expect(await currentOf(rig)).toEqual(["1", "2", "3"]);
    expect(rig.logs.join()).toMatch(/no key is deleted.*in quarantine/);
  });
});

it("flashes no delete where the last row overtakes those of other partitions", async () => {
  const rig = await openFeed(FULL, {}, 3);
  const ids = Array.from({ length: 900 }, (_, k) => k);
  const padding = "x".repeat(3000);
  for (const [lsn, rows] of [
    [10, ids],
    [90, ids.slice(1)],
  ] as const) {
    const outbox = new Outbox(START_MS + lsn);
    for (const message of snapshot(
      lsn,
      rows.map((k) => ({ k, padding })),
    )) {
      outbox.to("in", message.source.snapshot === "last" ? 0 : 2).add(null, JSON.stringify(message));
    }
    await rig.log.append(outbox);
    await rig.run();
  }
  const events = await rig.events("silver");
  expect(events.filter(({ event }) => event !== "open").map(({ event, row }) => [event, row.k])).toEqual([
    ["close", 0],
  ]);
});

describe("by default a snapshot", () => {
  async function afterThreeSnapshots() {
    const rig = await openFeed({}, {}, 2);
    await rig.feed(...snapshot(10, keys(1, 2, 3, 4, 5)), change("d", 20, null, {}, { k: 5 }));
    expect(rig.logs).toEqual([]);
    await rig.feed(...snapshot(50, keys(1, 2, 3)), ...snapshot(90, keys(1, 4)), change("c", 95, { k: 6 }));
    return rig;
  }

  async function reported(rig) {
    const notes = (await statusOfTasks(rig.topology, rig.log)).map(({ note }) => note ?? "");
    return notes.reduce((sum, note) => sum + Number(/^(\d+) keys? .*`snapshots: full`/.exec(note)?.[1] ?? 0), 0);
  }

  it("deletes nothing, but reports the keys that it lacks and names the setting", async () => {
    const rig = await afterThreeSnapshots();
    expect(await currentOf(rig)).toEqual(["1", "2", "3", "4", "6"]);
    expect(await reported(rig)).toBe(2);
    expect(rig.logs.at(-1)).toMatch(/not in the last snapshot.*`snapshots: full`/);
  });

  it("deletes them once the setting is turned on, as of the last snapshot, and for good", async () => {
    const rig = await afterThreeSnapshots();
    for (const source of [FULL, {}]) {
      await rig.configure({ key: "k", source: { ...FEED, ...source } });
      await rig.run();
      expect(await deletesOf(rig)).toEqual([
        [2, iso(START_MS + 90)],
        [3, iso(START_MS + 90)],
        [5, iso(START_MS + 20)],
      ]);
      expect(await reported(rig)).toBe(0);
    }
  });
});

describe("under sequence_by,", () => {
  const row = (k: number, n: number) => ({ k, n });

  it.each([FULL, {}])("a key is in a snapshot that has it with a lower sequence (%o)", async (source) => {
    const rig = await openFeed(source, { sequence_by: "n" });
    await rig.feed(change("c", 1, row(1, 5)), ...snapshot(90, [row(1, 3), row(2, 1)]));
    expect(await currentOf(rig)).toEqual(["1", "2"]);
    expect(rig.logs).toEqual([]);
  });

  it.each([
    ["a snapshot", snapshot(20, [row(2, 1)])],
    ["a truncate", [change("t", 20)]],
    ["a delete", [change("d", 20, null, {}, { k: 1 })]],
  ])("a row that %s deleted gets a warning if it returns with its old sequence", async (_, deletes) => {
    const rig = await openFeed(FULL, { sequence_by: "n" });
    const insert = change("c", 10, row(1, 5));
    await rig.feed(insert, ...deletes);
    await rig.feed(insert);
    expect(rig.logs).toEqual([]);
    await rig.feed(change("c", 30, row(1, 5)));
    expect(rig.logs).toEqual([expect.stringContaining("stays deleted")]);
  });
});

it.each([
  [{ __op: "r", __source_snapshot: "last" }, 0],
  [{ __op: "r" }, 1],
  [{}, 1],
])("under snapshots: full, a flattened row with %o gets %i warnings", async (added, warnings) => {
  const rig = await openFeed({ ...FULL, envelope: "debezium-flat" });
  await rig.feed({ k: 1, ...added });
  expect(rig.logs).toEqual(Array(warnings).fill(expect.stringContaining("`add.fields`")));
});
