import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startRun } from "../../src/engine/run.js";
import { LevelStores } from "../../src/engine/state/level-store.js";
import { MemoryStores } from "../../src/engine/state/memory-store.js";
import { Rig } from "./random/rig.js";

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "cupel-state-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

describe.each([
  ["LevelDB", () => LevelStores.open(temporaryFolder())],
  ["memory", async () => new MemoryStores()],
])("a store in %s", (_, openStores) => {
  it("keeps, lists and deletes keys, until it is destroyed", async () => {
    const stores = await openStores();
    const first = await stores.open("t", 0);
    await first.write(
      new Map([
        ["hb", "2"],
        ["ha", "1"],
        ["hé😀", "3"],
        ["i", "other"],
        ["hc", "4"],
      ]),
    );
    await first.write(new Map([["hc", null]]));
    await first.close();

    const store = await stores.open("t", 0);
    expect([store.get("hé😀"), store.get("hc"), stores.has("t", 0), stores.has("t", 1)]).toEqual([
      "3",
      undefined,
      true,
      false,
    ]);
    expect([await store.keys("h", undefined, 2), await store.keys("h", "hb", 9)]).toEqual([["ha", "hb"], ["hé😀"]]);
    await store.close();
    await stores.destroy("t", 0);
    expect(stores.has("t", 0)).toBe(false);
    await stores.close();
  });
});

describe("local state is rebuilt", () => {
  const FLOW = { key: "k" };

  it("if it belongs to earlier topics of the same name", async () => {
    const earlier = await Rig.open(FLOW);
    await earlier.feed({ k: 1, v: "earlier" });
    const rig = await Rig.open(FLOW);
    await rig.feed({ k: 1, v: "a" });
    rig.stores = earlier.stores;
    await rig.feed({ k: 1, v: "b" });
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["a false", "b true"]);
    expect(rig.logs).toEqual([expect.stringContaining("belongs to an earlier topic")]);
  });

  it("if it is older than the changelog's tombstones", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed({ k: 1, v: "a" });
    const stale = rig.stores;
    rig.loseDisk();
    await rig.feed({ k: 1, v: "b" });
    rig.stores = stale;
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 8 * 86_400_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    await rig.run();
    expect(rig.logs).toEqual([expect.stringContaining("older than the tombstones")]);
  });

  it("if a value in it is damaged", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed({ k: 1, v: "a" });
    await (await rig.stores.open("t", 0)).write(new Map([['h{"k":1}', "damaged"]]));
    await rig.feed({ k: 1, v: "b" });
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["a false", "b true"]);
  });
});

it("stops reading while a commit hangs, so that memory stays bounded", async () => {
  const rig = await Rig.open({ key: "k" });
  await rig.run();
  await rig.send(Array.from({ length: 400 }, (_, k) => ({ value: { k, v: "x".repeat(100_000) } })));
  const { promise: hanging, resolve: release } = deferred();
  const openProducer = rig.log.openProducer.bind(rig.log);
  vi.spyOn(rig.log, "openProducer").mockImplementation(async (id) => {
    const producer = await openProducer(id);
    return { close: () => producer.close(), commit: (...args) => hanging.then(() => producer.commit(...args)) };
  });
  const fetches = vi.spyOn(rig.log, "fetch");
  const readUntil = () =>
    Math.max(
      0,
      ...fetches.mock.calls.flatMap(([positions]) =>
        positions.filter(({ topic }) => topic === "in").map(({ offset }) => offset),
      ),
    );
  const run = await startRun(rig.topology, { ...rig.options, once: true });
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect(readUntil()).toBeLessThan(120);
  release();
  await run.done;
  expect(run.counts()[0].records).toBe(400);
});

it.skipIf(!existsSync("/dev/full"))(
  "stops on a full disk with the remedy, and goes on once there is room",
  async () => {
    const folder = temporaryFolder();
    const rig = await Rig.open({ key: "k" });
    await rig.feed({ k: 1, v: "a" });
    await rig.send([{ value: { k: 1, v: "b" } }]);
    const runOnDisk = async () =>
      (await startRun(rig.topology, { ...rig.options, once: true, state: await LevelStores.open(folder) })).done;
    mkdirSync(join(folder, "t/0"), { recursive: true });
    // The first file that a new LevelDB writes. It removes the link when that fails.
    symlinkSync("/dev/full", join(folder, "t/0/MANIFEST-000001"));
    await expect(runOnDisk()).rejects.toThrow(/is full. Free some space/);
    await runOnDisk();
    expect(await rig.show("silver", "v", "sys_is_latest_version")).toEqual(["a false", "b true"]);
  },
);

it("runs its other tasks while one is restoring", async () => {
  const rig = await Rig.open({ key: "k" }, { partitions: 2 });
  await rig.run();
  rig.loseDisk();
  const { promise: restoring, resolve: release } = deferred();
  const fetch = rig.log.fetch.bind(rig.log);
  vi.spyOn(rig.log, "fetch").mockImplementation(async (positions, options) => {
    await (positions[0].topic === "rig.t.changelog" && positions[0].partition === 1 ? restoring : undefined);
    return fetch(positions, options);
  });
  await rig.send(Array.from({ length: 20 }, (_, k) => ({ value: { k } })));
  const run = await startRun(rig.topology, { ...rig.options, once: true });
  await expect.poll(() => run.counts()[0].records).toBeGreaterThan(0);
  expect(run.counts()[0].records).toBeLessThan(20);
  release();
  await run.done;
  expect(run.counts()[0].records).toBe(20);
});
