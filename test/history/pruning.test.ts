import { describe, expect, it } from "vitest";
import { requeue } from "../../src/engine/operations/requeue.js";
import { Rig, START_MS } from "../engine/random/rig.js";

const WINDOW = { key: "k", late_window: "10s" };
const SEQUENCED = { ...WINDOW, sequence_by: "n", change_type: { field: "op", truncate: ["T"] } };
const LOG = { ...WINDOW, source: { topic: "in", envelope: "debezium" } };

function at(seconds: number, value, partition = 0) {
  return { value, partition, atMs: START_MS + 1000 * seconds };
}

function row(v: string, n: number) {
  return { k: 1, v, n };
}

function change(op: string, lsn: number, values = {}) {
  const source = { connector: "postgresql", ts_ms: START_MS + lsn, lsn };
  return { op, source, before: op === "d" ? { k: 1 } : null, after: "cu".includes(op) ? { k: 1, ...values } : null };
}

async function deliver(rig: Rig, ...messages) {
  await rig.send(messages);
  await rig.run();
}

async function reasons(rig: Rig) {
  return (await rig.rows("quarantine")).map((it) => it.sys_dq_messages.at(-1).error_code);
}

describe("a key whose older history is pruned", () => {
  const PRUNED = [at(0, row("a", 10)), at(1, row("b", 20)), at(2, row("c", 30)), at(60, row("d", 40))];

  it("quarantines a record for a pruned place, and keeps it there, after late_window is lifted", async () => {
    const rig = await Rig.open(SEQUENCED);
    await deliver(rig, ...PRUNED);
    await rig.configure({ ...SEQUENCED, late_window: undefined });
    await deliver(rig, at(61, row("old", 15)));
    expect(await requeue(rig.topology, "t", rig.options)).toEqual({ requeued: 1, remaining: 1 });
    expect(await reasons(rig)).toEqual(["too_late"]);
    expect(await rig.show("bronze", "v")).toEqual(["a", "b", "c", "d"]);
  });

  it.each([15, 20])("says that a truncate at %i cannot reach it, and changes nothing", async (n) => {
    const rig = await Rig.open(SEQUENCED);
    await deliver(rig, ...PRUNED);
    const before = await rig.events("silver");
    await deliver(rig, at(61, { op: "T", n }));
    expect(rig.logs).toContainEqual(expect.stringContaining("some keys may lack its delete"));
    expect(await rig.events("silver")).toEqual(before);
  });

  it("still marks a fatal record as a duplicate when its content comes again", async () => {
    const rig = await Rig.open({ ...SEQUENCED, quality: [{ name: "good", check: "v < 'x'", severity: "fatal" }] });
    const other = { k: 2, v: "a", n: 1 };
    await deliver(
      rig,
      at(0, row("a", 10)),
      at(1, row("x", 20)),
      at(1, row("y", 22)),
      at(2, row("c", 30)),
      at(60, other),
    );
    await deliver(rig, at(3, row("x", 25)));
    expect(await rig.show("quarantine", "n", "sys_is_duplicate")).toEqual(["20 true", "22 false", "25 false"]);
  });

  it("quarantines an overtaken delete that follows a pruned record", async () => {
    const rig = await Rig.open({ ...LOG, sequence_by: "n" }, { partitions: 2 });
    const updates = [0, 2, 4, 60].map((seconds) => at(seconds, change("u", 100 + seconds, row("v", seconds))));
    await deliver(rig, ...updates);
    await deliver(rig, at(1, change("d", 200), 1));
    expect(await reasons(rig)).toEqual(["too_late"]);
    expect(await rig.show("bronze", "sys_is_deleted")).toEqual(["false", "false", "false", "false"]);
  });

  it("quarantines a record that a pruned truncate would have to follow", async () => {
    const rig = await Rig.open({ ...LOG, source: [LOG.source, { ...LOG.source, topic: "other" }] });
    await rig.log.createTopics([{ name: "other", partitions: 1, config: {} }]);
    const start = [at(0, change("c", 100, { v: "a" })), at(2, change("t", 200)), at(3, change("c", 300, { v: "b" }))];
    await deliver(rig, ...start);
    await deliver(rig, at(60, change("u", 400, { v: "c" })));
    await deliver(rig, { ...at(1, change("u", 900, { v: "before the truncate" })), topic: "other" });
    expect(await reasons(rig)).toEqual(["too_late"]);
  });

  it("puts a truncate behind a redelivery whose original is pruned", async () => {
    const rig = await Rig.open(LOG);
    const first = change("c", 100, { v: "a" });
    await deliver(rig, at(0, first), at(1, first), at(2, change("u", 300, { v: "b" })));
    await deliver(rig, at(60, change("u", 400, { v: "c" })));
    await deliver(rig, at(61, change("t", 200)));
    expect(await rig.show("silver", "v", "sys_is_deleted")).toEqual(["a false", "a true", "b false", "c false"]);
  });

  it("says that its pruned versions keep their columns when the flow's first record turns up", async () => {
    const rig = await Rig.open({ ...SEQUENCED, silver: { auto_expand: false } }, { partitions: 2 });
    await deliver(rig, ...PRUNED);
    await deliver(rig, at(-1, { k: 2, n: 1, other: "x" }, 1));
    expect(rig.logs).toContainEqual(expect.stringContaining("versions that late_window has pruned keep"));
  });
});
