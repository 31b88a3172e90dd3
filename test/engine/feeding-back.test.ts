import { expect, it } from "vitest";
import { requeue } from "../../src/engine/operations/requeue.js";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig } from "./random/rig.js";

it.each([1, 3])("moves a requeued record whose key a new type changes, over %i partitions", async (partitions) => {
  const typed = (schema: string) => ({ key: "k", source: { topic: "in", schema } });
  const rig = await Rig.open(typed("k INT"), { partitions });
  await rig.feed({ k: "3000000000" }, { k: "3000000001" }, { k: "3000000002" });
  await rig.configure(typed("k BIGINT"));
  expect(await requeue(rig.topology, "t", rig.options)).toEqual({ requeued: 3, remaining: 0 });
  expect(await rig.show("bronze", "k", "sys_dq_status")).toEqual(["3000000000 0", "3000000001 0", "3000000002 0"]);
  expect(await rig.rows("quarantine")).toEqual([]);
});

it.each(["sys", "sparksneeze"])(
  "keeps fatal what the flow upstream found fatal, under the preset %s",
  async (preset) => {
    const rig = await Rig.open(
      { key: "k", quality: [{ name: "small", check: "k < 2", severity: "fatal" }] },
      {
        more: { next: { source: { flow: "t.bronze" }, key: "k", columns: { preset }, silver: { strategy: "upsert" } } },
      },
    );
    await rig.feed({ k: 1 }, { k: 2 });
    expect(await requeue(rig.topology, "next", rig.options)).toEqual({ requeued: 1, remaining: 1 });
    await replay(rig.topology, "next", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await rig.show("next.silver", "k")).toEqual(["1"]);
  },
);
