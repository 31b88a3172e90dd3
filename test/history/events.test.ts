import { describe, expect, it } from "vitest";
import { OPEN_END, Rig, second } from "../engine/random/rig.js";

/** `A@1` is content A at sequence 1, `A.x@1` has an untracked column too, and `-@3` is a delete. */
function recordsOf(text: string) {
  return text.split(" ").map((record) => {
    const [content, at] = record.split("@");
    const [v, u = null] = content.split(".");
    return { k: 1, v: v === "-" ? null : v, u, op: v === "-" ? "D" : "U", at: second(Number(at)) };
  });
}

function shown(row) {
  const seconds = (time: string) => (time === OPEN_END ? "∞" : Number(time.slice(17, 19)));
  return `${row.sys_is_deleted ? "-" : ""}${row.v}[${seconds(row.sys_valid_from)},${seconds(row.sys_valid_until)}]`;
}

async function rigWith(silver) {
  return Rig.open({
    key: "k",
    sequence_by: "at",
    change_type: { field: "op", delete: ["d"] },
    silver: { track_except: ["u"], ...silver },
  });
}

describe("silver", () => {
  it.each([
    ["-@5 A@1", { deletes: "remove" }, "A[1,5]"],
    ["-@5 A@1", {}, "-A[5,∞] A[1,5]"],
    ["A@1 -@2 B@3", { deletes: "ignore" }, "A[1,3] B[3,∞]"],
    ["A@5 A@10 A@15 B@12", {}, "A[15,∞] A[5,12] B[12,15]"],
    ["A@1 B@2 A@2", {}, "A[1,∞]"],
    ["A@1 B@2 -@3 C@4", { strategy: "upsert" }, "C[4,∞]"],
  ])("holds for %s under %j: %s", async (input, silver, expected) => {
    const rig = await rigWith(silver);
    await rig.feed(...recordsOf(input));
    expect((await rig.rows("silver")).map(shown).sort().join(" ")).toBe(expected);
  });

  it.each([
    ["A@1", "B@2", {}, "close A[1,2], open B[2,∞]"],
    ["A@1", "A@2", {}, ""],
    ["A.x@1", "A.y@2", {}, "amend A[1,∞]"],
    ["A@1 C@5", "B@3", {}, "amend A[1,3], amend B[3,5]"],
    ["A@5", "A@1", {}, "retract, open A[1,∞]"],
    ["A@1 B@2", "A@2", {}, "retract, open A[1,∞]"],
    ["A@1", "-@2", { deletes: "remove" }, "close A[1,2]"],
    ["A@1", "B@2", { strategy: "upsert" }, "open B[2,∞]"],
    ["A@1", "-@2", { strategy: "upsert", deletes: "remove" }, "retract"],
  ])("after %s, answers %s under %j with: %s", async (before, record, silver, expected) => {
    const rig = await rigWith(silver);
    await rig.feed(...recordsOf(before));
    const earlier = (await rig.events("silver")).length;
    await rig.feed(...recordsOf(record));
    const events = (await rig.events("silver")).slice(earlier);
    expect(events.map(({ event, row }) => (row === null ? event : `${event} ${shown(row)}`)).join(", ")).toBe(expected);
  });

  it("raises a start that lies before the last boundary, counts it, and warns of a time far ahead", async () => {
    const rig = await Rig.open({ key: "k", modified_at: "at" });
    const counts = await rig.feed({ k: 1, v: "A", at: "2204-01-01" }, { k: 1, v: "B", at: second(1) });
    const rows = await rig.rows("silver");
    expect(rows.map((row) => [row.v, row.sys_valid_from.slice(0, 4), row.sys_dq_messages[0]?.error_code])).toEqual([
      ["A", "2204", "time_in_future"],
      ["B", "2204", undefined],
    ]);
    expect(counts).toMatchObject({ raised: 1, rules: { time_in_future: 1 } });
  });

  it("shows a placeholder with nothing to fill from as null, with a warning", async () => {
    const rig = await Rig.open({ source: { topic: "in", envelope: "debezium" }, key: "k" });
    const update = (lsn, v, bio) => ({
      op: "u",
      after: { k: 1, v, bio },
      source: { connector: "postgresql", lsn, ts_ms: lsn },
    });
    const missing = "__debezium_unavailable_value";
    await rig.feed(update(1, "A", missing), update(2, "B", missing), update(3, "C", "text"), update(4, "D", missing));
    expect((await rig.rows("silver")).map((row) => [row.bio, row.sys_dq_messages[0]?.error_code])).toEqual([
      [null, "value_unavailable"],
      [null, "value_unavailable"],
      ["text", undefined],
      ["text", undefined],
    ]);
  });

  it("moves a log's truncate behind an overtaken record that also moves a delete", async () => {
    const flow = { source: { topic: "in", envelope: "debezium" }, key: "k", sequence_by: "n", partitions: 1 };
    const rig = await Rig.open(flow, { partitions: 2 });
    const change = (lsn, op, row, partition = 0) => ({
      value: { op, [op === "d" ? "before" : "after"]: row, source: { connector: "postgresql", lsn, ts_ms: lsn } },
      atMs: lsn,
      partition,
    });
    await rig.send([change(10, "c", { k: 1, n: 1, v: "A" }), change(30, "t", null), change(40, "d", { k: 1 })]);
    await rig.run();
    await rig.send([change(20, "u", { k: 1, n: 2, v: "B" }, 1)]);
    await rig.run();
    expect(await rig.show("silver", "v", "sys_is_deleted")).toEqual(["A false", "B false", "B true"]);
  });

  it("lets a tombstone follow the record that arrived before it, whatever the sequence", async () => {
    const rig = await Rig.open({ key: "k", sequence_by: "n", silver: { deletes: "remove" } });
    await rig.send([
      { value: { k: 1, n: 5, v: "A" } },
      { key: { k: 1 }, value: null },
      { value: { k: 1, n: 5, v: "A" } },
    ]);
    await rig.run();
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["A false"]);
  });
});
