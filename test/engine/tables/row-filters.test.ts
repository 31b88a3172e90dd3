import { expect, it } from "vitest";
import { forget } from "../../../src/engine/operations/forget.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { readEvents, readUnfilteredEvents } from "../../../src/engine/tables/events.js";
import { resolveTable } from "../../../src/engine/tables/resolve.js";
import { compacted, feed, messagesOf } from "../../sinks/harness.js";
import { workspaceOf } from "../../tools/query/harness.js";
import { Rig, second } from "../random/rig.js";

const NORTH = "region = 'north'";
const FLOW = { key: ["id"], sequence_by: ["n"] };
const row = (id: string, region: unknown, n = 1) => ({ id, region, n });

async function served(rig: Rig, layer: string, from = 0, read = readEvents) {
  const events = [];
  const table = resolveTable(rig.topology, `t.${layer}`);
  for await (const chunk of read(rig.log, rig.topology, table, { from: new Map([[0, from]]) })) {
    events.push(...chunk);
  }
  return events;
}
const brief = (events) => events.map(({ event, key }) => `${event} ${JSON.parse(key).id}`);

it("shows nothing of a hidden row in any layer, not even its key", async () => {
  const quality = [{ name: "small", check: "n < 3", severity: "fatal" }];
  const rig = await Rig.open({ ...FLOW, quality, row_filter: { bronze: NORTH, silver: NORTH } });
  await rig.feed(row("a", "north"), row("secret", "south"), row("secret2", null), '{"id":"secret3" broken');
  await rig.feed(row("secret", "west", 2), row("secret", "west", 3), row("b", "north", 3));
  expect(brief(await served(rig, "bronze"))).toEqual(["record a", "record b"]);
  expect(brief(await served(rig, "silver"))).toEqual(["open a"]);
  expect(brief(await served(rig, "quarantine"))).toEqual(["record b"]);
  expect(await served(rig, "quarantine", 0, readUnfilteredEvents)).toHaveLength(3);
  expect(await (await workspaceOf(rig)).lines("SELECT id FROM t.silver")).toEqual(["a"]);
});

it("retracts a row that stops matching, once, also for a reader that resumes", async () => {
  const rig = await Rig.open({ ...FLOW, silver: { strategy: "upsert", row_filter: NORTH } });
  for (const [n, region] of ["north", "south", "west", "north"].entries()) {
    await rig.feed(row("a", region, n));
  }
  const events = await served(rig, "silver");
  expect(brief(events)).toEqual(["open a", "retract a", "open a"]);
  expect([events[1].value, events[1].message.value]).toEqual([null, null]);
  expect(brief(await served(rig, "silver", events[0].offset + 1))).toEqual(["retract a", "open a"]);
});

it.each([
  ["a new version", { row_filter: NORTH }],
  ["a key that the filter alone decides", { strategy: "upsert", row_filter: "id = 'a'" }],
])("keeps %s from a reader that resumes", async (_, silver) => {
  const rig = await Rig.open({ ...FLOW, silver });
  await rig.feed(row("a", "north"));
  await rig.feed(row("secret", "south"));
  await rig.feed(row("secret", "west", 2));
  expect(await served(rig, "silver", 1)).toEqual([]);
});

it("sees typed and system columns, and hides a row on which it fails", async () => {
  const rig = await Rig.open({
    ...FLOW,
    source: { topic: "in", schema: "at TIMESTAMP" },
    row_filter: { silver: "sys_is_latest_version AND year(at) = 2024 AND CAST(region AS INT) > 0" },
  });
  await rig.feed({ ...row("a", "1"), at: second(1) }, { ...row("b", "x"), at: second(1) });
  await rig.feed({ ...row("a", "2", 2), at: second(2) });
  expect(await (await workspaceOf(rig)).lines("SELECT id, region FROM t.silver")).toEqual(["a,2"]);
});

it.each([
  ["misspelt", { row_filter: "regoin IS NULL" }, '"regoin"'],
  ["not selected", { select: ["id"], row_filter: "region IS NULL" }, '"region"'],
])("serves nothing if its column is %s", async (_, silver, name) => {
  const rig = await Rig.open({ ...FLOW, silver });
  await rig.feed(row("a", "south"));
  await expect(served(rig, "silver")).rejects.toThrow(`needs the column ${name}`);
});

it("is checked with the topology", async () => {
  await expect(Rig.open({ ...FLOW, row_filter: { bronze: "region =" } })).rejects.toThrow("row_filter.bronze");
});

it("hides nothing from a replay or an erasure", async () => {
  const rig = await Rig.open({ ...FLOW, row_filter: { bronze: NORTH, silver: NORTH } });
  await rig.feed(row("a", "north"), row("b", "south"), row("c", "south"));
  await forget(rig.topology, "t", "c", rig.options);
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  const ids = async () =>
    (await workspaceOf(rig)).lines("SELECT id FROM t.bronze UNION ALL SELECT id FROM t.silver ORDER BY 1");
  expect(await ids()).toEqual(["a", "a"]);
  await rig.configure(FLOW);
  expect(await ids()).toEqual(["a", "a", "b", "b"]);
});

it("applies to a sink, across its restarts", async () => {
  const sinks = [{ name: "copy", kafka: { topic: "copy" } }];
  const rig = await Rig.open({ ...FLOW, silver: { strategy: "upsert", row_filter: NORTH }, sinks });
  const copied = async () => (await compacted(rig.log, "copy")).map((value) => JSON.parse(value).id);
  await feed(rig, row("a", "north"), row("b", "north"), row("c", "south"));
  expect(await copied()).toEqual(["a", "b"]);
  await feed(rig, row("a", "south", 2), row("c", "north", 2));
  expect(await copied()).toEqual(["b", "c"]);
  expect(JSON.stringify(await messagesOf(rig.log, "copy"))).not.toContain("south");
});
