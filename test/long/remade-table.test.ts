import { expect, test } from "vitest";
import { replayFrom } from "../engine/database-changes.js";
import { Rig } from "../engine/random/rig.js";
import { openLog } from "../integration/kafka/harness.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";
import { expectCopy, feed } from "../sinks/harness.js";

const rows = (...keys: number[]) => keys.map((k) => ({ k }));

test("on Kafka, a sink and a chained flow go on after a replay, and stop after one that refills their topic", async () => {
  const name = uniqueName("remade");
  const out = `${name}-out`;
  const flow = (revision: number) => ({
    source: { topic: `${name}-in` },
    key: "k",
    sinks: [{ name: "copy", kafka: { topic: out }, revision }],
  });
  const more = { next: { source: { flow: "t.silver" }, key: "k" } };
  const rig = await Rig.open(flow(1), { log: await openLog({ brokers: sharedBrokers() }), name, more });
  await feed(rig, ...rows(8));
  await replayFrom(rig, "bronze", { inPlace: true });
  await feed(rig, ...rows(9));
  expect(rig.logs).toEqual([]);

  await rig.configure(flow(1));
  await rig.feed(...rows(1, 2, 3, 4, 5, 6, 7, 10, 11, 12));
  await rig.log.deleteTopics([`${name}.t.silver`]);
  await replayFrom(rig, "bronze", { inPlace: true });
  await expect(feed(rig)).rejects.toThrow(/silver was made anew or has lost messages.*revision: 2/);
  await rig.configure(flow(2));
  await feed(rig);
  await expectCopy(rig, rig.log, out);

  await rig.configure(flow(2), more);
  await expect(rig.run()).rejects.toThrow(/Input was lost: next .*cupel drop TOPOLOGY next/);
});
