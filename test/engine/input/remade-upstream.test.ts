import { describe, expect, it } from "vitest";
import { drop } from "../../../src/engine/operations/drop.js";
import { parseStart } from "../../../src/engine/replay/parse-start.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { replayFrom } from "../database-changes.js";
import { Rig } from "../random/rig.js";

const FLOW = { key: "k", sequence_by: "n", silver: { strategy: "upsert" } };
const rows = (n: number, ...keys: number[]) => keys.map((k) => ({ k, n, v: `v${n}` }));

describe.each(["bronze", "silver"])("a flow that reads a %s table which a replay has refilled", (table) => {
  const topic = `rig.t.${table}`;
  const more = { next: { source: { flow: `t.${table}` }, ...FLOW } };

  async function expectSameRows(rig: Rig) {
    await rig.run();
    expect(await rig.show("next.silver", "k", "n")).toEqual(await rig.show("t.silver", "k", "n"));
  }

  async function refill(rig: Rig) {
    await rig.log.deleteTopics([topic]);
    await replayFrom(rig, "start", { inPlace: true });
  }

  /** The rows that it has yet to read land before its offset, and compaction takes the message that would show it. */
  async function afterLoss() {
    const rig = await Rig.open(FLOW, { more });
    await rig.feed(...rows(1, 8, 9));
    await rig.configure(FLOW);
    await rig.feed(...rows(1, 1, 2, 3, 4, 5));
    await refill(rig);
    await supersede(rig, (await rig.events(table))[1].row.k);
    return rig;
  }

  /** A newer row overwrites the key's event in both tables. */
  async function supersede(rig: Rig, k: number) {
    await rig.configure(FLOW);
    await rig.feed(...rows(2, k));
    await rig.log.compact(topic);
    rig.isCompacted = true;
    await rig.configure(FLOW, more);
  }

  it("stops, and has all rows once it is dropped", async () => {
    const rig = await afterLoss();
    await expect(rig.run()).rejects.toThrow(/Input was lost: next .* made anew.*cupel drop TOPOLOGY next --yes/);
    await drop(rig.topology, "next", rig.options);
    await expectSameRows(rig);
  });

  it("is replayed only with --skip-lost, and then has all rows, each record once", async () => {
    const rig = await afterLoss();
    const replayNext = (from: string, skipsLost: boolean) =>
      replay(rig.topology, "next", { ...rig.options, from: parseStart(from, skipsLost), inPlace: true });
    await expect(replayNext("bronze", false)).rejects.toThrow("--skip-lost");
    await replayNext("bronze", true);
    await expectSameRows(rig);
    await supersede(rig, 9);
    await expectSameRows(rig);
    if (table === "bronze") {
      expect(await rig.show("next.bronze", "k", "n")).toEqual(await rig.show("t.bronze", "k", "n"));
    }
  });

  it.each(["an ordinary replay", "a refill before it began"])("goes on after %s and a compaction", async (event) => {
    const rig = await Rig.open(FLOW, { more: event === "an ordinary replay" ? more : {} });
    await rig.feed(...rows(1, 8, 9));
    await (event === "an ordinary replay" ? replayFrom(rig, "start", { inPlace: true }) : refill(rig));
    await rig.configure(FLOW, more);
    await rig.run();
    await supersede(rig, 9);
    await expectSameRows(rig);
  });
});
