import { expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig, START_MS } from "./random/rig.js";

function inPlace(rig: Rig, kind: "start" | "bronze") {
  return replay(rig.topology, "t", { ...rig.options, from: { kind }, inPlace: true });
}

it("from bronze leaves an unreadable message in its partition of quarantine", async () => {
  const rig = await Rig.open({ key: "k" }, { partitions: 3 });
  await rig.send([{ value: "{broken", partition: 2 }]);
  await rig.run();
  await inPlace(rig, "bronze");
  expect(new Set((await rig.events("quarantine")).map(({ partition }) => partition))).toEqual(new Set([2]));
  expect(await rig.show("quarantine", "raw_preview")).toEqual(["{broken"]);
});

it("renews the origin of a row that is otherwise the same, for a later replay from bronze", async () => {
  const source = { topic: "in", load_id: "batch", dated_names: true };
  const rig = await Rig.open({ key: "k", source, columns: { preset: "dbt" } }, { partitions: 2 });
  const message = (k, v, partition, seconds) => ({
    value: { k, v, batch: "2024-02-01" },
    partition,
    atMs: START_MS + 1000 * seconds,
  });
  // The load's first message is read late, so a replay gives the load another place.
  for (const sent of [message(1, "a", 0, 2), message(2, "a", 1, 1)]) {
    await rig.send([sent]);
    await rig.run();
  }
  await inPlace(rig, "start");
  const ids = await rig.show("silver", "k", "dbt_scd_id");
  await inPlace(rig, "bronze");
  expect(await rig.show("silver", "k", "dbt_scd_id")).toEqual(ids);
});
