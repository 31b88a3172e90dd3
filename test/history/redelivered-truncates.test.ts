import { expect, it } from "vitest";
import { iso, Rig, START_MS } from "../engine/random/rig.js";

const sourceAt = (lsn: number) => ({ connector: "postgresql", ts_ms: START_MS + lsn, lsn });
const INSERT = { value: { op: "c", source: sourceAt(100), before: null, after: { k: 1 } }, atMs: START_MS };
const TRUNCATE = { op: "t", source: sourceAt(200), before: null, after: null };
const ORIGINAL = { value: TRUNCATE, partition: 1, atMs: START_MS + 1000 };
const REDELIVERY = { value: TRUNCATE, partition: 0, atMs: START_MS + 2000 };

it.each([
  ["first", [ORIGINAL, REDELIVERY]],
  ["last", [REDELIVERY, ORIGINAL]],
])("a truncate that is delivered twice counts by its original, when that is read %s", async (_, truncates) => {
  const rig = await Rig.open({ key: "k", source: { topic: "in", envelope: "debezium" } }, { partitions: 2 });
  for (const message of [INSERT, ...truncates]) {
    await rig.send([message]);
    await rig.run();
  }
  for (const table of ["bronze", "silver"]) {
    const rows = await rig.show(table, "sys_is_deleted", "sys_received_at");
    expect(rows).toEqual([`false ${iso(INSERT.atMs)}`, `true ${iso(ORIGINAL.atMs)}`]);
  }
});
