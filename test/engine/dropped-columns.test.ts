import { expect, it } from "vitest";
import { Rig } from "./random/rig.js";

function typed(...names: string[]) {
  const fields = ["id", ...names].map((field) => ({ field, type: "int32" }));
  return { schema: { type: "struct", fields }, payload: Object.fromEntries(fields.map(({ field }) => [field, 1])) };
}

it("a column that was dropped earlier is not taken for the old name of a new one", async () => {
  const rig = await Rig.open({ key: "id" });
  await rig.feed(typed("a", "b"), typed("a"), typed("a", "c"));
  expect(rig.logs.join()).not.toContain("renames");
  await rig.feed(typed("a"), typed("a", "c"), typed("c"), typed("d"));
  expect(rig.logs.join()).toContain("renames: { c: d }");
});
