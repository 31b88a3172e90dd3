import { expect, it } from "vitest";
import { forget } from "../../src/engine/operations/forget.js";
import { replay } from "../../src/engine/replay/replay.js";
import { readTables } from "./random/compare.js";
import { Rig } from "./random/rig.js";

async function businessColumns(rig: Rig) {
  const { silver } = await readTables(rig);
  return silver.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => !name.startsWith("sys_"))));
}

it("shows a later column that an expression names, though auto_expand is false", async () => {
  const rig = await Rig.open({ key: "k", silver: { auto_expand: false, where: "x IS NULL OR x > 0" } });
  await rig.feed({ k: 1 }, { k: 2, x: 5, y: 6 });
  expect(await businessColumns(rig)).toEqual([
    { k: 1, x: null },
    { k: 2, x: 5 },
  ]);
});

it("takes no columns from an erased key's records in a replay", async () => {
  const rig = await Rig.open({ key: "k" });
  await rig.feed({ k: 1, diagnosis: "x" }, { k: 2 });
  await forget(rig.topology, "t", "1", rig.options);
  rig.isCompacted = true;
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "start" }, inPlace: true });
  expect(await businessColumns(rig)).toEqual([{ k: 2 }]);
});
