import { describe, expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig, START_MS } from "../engine/random/rig.js";
import { change, openFeed, snapshot } from "./debezium-feed.js";

const PLACEHOLDER = "__debezium_unavailable_value";

const row = (v: unknown, w: unknown = "w") => ({ k: 1, v, w });
const update = (lsn: number, before: object, after: object) => change("u", lsn, after, {}, before);

async function flagged(rig: Rig) {
  return (await rig.rows("silver")).flatMap(({ v, sys_dq_messages }) =>
    sys_dq_messages.filter(({ error_code }) => error_code === "missed_change").map((one) => [v, one.affected_fields]),
  );
}

describe.each([1, 3])("over %i partitions, an update", (partitions) => {
  it("whose before image differs from the key's row gets a warning with the columns, also in a replay", async () => {
    const rig = await openFeed({}, {}, partitions);
    const counts = await rig.feed(
      change("c", 1, row("A")),
      update(2, row("A"), row("B")),
      update(9, row("C", null), row("D", null)),
      update(10, row("D", null), row("E")),
    );
    expect(await flagged(rig)).toEqual([["D", ["v", "w"]]]);
    expect(counts.rules.missed_change).toBe(1);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await flagged(rig)).toEqual([["D", ["v", "w"]]]);
  });

  const [a, b, c] = [change("c", 1, row("A")), update(2, row("A"), row("B")), update(3, row("B"), row("C"))];

  it.each([
    ["that is redelivered", [a, b, c, b, c, update(4, row("C"), row("D"))]],
    ["of a key that has no row yet", [c]],
    ["after a placeholder", [a, change("u", 2, row("B", PLACEHOLDER)), c]],
    ["with a placeholder in its image", [a, update(2, row("A", PLACEHOLDER), row("B", "new"))]],
    ["whose image has invented values", [a, update(2, row("", 0), row("B")), update(3, row(null, null), row("C"))]],
    ["whose image has only some columns", [a, update(2, { k: 1, v: "A" }, row("B"))]],
    ["with a new column", [a, update(2, { ...row("A"), added: 5 }, { ...row("B"), added: 5 })]],
    ["that is streamed after the snapshot which holds it", [...snapshot(5, [row("C")]), b, c]],
    ["after a fatal record", [a, update(2, row("A"), row("bad")), update(3, row("bad"), row("C"))]],
  ])("%s raises no alarm", async (_, messages) => {
    const quality = [{ name: "good", check: "v <> 'bad'", severity: "fatal" }];
    const rig = await openFeed({}, { quality }, partitions);
    const counts = await rig.feed(...messages);
    expect(await flagged(rig)).toEqual([]);
    expect(counts.rules.missed_change).toBeUndefined();
  });
});

it("a change that was only overtaken takes the warning away, and one that never comes leaves it", async () => {
  const rig = await openFeed({}, {}, 2);
  const sent = (value, partition) => ({ value, partition, atMs: START_MS + value.source.lsn });
  await rig.send([sent(update(3, row("B"), row("C")), 0), sent(update(5, row("D"), row("E")), 0)]);
  await rig.run();
  await rig.send([sent(change("c", 1, row("A")), 1), sent(update(2, row("A"), row("B")), 1)]);
  await rig.run();
  expect(await flagged(rig)).toEqual([["E", ["v"]]]);
});

it("under sequence_by, an image is compared with the record that arrived before it", async () => {
  const rig = await openFeed({}, { sequence_by: "w" });
  await rig.feed(
    change("c", 1, row("A", 1)),
    update(2, row("A", 1), row("B", 5)),
    update(3, row("B", 5), row("C", 3)),
    update(4, row("C", 3), row("D", 7)),
    update(9, row("X", 8), row("E", 9)),
  );
  expect(await flagged(rig)).toEqual([["E", ["v", "w"]]]);
});

it("a missed change that an update undoes is counted and logged, though it opens no version", async () => {
  const rig = await openFeed();
  const counts = await rig.feed(change("c", 1, row("A")), update(9, row("B"), row("A")));
  expect(counts.rules.missed_change).toBe(1);
  expect(rig.logs.join()).toContain("missed_change");
});

describe.each([
  ["maxwell", (type, ts, data, old) => ({ database: "d", table: "t", type, ts, data, old })],
  ["canal", (type, es, data, old) => ({ isDdl: false, type: type.toUpperCase(), es, data: [data], old: old && [old] })],
  [
    "goldengate",
    (type, ts, after, before) => ({ op_type: type[0].toUpperCase(), op_ts: `2024-01-0${ts} 00:00:00`, after, before }),
  ],
  [
    "dms",
    (operation, ts, data, old) => ({
      data: { ...data, ...(old && { BI_v: old.v }) },
      metadata: { "record-type": "data", operation, timestamp: `2024-01-0${ts}T00:00:00Z` },
    }),
  ],
])("in a feed of %s", (envelope, message) => {
  it("the old values count, and a redelivery without a position is no alarm", async () => {
    const rig = await Rig.open({ key: "k", source: { topic: "in", envelope } });
    const [b, c] = [message("update", 2, row("B"), { v: "A" }), message("update", 3, row("C"), { v: "B" })];
    await rig.feed(message("insert", 1, row("A")), b, c, b, c, message("update", 5, row("E"), { v: "D" }));
    expect(await flagged(rig)).toEqual([["E", ["v"]]]);
  });

  it("an old value of zero counts too", async () => {
    const rig = await Rig.open({ key: "k", source: { topic: "in", envelope } });
    await rig.feed(message("insert", 1, row(5)), message("update", 2, row(7), { v: 0 }));
    expect(await flagged(rig)).toEqual([[7, ["v"]]]);
  });
});

it("under partial_updates, an image is compared with the columns that earlier updates left out", async () => {
  const rig = await openFeed({ partial_updates: true });
  const only = (lsn, name, old, now) => update(lsn, { k: 1, [name]: old }, { k: 1, [name]: now });
  await rig.feed(change("c", 1, row("A", 1)), only(2, "w", 1, 2), only(3, "v", "A", "B"), only(4, "w", 2, 3));
  await rig.feed(only(9, "v", "C", "D"));
  expect(await flagged(rig)).toEqual([["D", ["v"]]]);
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect(await flagged(rig)).toEqual([["D", ["v"]]]);
});
