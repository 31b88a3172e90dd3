import { describe, expect, it } from "vitest";
import { MemoryStore } from "../../../src/engine/state/memory-store.js";
import { Overlay } from "../../../src/engine/state/overlay.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { Random } from "../random/random.js";
import { Rig, START_MS, second, withoutRunColumns } from "../random/rig.js";

describe("an overlay that reads ahead", () => {
  async function overlayOf(entries) {
    const store = new MemoryStore();
    await store.write(new Map(Object.entries(entries)));
    const overlay = new Overlay(store);
    const commit = async () => {
      await store.write(overlay.seal());
      overlay.release();
    };
    return { store, overlay, commit };
  }

  it("answers without the store, also for a key that is not there", async () => {
    const { store, overlay } = await overlayOf({ a: "old" });
    expect(await overlay.readAhead(["a", "b"])).toEqual(["old"]);
    store.get = () => expect.fail("The store was read again.");
    expect([overlay.get("a"), overlay.get("b")]).toEqual(["old", undefined]);
  });

  it("shows a later change, before and after its commit", async () => {
    const { overlay, commit } = await overlayOf({ a: "old", b: "old" });
    await overlay.readAhead(["a", "b"]);
    overlay.put("a", "new");
    overlay.delete("b");
    expect([overlay.get("a"), overlay.get("b")]).toEqual(["new", undefined]);
    await commit();
    expect([overlay.get("a"), overlay.get("b")]).toEqual(["new", undefined]);
  });

  it("drops an answer that a commit has overtaken", async () => {
    const { store, overlay, commit } = await overlayOf({ a: "old" });
    let answer = () => {};
    store.getMany = () =>
      new Promise((resolve) => {
        answer = () => resolve(["old"]);
      });
    const reading = overlay.readAhead(["a"]);
    overlay.put("a", "new");
    await commit();
    answer();
    await reading;
    expect(overlay.get("a")).toBe("new");
  });

  it("does not read a key whose change is on its way to the store", async () => {
    const { store, overlay } = await overlayOf({ a: "old" });
    overlay.put("a", "new");
    const changes = overlay.seal();
    await overlay.readAhead(["a"]);
    await store.write(changes);
    overlay.release();
    expect(overlay.get("a")).toBe("new");
  });
});

describe("a flow whose keys miss the cache", () => {
  const KEYS = 1500;
  const random = new Random(7);
  const inserts = Array.from({ length: KEYS }, (_, id) => ({ id, value: 0, at: second(100) }));
  const changes = Array.from({ length: 2 * KEYS }, () => ({
    id: random.below(KEYS),
    value: random.below(3),
    at: second(random.below(200)),
  }));

  async function send(rig: Rig, rows, atMs: number) {
    const outbox = new Outbox(atMs);
    for (const row of rows) {
      outbox.to("in", 0).add(null, JSON.stringify(row));
    }
    await rig.log.append(outbox);
  }

  /** A new run starts with an empty cache. */
  async function tablesOf(beforeRestart?: (store) => void) {
    const rig = await Rig.open({ key: ["id"], sequence_by: ["at"] });
    await send(rig, inserts, START_MS);
    if (beforeRestart !== undefined) {
      await rig.run();
      beforeRestart(await rig.stores.open("t", 0));
    }
    await send(rig, changes, START_MS + 1000);
    await rig.run();
    return [withoutRunColumns(await rig.rows("bronze")), withoutRunColumns(await rig.rows("silver"))];
  }

  it.each([
    ["succeeds", (store, keys) => keys.map((key) => store.get(key))],
    ["fails", () => Promise.reject(new Error("The disk failed."))],
  ])("makes the same tables when reading ahead %s", async (_, read) => {
    let keysRead = 0;
    const cold = await tablesOf((store) => {
      store.getMany = async (keys) => {
        keysRead += keys.length;
        return read(store, keys);
      };
    });
    expect(keysRead).toBeGreaterThan(KEYS / 4);
    expect(cold).toEqual(await tablesOf());
  });
});
