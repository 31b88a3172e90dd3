import { describe, expect, it } from "vitest";
import { change, DEBEZIUM, deliver } from "../../engine/database-changes.js";
import { Rig } from "../../engine/random/rig.js";
import { check } from "./harness.js";

const row = (id: number, v: string | null) => ({ id, v });
const reading = (flow: string, source = {}) => ({ source: { flow, ...source }, key: "id" });

describe("a row that an earlier flow's `skip_when` has skipped", () => {
  async function chain(more: object) {
    const rig = await Rig.open({ key: "id", silver: { skip_when: "v = 'draft'" } }, { more });
    await rig.feed(row(1, "a"), row(2, "b"), row(1, "draft"), row(3, "draft"));
    return rig;
  }
  const rows = [row(1, "draft"), row(2, "b"), row(3, "draft")];

  it.each([
    ["reads it", { last: reading("t.silver") }],
    ["filters it", { last: reading("t.silver", { where: "v IS NOT NULL" }) }],
    ["computes its key", { last: reading("t.silver", { select: ["id * 10 AS id", "upper(v) AS v"] }) }],
    ["reads another's silver", { middle: reading("t.silver"), last: reading("middle.silver") }],
    ["reads another's bronze", { middle: reading("t.silver"), last: reading("middle.bronze") }],
  ])("is left out in a flow that %s, and hides no other difference", async (_, more) => {
    const rig = await chain(more);
    expect(await check(rig, rows, { flow: "last" })).toMatchObject({
      verdict: "equal",
      said: "Left out: 2 keys, as `skip_when` or `transform` asks.",
    });
    const { found } = await check(rig, [row(1, "draft")], { flow: "last" });
    expect(found).toEqual([expect.stringMatching(/^\{"id":20?} extra$/)]);
  });

  it("leaves a flow not verified whose key is another column", async () => {
    const rig = await chain({ last: { source: { flow: "t.silver" }, key: "v" } });
    expect(await check(rig, rows, { flow: "last" })).toMatchObject({
      verdict: "not_verified",
      found: [],
      said: expect.stringMatching(/^It differs in 1 key that .* skips/),
    });
  });

  it("is compared in a flow that reads bronze", async () => {
    const rig = await chain({ last: reading("t.bronze") });
    expect(await check(rig, rows, { flow: "last" })).toMatchObject({ verdict: "equal", said: "" });
  });
});

it.each(["historize", "append"])("leaves out a key that an earlier table keeps under %s", async (strategy) => {
  const more = { last: reading("t.silver"), raw: reading("t.bronze") };
  const rig = await Rig.open({ source: DEBEZIUM, silver: { strategy, deletes: "ignore" } }, { more });
  await deliver(rig, change("c", { id: 1 }, { v: "a" }), change("c", { id: 2 }, { v: "b" }));
  await deliver(rig, change("d", { id: 2 }, {}, { id: 2 }));
  expect(await check(rig, [row(1, "a")], { flow: "last" })).toMatchObject({
    verdict: "equal",
    said: "Left out: 1 key, as `deletes: ignore` asks.",
  });
  expect((await check(rig, [row(2, "b")], { flow: "raw" })).found).toEqual(['{"id":1} extra', '{"id":2} missing']);
});

it("leaves out a key whose null an earlier table has filled", async () => {
  const more = { last: reading("t.silver") };
  const rig = await Rig.open({ key: "id", silver: { ignore_null_updates: true } }, { more });
  await rig.feed(row(1, "a"), row(2, "b"), row(1, null));
  expect(await check(rig, [row(1, null), row(2, "c")], { flow: "last" })).toMatchObject({
    found: ['{"id":2} changed in v'],
    said: "Left out: 1 key, as `ignore_null_updates` asks.",
  });
});
