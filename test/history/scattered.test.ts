import { expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { START_MS } from "../engine/random/rig.js";
import { change, currentOf, openFeed, snapshot } from "./debezium-feed.js";

const [OLD, NEW, OTHER] = [
  { k: 1, v: "old" },
  { k: 1, v: "new" },
  { k: 2, v: "other" },
];

const insert = (lsn: number, row: object) => change("c", lsn, row);
const remove = (lsn: number, row: object) => change("d", lsn, null, {}, row);

it.each([
  ["*", "an insert and its delete", [insert(1, OTHER), insert(2, OLD), remove(3, OLD)], ["other"]],
  ["*", "a copy and both deletes", [insert(1, OLD), insert(2, OLD), remove(3, OLD), remove(4, OLD)], []],
  ["*", "a truncate among inserts", [insert(1, OLD), change("t", 2), insert(3, NEW)], ["new"]],
  ["k", "an insert and its update", [insert(1, OLD), change("u", 2, NEW, {}, OLD)], ["new"]],
  ["k", "a delete and an insert", [insert(1, OLD), remove(2, OLD), insert(3, NEW)], ["new"]],
  ["k", "a snapshot among changes", [insert(1, OTHER), ...snapshot(2, [OLD]), insert(3, NEW)], ["new"]],
])(
  "under the key %s, %s that reach the partitions in one millisecond keep the log's order",
  async (key, _, values, alive) => {
    const rig = await openFeed({ snapshots: "full" }, { key: [key] }, 4);
    await rig.send(values.map((value, index) => ({ value, partition: 3 - index, atMs: START_MS + 1000 })));
    await rig.run();
    expect(await currentOf(rig, "v")).toEqual(alive);
    expect(await rig.rows("quarantine")).toEqual([]);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await currentOf(rig, "v")).toEqual(alive);
  },
);
