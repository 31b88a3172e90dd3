import { expect, onTestFinished, test, vi } from "vitest";
import { Rig } from "../engine/random/rig.js";
import { openLog } from "../integration/kafka/harness.js";
import { sharedBrokers, uniqueName } from "../services/kafka.js";

const DAY_MS = 86_400_000;
const NEXT = { next: { source: { flow: "t.silver" }, key: "k" } };

test("on Kafka, a chained flow goes on after a quiet month, and stops after a lag of eight days", async () => {
  const nowMs = Date.now();
  // Brokers refuse times in the future.
  vi.useFakeTimers({ toFake: ["Date"], now: nowMs - 38 * DAY_MS, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const name = uniqueName("lag");
  const flow = { source: { topic: `${name}-in` }, key: "k" };
  const rig = await Rig.open(flow, { log: await openLog({ brokers: sharedBrokers() }), name, more: NEXT });
  const feed = async (k: number) => {
    await rig.send([{ value: { k }, atMs: nowMs }]);
    await rig.run();
  };
  await feed(1);

  vi.setSystemTime(nowMs - 8 * DAY_MS);
  await feed(2);
  expect(await rig.show("next.silver", "k")).toEqual(["1", "2"]);

  await rig.configure(flow);
  await feed(3);
  vi.setSystemTime(nowMs);
  await rig.configure(flow, NEXT);
  await expect(rig.run()).rejects.toThrow("Removed rows may have been missed");
});
