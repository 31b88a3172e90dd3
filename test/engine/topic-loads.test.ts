import { expect, it } from "vitest";
import { requeue } from "../../src/engine/operations/requeue.js";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig, withoutRunColumns } from "./random/rig.js";

const SOURCE = { topic: "in", extract: "full", load_id: "batch", load_end: { when: "n IS NOT NULL", count: "n" } };
const open = (source = {}, partitions = 1) =>
  Rig.open(
    { source: { ...SOURCE, ...source }, key: "k", silver: { strategy: "upsert", deletes: "remove" } },
    { partitions },
  );

it("counts the rows that the source's where skips towards a load's end", async () => {
  const rig = await open({ where: "k < 9" });
  await rig.feed({ batch: 1, k: 1 }, { batch: 1, k: 2 }, { batch: 1, n: 2 });
  await rig.feed({ batch: 2, k: 1 }, { batch: 2, k: 9 }, { batch: 2, n: 2 });
  expect(await rig.show("silver", "k")).toEqual(["1"]);
});

it.each(["many", "", -1])("does not end a load by the count %j", async (n) => {
  const rig = await open({}, 2);
  await rig.feed({ batch: 1, k: 1 }, { batch: 1, k: 2 }, { batch: 1, n: 2 });
  await rig.feed({ batch: 2, n }, { batch: 2, k: 1 });
  expect(await rig.show("silver", "k")).toEqual(["1", "2"]);
  expect(rig.logs).toContainEqual(expect.stringContaining("load_end.count"));
});

it.each([
  ["null_load_id", { k: 2 }],
  ["undated_load", { batch: "last", k: 2 }],
])("keeps a message with %s in quarantine through a requeue and a replay from bronze", async (code, stray) => {
  const rig = await open({ dated_names: true });
  await rig.feed({ batch: "2024-01-01", k: 1 }, { batch: "2024-01-01", n: 1 }, stray);
  const quarantine = withoutRunColumns(await rig.rows("quarantine"));
  expect(quarantine).toEqual([expect.stringContaining(code)]);
  expect(await requeue(rig.topology, "t", rig.options)).toEqual({ requeued: 1, remaining: 1 });
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect(withoutRunColumns(await rig.rows("quarantine"))).toEqual(quarantine);
  expect(await rig.show("bronze", "k")).toEqual(["1"]);
});

it("shows the rows of a load that arrive while its table changes over to it", async () => {
  const source = { topic: "in", load_id: "batch", load_end: { when: "done" } };
  const rig = await Rig.open({ source, key: "k", silver: { strategy: "truncate" } });
  // The stragglers fill more than one fetch, and no commit falls between their arrival and the swap's end.
  rig.topology = { ...rig.topology, runtime: { ...rig.topology.runtime, commit_interval_ms: 500 } };
  const padding = " ".repeat(100_000);
  const rows = Array.from({ length: 600 }, (_, k) => ({ batch: 1, k }));
  const stragglers = Array.from({ length: 30 }, (_, k) => `{"batch":1,${padding}"k":${600 + k}}`);
  await rig.feed(...rows, { batch: 1, done: true }, ...stragglers);
  expect(await rig.rows("silver")).toHaveLength(630);
});
