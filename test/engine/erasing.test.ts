import { mkdirSync, mkdtempSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Control } from "../../src/engine/control/control.js";
import { hashOfKey } from "../../src/engine/control/forgotten.js";
import { loadedFileKey } from "../../src/engine/input/loaded-files.js";
import { forget } from "../../src/engine/operations/forget.js";
import { parseStart } from "../../src/engine/replay/parse-start.js";
import { replay } from "../../src/engine/replay/replay.js";
import { startRun } from "../../src/engine/run.js";
import { MemoryStores } from "../../src/engine/state/memory-store.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { lastMessage, messagesOf } from "../../src/log/scan.js";
import { Rig, second } from "./random/rig.js";

const FLOW = { key: "k", sequence_by: "at" };
const row = (k, v, at = 1) => ({ k, v, at: second(at) });

const erase = (rig: Rig, key: string) => forget(rig.topology, "t", key, { ...rig.options, state: new MemoryStores() });
const rebuild = (rig: Rig, from: string, options = {}) =>
  replay(rig.topology, "t", { ...rig.options, from: parseStart(from, false), overwrite: true, ...options });

/** The column `v` in bronze, which silver must agree with. */
async function values(rig: Rig, name = rig.name) {
  rig.isCompacted = true;
  const of = async (layer) => (await rig.rows(layer, { ...rig.topology, name })).map(({ v }) => v).sort();
  expect(await of("silver")).toEqual(await of("bronze"));
  return (await of("bronze")).join(" ");
}

async function storedText(rig: Rig) {
  const { topics, tasks } = (await Control.read(rig.log, rig.name)).manifestOf("t");
  let text = "";
  for (const topic of [topics.bronze, topics.silver.silver, topics.quarantine, topics.changelog]) {
    for (let partition = 0; partition < tasks; partition++) {
      for await (const messages of messagesOf(rig.log, { topic, partition })) {
        text += messages.map(({ value }) => String(value)).join();
      }
    }
  }
  return text;
}

/** Runs the action just before the first producer of that id is opened. */
function beforeProducer(rig: Rig, id: string, action: () => Promise<unknown>, skipped = 0) {
  const openProducer = rig.log.openProducer.bind(rig.log);
  let seen = 0;
  vi.spyOn(rig.log, "openProducer").mockImplementation(async (opened) => {
    if (opened === id && seen++ === skipped) {
      await action();
    }
    return openProducer(opened);
  });
}

async function fileRig(source = {}) {
  const baseDir = mkdtempSync(join(tmpdir(), "cupel-erasing-"));
  onTestFinished(() => rmSync(baseDir, { recursive: true }));
  const rig = await Rig.open({ key: "k", source: { files: "**/*.csv", ...source } }, { baseDir });
  const write = (name: string, seconds: number, ...lines: string[]) => {
    writeFileSync(join(baseDir, name), `k,v\n${lines.join("\n")}\n`);
    utimesSync(join(baseDir, name), seconds, seconds);
  };
  return { rig, write, baseDir };
}

describe("a key that the messages name", () => {
  async function open(keyOf) {
    const rig = await Rig.open({ source: { topic: "in", envelope: "debezium" } });
    const keys = [keyOf(2, 1), keyOf(1, 2)];
    await rig.send(keys.map((key, v) => ({ key, value: { op: "c", after: { ...key, v }, source: { ts_ms: 1 } } })));
    await rig.run();
    return rig;
  }

  it("needs names if sorting has changed its order", async () => {
    const rig = await open((order_id, line_no) => ({ order_id, line_no }));
    await expect(erase(rig, "2,1")).rejects.toThrow("line_no=VALUE,order_id=VALUE");
    expect(await values(rig)).toBe("0 1");
    expect(await erase(rig, "order_id=2,line_no=1")).toBe('{"line_no":1,"order_id":2}');
    expect(await values(rig)).toBe("1");
  });

  it("needs none if it has not", async () => {
    const rig = await open((a, b) => ({ a, b }));
    expect(await erase(rig, "2,1")).toBe('{"a":2,"b":1}');
  });
});

describe("a forget that is killed", () => {
  it("at any write has either not begun, or is finished by the next run", async () => {
    const outcomes = new Set();
    for (let writes = 0, isKilled = true; isKilled; writes++) {
      const rig = await Rig.open(FLOW, { partitions: 2 });
      await rig.feed(row("gone", "secret1"), row("gone", "secret2", 2), row("kept", "a"));
      let left = writes;
      const mortal = (owner, method) => {
        const original = owner[method].bind(owner);
        vi.spyOn(owner, method).mockImplementation(async (...args) => {
          if (left-- <= 0) {
            throw new Error("killed");
          }
          const result = await original(...args);
          return method === "openProducer" ? mortal(result, "commit") : result;
        });
        return owner;
      };
      for (const method of ["append", "openProducer", "compact", "trim"]) {
        mortal(rig.log, method);
      }
      isKilled = await erase(rig, "gone").then(
        () => false,
        () => true,
      );
      vi.restoreAllMocks();
      await rig.feed(row("gone", "later", 3));
      outcomes.add(`${writes > 0} ${await values(rig)} ${(await storedText(rig)).includes("secret")}`);
    }
    expect([...outcomes]).toEqual(["false a later secret1 secret2 true", "true a later false"]);
  });

  it("under the first release is finished too, and what came after it stays", async () => {
    const rig = await Rig.open(FLOW, { partitions: 2 });
    await rig.feed(row("gone", "secret"), row("kept", "a"), row("gone", "later", 2), row("back", "b"));
    const control = await Control.read(rig.log, "rig");
    for (const key of ['{"k":"gone"}', '{"k":"back"}']) {
      const reach = { endOffsets: { "0-0": 2, "0-1": 0 }, lastFileNumber: 0, atMs: Date.now() };
      await control.append([
        { type: "erasure", flow: "t", erasure: { keyHash: hashOfKey(key), keyColumns: ["k"], ...reach } },
      ]);
    }
    await rig.run();
    expect(await values(rig)).toBe("a b later");
    expect((await rig.events("bronze")).filter(({ key }) => key.includes("back"))).toHaveLength(1);
  });
});

describe("an erased key stays away", () => {
  const INPUT = [row("gone", "secret"), row("kept", "a")];

  it.each([
    ["start", FLOW],
    ["bronze", FLOW],
    ["bronze", { ...FLOW, key: "at" }],
  ])("if it is erased during a replay in place from %s under %j", async (from, flow) => {
    const rig = await Rig.open(FLOW);
    await rig.feed(...INPUT);
    const { topology } = rig;
    await rig.configure(flow);
    // The rebuilt flow has every row by the time that the replay wants to replace the live one.
    const append = rig.log.append.bind(rig.log);
    const spy = vi.spyOn(rig.log, "append").mockImplementation(async (outbox) => {
      const [{ end }] = await rig.log
        .bounds([{ topic: "rig.replay.t.bronze", partition: 0 }])
        .catch(() => [{ end: 0 }]);
      if (end > 0) {
        spy.mockRestore();
        await forget(topology, "t", "gone", { ...rig.options, state: new MemoryStores() });
      }
      return append(outbox);
    });
    await rebuild(rig, from, { inPlace: true });
    expect(await values(rig)).toBe("a");
    expect(await storedText(rig)).not.toContain("secret");
  });

  it("from a replay beside that was made before, or is under way", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed(...INPUT, row("other", "b"));
    await rebuild(rig, "start", { as: "old" });
    await erase(rig, "gone");
    expect(await values(rig, "old")).toBe("a b");

    beforeProducer(rig, "new.t.0", () => erase(rig, "other"), 1);
    await rebuild(rig, "bronze", { as: "new" });
    expect([await values(rig, "old"), await values(rig, "new")]).toEqual(["a", "a"]);
  });

  it("from a replay beside under another key, once that runs", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed(...INPUT);
    await rig.configure({ ...FLOW, key: "at" });
    const { name } = await rebuild(rig, "start");
    const beside = await Rig.open({ ...FLOW, key: "at" }, { log: rig.log, name });
    await rig.configure(FLOW);
    await erase(rig, "gone");
    expect(rig.logs).toContainEqual(expect.stringContaining("--name rig-replay"));
    await (await startRun(beside.topology, { ...beside.options, once: true })).done;
    expect(await values(beside)).toBe("a");
  });

  it("when the source topic has been made anew", async () => {
    const rig = await Rig.open(FLOW);
    await rig.feed(...INPUT);
    await erase(rig, "gone");
    await rig.log.deleteTopics(["in"]);
    await rig.log.createTopics([{ name: "in", partitions: 1, config: {} }]);
    const later = { value: row("gone", "later", 2), atMs: Date.now() + 60_000 };
    await rig.send([later, { value: row("kept", "a") }, { value: row("gone", "secret") }]);
    await rebuild(rig, "start");
    expect(await values(rig, "rig-replay")).toBe("a later");
  });

  it("when its file had not been read, or is moved, or its column becomes a number", async () => {
    const { rig, write, baseDir } = await fileRig({ schema: "k STRING" });
    write("1.csv", 1, "07,secret1", "8,a");
    await rig.run();
    write("2.csv", 2, "07,secret2", "8,b");
    await erase(rig, "07");
    write("3.csv", 3, "07,later");
    await rig.run();
    expect(await values(rig)).toBe("a b later");

    mkdirSync(join(baseDir, "archive"));
    renameSync(join(baseDir, "1.csv"), join(baseDir, "archive/1.csv"));
    await rig.configure({ key: "k", source: { files: "**/*.csv", schema: "k INT" } });
    await rebuild(rig, "start");
    expect(await values(rig, "rig-replay")).toBe("a b later");
  });

  it("when files are numbered anew, while a later file loads", async () => {
    const { rig, write } = await fileRig();
    write("1.csv", 1, "kept,a");
    write("2.csv", 2, "gone,secret");
    await rig.run();
    await erase(rig, "gone");
    await rig.log.deleteTopics(["rig.t.changelog"]);
    write("1b.csv", 3, "gone,later");
    await rebuild(rig, "bronze", { inPlace: true });
    expect(await values(rig)).toBe("a later");
  });

  it("from quarantine, where a message that gave no record shows it", async () => {
    const rig = await Rig.open(FLOW, { partitions: 2 });
    await rig.send([
      { key: { k: "gone" }, value: "{secret" },
      { key: { k: "kept" }, value: "{broken" },
    ]);
    await rig.feed(...INPUT);
    await erase(rig, "gone");
    rig.isCompacted = true;
    expect(await rig.show("quarantine", "raw_preview")).toEqual(["{broken"]);
    await rebuild(rig, "start", { inPlace: true });
    expect(await rig.show("quarantine", "raw_preview")).toEqual(["{broken"]);
  });
});

describe("a replay in place of a file that was overwritten", () => {
  const REFUSAL = /1\.csv has changed since it was loaded.*--from bronze/;

  it.each([
    ["no run has noticed", 2, false],
    ["a run has noticed", 2, true],
    ["it kept its size and time", 1, true],
  ])("is refused if %s, until the original is back", async (_, seconds, runs) => {
    const { rig, write } = await fileRig();
    write("1.csv", 1, "1,monday");
    await rig.run();
    write("1.csv", seconds, "1,friday");
    if (runs) {
      await rig.run();
    }
    await expect(rebuild(rig, "start", { inPlace: true })).rejects.toThrow(REFUSAL);
    await rebuild(rig, "bronze", { inPlace: true });
    await expect(rebuild(rig, "start", { inPlace: true })).rejects.toThrow(REFUSAL);
    write("1.csv", 3, "1,monday");
    await rebuild(rig, "start", { inPlace: true });
    expect(await values(rig)).toBe("monday");
  });

  it("is refused if the first release noticed, and kept only the new digest", async () => {
    const { rig, write } = await fileRig();
    write("1.csv", 1, "1,monday");
    await rig.run();
    write("1.csv", 2, "1,friday");
    await rig.run();
    const key = loadedFileKey(0, "1.csv");
    const stored = await lastMessage(rig.log, { topic: "rig.t.changelog", partition: 0 }, key);
    const outbox = new Outbox(Date.now());
    const { number, timeMs, isLoaded, seenAs } = JSON.parse(`${stored.value}`);
    outbox.to("rig.t.changelog", 0).add(key, JSON.stringify({ number, timeMs, isLoaded, seenAs }));
    await rig.log.append(outbox);
    await expect(rebuild(rig, "start", { inPlace: true })).rejects.toThrow(REFUSAL);
  });

  it("is refused if that happens during the replay", async () => {
    const { rig, write } = await fileRig();
    write("1.csv", 1, "1,monday");
    await rig.run();
    beforeProducer(rig, "rig.replay.t.0", async () => write("1.csv", 2, "1,friday"));
    await expect(rebuild(rig, "start", { inPlace: true })).rejects.toThrow("changed during the replay");
    expect(await values(rig)).toBe("monday");
  });

  it("loses nothing without the changelog, and the notice keeps its reason", async () => {
    const { rig, write } = await fileRig();
    write("1.csv", 1, "1,monday");
    await rig.run();
    write("1.csv", 2, "1,friday");
    await rig.run();
    await rig.log.deleteTopics(["rig.t.changelog"]);
    await expect(rebuild(rig, "start", { inPlace: true })).rejects.toThrow(REFUSAL);
    await rebuild(rig, "bronze", { inPlace: true });
    expect(await values(rig)).toBe("monday");
    expect((await rig.rows("quarantine")).map((it) => it.sys_dq_messages[0].error_code)).toEqual(["file_changed"]);
  });
});
