import { expect, it, vi } from "vitest";
import { startWithSinks } from "../../src/sinks/run.js";
import { replayFrom } from "../engine/database-changes.js";
import { Rig } from "../engine/random/rig.js";
import { compacted, expectCopy, feed, messagesOf, PATIENCE } from "./harness.js";

const SILVER = "rig.t.silver";
const STOPPED = /rig\.t\.silver was made anew or has lost messages.*revision: 2/;
const QUALITY = [{ name: "ok", check: "v <> 'bad'", severity: "fatal" }];
const withSink = (sink = {}, flow = {}) => ({
  key: "k",
  ...flow,
  sinks: [{ name: "copy", kafka: { topic: "out" }, ...sink }],
});
const rows = (...keys: number[]) => keys.map((k) => ({ k, v: "a" }));
const replayInPlace = (rig: Rig) => replayFrom(rig, "bronze", { inPlace: true });

async function makeAnew({ log }: Rig, name: string) {
  await Promise.all([log.deleteTopics([name]), log.createTopics([{ name, partitions: 1, config: {} }])]);
}

/** The rows that the sink has yet to read sort first, so a replay puts them before the sink's offset. */
async function withLaggingSink() {
  const rig = await Rig.open(withSink());
  await feed(rig, ...rows(8, 9));
  await rig.feed(...rows(1, 2, 3, 4, 5));
  return rig;
}

async function expectToStop(rig: Rig) {
  const run = await startWithSinks(rig.topology, rig.options);
  await expect.poll(() => run.sinks()[0].error, PATIENCE).toMatch(STOPPED);
  await run.stop();
}

const LOSSES: Record<string, (rig: Rig) => Promise<unknown>> = {
  "was deleted": (rig) => rig.log.deleteTopics([SILVER]),
  "was made anew": (rig) => makeAnew(rig, SILVER),
  "was made anew, and the changelog deleted": async (rig) => {
    await makeAnew(rig, SILVER);
    await rig.log.deleteTopics(["rig.t.changelog"]);
  },
  "was made anew just after another replay": async (rig) => {
    await replayInPlace(rig);
    await makeAnew(rig, SILVER);
  },
  "was made anew, and the first replay broke off after it had published": async (rig) => {
    await makeAnew(rig, SILVER);
    const append = rig.log.append.bind(rig.log);
    const spy = vi.spyOn(rig.log, "append").mockImplementation(async (outbox) => {
      if ((await rig.events("silver")).length > 0) {
        throw new Error("Killed.");
      }
      return append(outbox);
    });
    await expect(replayInPlace(rig)).rejects.toThrow("Killed.");
    spy.mockRestore();
  },
};

it.each(Object.keys(LOSSES))("stops at a refilled topic that %s, until the revision is raised", async (loss) => {
  const rig = await withLaggingSink();
  const before = await compacted(rig.log, "out");
  await LOSSES[loss](rig);
  await replayInPlace(rig);
  // A later replay must not make it forget.
  await replayInPlace(rig);
  await expectToStop(rig);
  expect(await compacted(rig.log, "out")).toEqual(before);

  await rig.configure(withSink({ revision: 2 }));
  await feed(rig);
  await replayInPlace(rig);
  await feed(rig, ...rows(6));
  await expectCopy(rig, rig.log, "out");
  expect(rig.logs.filter((line) => line.includes("filled anew"))).toHaveLength(1);
});

it("stops a running sink whose read outlasts the loss and the replay", async () => {
  const rig = await withLaggingSink();
  const fetch = rig.log.fetch.bind(rig.log);
  let replayed: Promise<unknown> | undefined;
  vi.spyOn(rig.log, "fetch").mockImplementation(async (positions, options) => {
    if (positions[0].topic === SILVER && replayed === undefined) {
      replayed = makeAnew(rig, SILVER).then(() => replayInPlace(rig));
      await replayed;
    }
    return fetch(positions, options);
  });
  await expectToStop(rig);
  expect(await messagesOf(rig.log, "out")).toHaveLength(2);
});

it("goes on when the topic of another table is refilled", async () => {
  const rig = await withLaggingSink();
  await makeAnew(rig, "rig.t.bronze");
  await replayFrom(rig, "start", { inPlace: true });
  await feed(rig);
  await expectCopy(rig, rig.log, "out");
  expect(rig.logs).toEqual([]);
});

it("goes on when it had read nothing of the topic", async () => {
  const rig = await Rig.open(withSink({ table: "quarantine" }));
  await feed(rig, { k: 1, v: "bad" });
  await rig.log.deleteTopics(["rig.t.quarantine"]);
  await rig.configure(withSink({ table: "quarantine" }, { quality: QUALITY }));
  await replayInPlace(rig);
  await feed(rig);
  await feed(rig, { k: 2, v: "bad" });
  await expectCopy(rig, rig.log, "out", "quarantine");
  expect(await messagesOf(rig.log, "out")).toHaveLength(2);
});
