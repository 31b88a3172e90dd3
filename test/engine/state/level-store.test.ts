import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Level } from "level";
import { describe, expect, it, onTestFinished } from "vitest";
import { startRun } from "../../../src/engine/run.js";
import { LevelStores } from "../../../src/engine/state/level-store.js";
import { OtherFormatError } from "../../../src/engine/state/store.js";
import { CorruptedError } from "../../../src/errors.js";
import { xxh64 } from "../../../src/values/hash.js";
import { sortableInteger } from "../../../src/values/sortable.js";
import { temporaryFolder } from "../../services/process.js";
import { Rig } from "../random/rig.js";

async function openStores() {
  const root = temporaryFolder("store");
  const stores = await LevelStores.open(root);
  onTestFinished(async () => {
    await stores.close();
    rmSync(root, { recursive: true });
  });
  const folder = join(root, "t/0");
  async function using(work) {
    const store = await stores.open("t", 0);
    try {
      return await work(store);
    } finally {
      await store.close();
    }
  }
  async function behindItsBack(work) {
    const db = new Level(folder);
    await work(db);
    await db.close();
  }
  const files = (pattern: RegExp) => readdirSync(folder).filter((name) => pattern.test(name));
  return { root, folder, using, behindItsBack, files };
}

function flip(path: string, at: number, bit = at % 8) {
  const bytes = readFileSync(path);
  bytes[at] ^= 1 << bit;
  writeFileSync(path, bytes);
}

it("gives back text and bytes of any size", async () => {
  const { using } = await openStores();
  const texts = ["", "é😀\0", "\ufeffa", "x".repeat(65_531), "x".repeat(65_532), "é".repeat(100_000)];
  const changes = texts.flatMap((text, index) => [
    [`text${index}`, text],
    [`bytes${index}`, Buffer.from(text)],
  ]);
  await using((store) => store.write(new Map(changes)));
  const keys = changes.map(([key]) => key);
  const expected = texts.flatMap((text) => [text, text]);
  expect(await using((store) => keys.map((key) => store.get(key)))).toEqual(expected);
  expect(await using((store) => store.getMany(keys))).toEqual(expected);
});

it.each(["é", "語", "😀"])("finds a long key of %s after a short one", async (character) => {
  const { using } = await openStores();
  for (const prefix of ["h", "ha", "hab", "habc"]) {
    const key = prefix + character.repeat(100);
    await using((store) => store.write(new Map([[key, "found"]])));
    expect(await using((store) => [store.get("h"), store.get(key)])).toEqual([undefined, "found"]);
  }
});

it.each([
  ["was changed", async (db) => db.put("a", (await db.get("a")).replace("1", "3"))],
  ["belongs to another key", async (db) => db.put("a", await db.get("b"))],
  ["is empty", (db) => db.put("a", "")],
])("refuses a value that %s", async (_, damage) => {
  const { using, behindItsBack } = await openStores();
  await using((store) => store.write(new Map(Object.entries({ a: "1", b: "2" }))));
  await behindItsBack(damage);
  await expect(using((store) => store.get("a"))).rejects.toThrow(CorruptedError);
  await expect(using((store) => store.getMany(["b", "a"]))).rejects.toThrow(CorruptedError);
  expect(await using((store) => store.get("b"))).toBe("2");
});

it.each([
  ["start", 50_000],
  ["middle", 150_000],
])("notices a write that LevelDB dropped from the %s of its log", async (_, at) => {
  const { folder, using, files } = await openStores();
  await using(async (store) => {
    for (const key of ["a", "b", "c"]) {
      await store.write(new Map([[key, key.repeat(100_000)]]));
    }
  });
  flip(join(folder, files(/\.log$/)[0]), at);
  await expect(using(() => {})).rejects.toThrow("has lost a write");
});

it("passes over the file of a compaction that was cut short", async () => {
  const { folder, using, files } = await openStores();
  await using((store) => store.write(new Map([["a", "1"]])));
  await using(() => {});
  writeFileSync(join(folder, "000099.ldb"), readFileSync(join(folder, files(/\.ldb$/)[0])).subarray(0, -20));
  writeFileSync(join(folder, "000100.ldb"), "");
  expect(await using((store) => store.get("a"))).toBe("1");
});

describe("the frames of a large task", () => {
  const block = (number: number) => `s${sortableInteger(number)}`;
  const write = (store, changes) => store.write(new Map(changes));

  it("are read, listed, changed and deleted like the first ones", async () => {
    const { using, files } = await openStores();
    await using((store) => write(store, [[block(1), "a"]]));
    expect(files(/^frames$/)).toEqual([]);
    const keys = [block(1), block(2000), "h1", block(2001), block(2002)];
    await using((store) =>
      write(
        store,
        keys.slice(1).map((key) => [key, key]),
      ),
    );
    await using((store) =>
      write(store, [
        [block(2000), "b"],
        [block(2002), null],
      ]),
    );
    expect(files(/^frames$/)).toEqual(["frames"]);
    const expected = ["a", "b", "h1", block(2001), undefined];
    expect(await using((store) => store.getMany(keys))).toEqual(expected);
    expect(await using((store) => keys.map((key) => store.get(key)))).toEqual(expected);
    expect(await using((store) => store.keys("s", undefined, 2))).toEqual([block(1), block(2000)]);
    expect(await using((store) => store.keys("s", block(2000), 9))).toEqual([block(2001)]);
  });

  it.each([
    ["added", [block(2001), "b"]],
    ["changed", [block(2000), "b"]],
    ["deleted", [block(2000), null]],
  ])("may be ahead of the rest, but not behind it, when one was %s", async (_, change) => {
    const { root, folder, using } = await openStores();
    const [before, after] = [join(root, "before"), join(root, "after")];
    await using((store) => write(store, [[block(2000), "a"]]));
    cpSync(folder, before, { recursive: true });
    await using((store) => write(store, [change]));
    cpSync(folder, after, { recursive: true });
    function assemble(rest: string, frames: string) {
      rmSync(folder, { recursive: true });
      cpSync(rest, folder, { recursive: true, filter: (path) => !path.endsWith("frames") });
      cpSync(join(frames, "frames"), join(folder, "frames"), { recursive: true });
    }

    assemble(before, after);
    expect(await using((store) => store.get(change[0]))).toBe(change[1] ?? undefined);
    assemble(after, before);
    await expect(using(() => {})).rejects.toThrow("has lost a write");
  });

  it("never show an old value for a change that LevelDB dropped from its log", async () => {
    const { folder, using } = await openStores();
    await using(async (store) => {
      await write(store, [[block(2000), "old"]]);
      await write(store, [[block(2000), "x".repeat(100_000)]]);
      await write(store, [[block(2001), "y".repeat(100_000)]]);
    });
    const log = readdirSync(join(folder, "frames")).find((name) => name.endsWith(".log"));
    flip(join(folder, "frames", log), 50_000);
    await expect(using(() => {})).rejects.toThrow("has lost a write");
  });
});

describe("a flipped bit", () => {
  const KEYS = Array.from({ length: 120 }, (_, index) => `h{"customer":${1000 + index}}`);

  /** Two tables and a log, whose writes replace and delete each other's entries. Gives the state after each write. */
  async function fill(using) {
    const states = [KEYS.map(() => undefined)];
    async function write(store) {
      const round = states.length;
      const valueAt = (index) => (index % 7 === round ? null : xxh64(`${round} ${index}`).repeat(80));
      const changes = new Map(KEYS.flatMap((key, index) => (index % round === 0 ? [[key, valueAt(index)]] : [])));
      await store.write(changes);
      states.push(
        KEYS.map((key, index) => (changes.has(key) ? (changes.get(key) ?? undefined) : states.at(-1)[index])),
      );
    }
    await using(write);
    await using(write);
    await using(async (store) => {
      await write(store);
      await write(store);
      await write(store);
    });
    return states;
  }

  it.each([
    ["a table", /\.ldb$/, false],
    ["the name of the manifest", /^CURRENT$/, false],
    // To lose the end of these is like a power loss: the store is whole as of an earlier write, and says so.
    ["the log", /\.log$/, true],
    ["the manifest", /^MANIFEST/, true],
  ])("in %s is noticed or harmless", async (_, pattern, mayBeBehind) => {
    const { root, folder, using, files } = await openStores();
    const states = await fill(using);
    const sound = join(root, "sound");
    cpSync(folder, sound, { recursive: true });
    let noticed = 0;

    for (const name of files(pattern)) {
      const { length } = readFileSync(join(sound, name));
      // The filter, the indexes and the footer are at a table's end.
      const stepAt = (at) => (length - at < 500 ? 7 : 997);
      for (let at = 0; at < length; at += stepAt(at)) {
        rmSync(folder, { recursive: true });
        cpSync(sound, folder, { recursive: true });
        flip(join(folder, name), at);
        try {
          await using(async (store) => {
            // In this order, since a read that would notice the damage must not excuse one before it.
            const listed = await store.keys("h", undefined, 1000);
            const candidates = (mayBeBehind ? states : states.slice(-1)).filter(
              (state) => String(KEYS.filter((_, index) => state[index] !== undefined)) === String(listed),
            );
            expect(candidates, `the keys, after byte ${at} of ${name}`).not.toEqual([]);
            const values = KEYS.map((key) => store.get(key));
            expect(candidates, `the values, after byte ${at} of ${name}`).toContainEqual(values);
            expect(await store.getMany(KEYS)).toEqual(values);
          });
        } catch (error) {
          if (!(error instanceof CorruptedError) || error instanceof OtherFormatError) {
            throw error;
          }
          noticed++;
        }
      }
    }
    expect(noticed).toBeGreaterThan(0);
  });
});

describe("a task rebuilds its store", () => {
  async function runTwice(between, others = []) {
    const root = temporaryFolder("store");
    onTestFinished(() => rmSync(root, { recursive: true }));
    const rig = await Rig.open({ key: "k" });
    const notes = [];
    const logger = { ...rig.options.logger, info: (_, text) => notes.push(text) };
    const run = async () =>
      (await startRun(rig.topology, { ...rig.options, logger, once: true, state: await LevelStores.open(root) })).done;
    await rig.send([...others, { value: { k: 1, v: "a" } }]);
    await run();
    const db = new Level(join(root, "t/0"));
    await between(db);
    await db.close();
    await rig.send([{ value: { k: 1, v: "b" } }]);
    await run();
    const rows = await rig.show("silver", "v", "sys_is_latest_version");
    expect(rows.filter((row) => /^[ab] /.test(row))).toEqual(["a false", "b true"]);
    return { warnings: rig.logs, notes };
  }

  it("with a warning, if a value is damaged", async () => {
    const { warnings } = await runTwice(async (db) => {
      const [[key, value]] = await db.iterator({ gt: "h", lt: "i" }).all();
      await db.put(key, `x${value}`);
    });
    expect(warnings).toEqual([expect.stringContaining("fails its checksum")]);
  });

  it("with a warning, if a frame is missing", async () => {
    const others = Array.from({ length: 8300 }, (_, index) => ({ value: { k: index + 2, v: "other" } }));
    const { warnings } = await runTwice(async (db) => {
      const annex = new Level(join(db.location, "frames"));
      const [last] = await annex.keys({ reverse: true, limit: 1 }).all();
      await annex.batch().del(last).put(`${last}~`, "").write();
      await annex.close();
    }, others);
    expect(warnings).toEqual([expect.stringContaining("incomplete")]);
  });

  it.each(["", "2"])("calmly, if a release with the format %j has written to it since", async (format) => {
    const { warnings, notes } = await runTwice(async (db) => {
      const [link] = await db.keys({ gt: "\x01link ", limit: 1 }).all();
      await db.batch().del(link).put("\x01link 99", format).put("!progress", "{}").write();
    });
    expect(warnings).toEqual([]);
    expect(notes).toContain("t/0: Another release of Cupel wrote the local state. It is rebuilt from the changelog.");
  });
});
