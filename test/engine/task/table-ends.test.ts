import { describe, expect, it } from "vitest";
import { startRun } from "../../../src/engine/run.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { replayFrom } from "../database-changes.js";
import { Rig } from "../random/rig.js";

const FLOW = { key: "k", quality: [{ name: "ok", check: "v <> 'bad'", severity: "fatal" }] };
const rowsFrom = (k: number, count: number) =>
  Array.from({ length: count }, (_, index) => ({ k: k + index, v: index % 2 === 0 ? "good" : "bad" }));

async function makeAnew(rig: Rig, name: string) {
  // In one turn, so that no task finds the topic missing.
  await Promise.all([rig.log.deleteTopics([name]), rig.log.createTopics([{ name, partitions: 1, config: {} }])]);
}

async function running(pollMs: number) {
  const rig = await Rig.open(FLOW);
  await rig.feed(...rowsFrom(0, 2));
  const runtime = { ...rig.topology.runtime, partition_poll_ms: pollMs };
  const run = await startRun({ ...rig.topology, runtime }, rig.options);
  await run.drain();
  return { rig, run };
}

describe.each(["bronze", "silver", "quarantine"])("a %s topic that is made anew", (table) => {
  const topic = `rig.t.${table}`;
  const lost = `${topic} was deleted or emptied`;

  it("stops a running flow at the next write, however large, and until it is replayed", async () => {
    const { rig, run } = await running(60_000);
    await makeAnew(rig, topic);
    const outbox = new Outbox(Date.now());
    for (const row of rowsFrom(2, 20)) {
      outbox.to("in", 0).add(null, JSON.stringify(row));
    }
    await rig.log.append(outbox);
    await expect(Promise.all([run.done, run.drain().then(() => run.stop())])).rejects.toThrow(lost);
    rig.loseDisk();
    await expect(rig.run()).rejects.toThrow(lost);

    await replayFrom(rig, table === "bronze" ? "start" : "bronze", { inPlace: true });
    await rig.run();
    expect(await rig.rows(table)).toHaveLength(table === "bronze" ? 22 : 11);
  });

  it("stops a running flow that has nothing to write", async () => {
    const { rig, run } = await running(10);
    await makeAnew(rig, topic);
    await expect(run.done).rejects.toThrow(lost);
  });
});

it.each([true, false])(
  "a topic that is made anew is noticed after a replay in place (run since: %s)",
  async (hasRun) => {
    const rig = await Rig.open(FLOW);
    await rig.feed(...rowsFrom(0, 2));
    await replayFrom(rig, "bronze", { inPlace: true });
    if (hasRun) {
      await rig.run();
    }
    await makeAnew(rig, "rig.t.silver");
    await expect(rig.run()).rejects.toThrow("rig.t.silver was deleted or emptied");
  },
);

it("a topic that had no rows may be made anew", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(...rowsFrom(0, 1));
  const run = await startRun(rig.topology, rig.options);
  await run.drain();
  await makeAnew(rig, "rig.t.quarantine");
  await rig.send([{ value: { k: 1, v: "bad" } }]);
  await run.drain();
  await run.stop();
  expect(await rig.show("quarantine", "k")).toEqual(["1"]);
});
