import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { FileContents } from "../../../src/engine/input/file-contents.js";
import { forget } from "../../../src/engine/operations/forget.js";
import { MemoryStores } from "../../../src/engine/state/memory-store.js";
import { landing } from "./landing.js";

const [OLD, NEW] = ["k,v\n1,old\n", "k,v\n1,new\n2,added\n"];

async function twoExtracts(source = {}) {
  const folder = await landing({ extract: "full", ...source });
  folder.write("1.csv", 1, OLD);
  await folder.load("2.csv", 2, NEW);
  return folder;
}

describe("a loaded file", () => {
  it.each([
    ["moved", "archive/1.csv", 1, OLD, true],
    ["moved across disks", "archive/2024/1.csv", 9, OLD, true],
    ["renamed", "january.csv", 1, OLD, true],
    ["renamed out of its series", "1_2024-06-05.csv", 9, OLD, true],
    ["marked as done", "1.csv.done", 9, OLD, true],
    ["compressed", "1.csv.gz", 9, gzipSync(OLD), true],
    ["copied", "backup/1.csv", 9, OLD, false],
    ["copied beside", "1 - Copy.csv", 9, OLD, false],
    ["copied with its time", "spare.csv", 1, OLD, false],
    ["copied with its time under the next number", "3.csv", 1, OLD, false],
    ["compressed and kept", "1.csv.gz", 9, gzipSync(OLD), false],
  ])("that is %s does not load again, and serves a replay", async (_, name, day, content, isGone) => {
    const { rig, load, remove, tables, rebuild } = await twoExtracts();
    const before = await tables();
    if (isGone) {
      remove("1.csv");
    }
    await load(name, day, content);
    rig.loseDisk();
    await rig.run();
    expect(await tables()).toEqual(before);
    await rebuild();
    if (!isGone) {
      remove("1.csv");
      await rebuild();
    }
    await rebuild("bronze");
    await rig.run();
    expect(await tables()).toEqual(before);
    remove(name);
    await expect(rebuild()).rejects.toThrow("is gone");
  });

  it("is found by a replay that is the first to see it moved", async () => {
    const { rig, move, tables, rebuild } = await twoExtracts();
    const before = await tables();
    move("1.csv", "z/first.csv");
    await rebuild();
    await rig.run();
    expect(await tables()).toEqual(before);
  });

  it("keeps its date under dated_names, when an archive gives it another", async () => {
    const { rig, write, move, current, rebuild } = await landing({ extract: "full", dated_names: true });
    write("2024-01-01/c.csv", 1, OLD);
    write("2024-01-02/c.csv", 2, NEW);
    await rig.run();
    move("2024-01-01/c.csv", "archive/2024-03-01/c.csv");
    await rig.run();
    await rebuild();
    expect(await current()).toBe("1=new 2=added");
  });

  it("frees its name when it is moved, also in a rotation", async () => {
    const { rig, load, move, rebuild } = await landing({ extract: "full" });
    await load("c.csv", 1, "k,v\n1,a\n");
    move("c.csv", "c.1.csv");
    await load("c.csv", 2, "k,v\n1,b\n");
    move("c.1.csv", "c.2.csv");
    move("c.csv", "c.1.csv");
    await load("c.csv", 3, "k,v\n1,a\n");
    await rebuild();
    expect(await rig.show("bronze", "sys_job_id", "v", "sys_source_file_name")).toEqual([
      "1 a c.csv",
      "2 b c.csv",
      "3 a c.csv",
    ]);
    expect(rig.logs).toEqual([]);
  });

  it.each([
    ["moved", "1.csv", OLD, "old/1.csv", OLD, false],
    ["compressed", "1.csv", OLD, "1.csv.gz", gzipSync(OLD), false],
    ["unpacked", "1.csv.gz", gzipSync(OLD), "1.csv", OLD, false],
    ["unpacked elsewhere after a run", "1.csv.gz", gzipSync(OLD), "plain.csv", OLD, true],
  ])("of format 1 that is %s does not load again", async (_, name, content, newName, newContent, runs) => {
    const { rig, write, load, remove, asFormatOne, current } = await landing({ extract: "full" });
    write(name, 1, content);
    await load("2.csv", 2, NEW);
    await asFormatOne();
    if (runs) {
      await rig.run();
    }
    remove(name);
    await load(newName, 1, newContent);
    expect([await current(), rig.logs]).toEqual(["1=new 2=added", []]);
  });

  it("is known by its name and time where only bronze remembers it", async () => {
    const { rig, move, rebuild, current } = await twoExtracts();
    await rig.log.deleteTopics(["rig.t.changelog"]);
    await rebuild("bronze");
    move("1.csv", "old/1.csv");
    await rig.run();
    expect(await current()).toBe("1=new 2=added");
  });

  it("is not read again by later runs, and a move reads only the moved files", async () => {
    const { rig, write, move } = await landing();
    for (let day = 1; day <= 30; day++) {
      write(`${day}.csv`, day, OLD);
    }
    await rig.run();
    const identify = vi.spyOn(FileContents.prototype, "identify");
    onTestFinished(() => identify.mockRestore());
    move("7.csv", "old/7.csv");
    await rig.run();
    await rig.run();
    expect(identify.mock.calls.map(([file]) => file.path)).toEqual(["in/old/7.csv"]);
    expect(await rig.rows("bronze")).toHaveLength(30);
  });
});

describe("an extract that returns to old content", () => {
  it.each([
    [["1.csv", "2.csv", "3.csv"], [1, 1, 1], false],
    [["1.csv", "2.csv", "3.csv"], [1, 2, 3], true],
    [["day1/c.csv", "day2/c.csv", "day3/c.csv"], [1, 2, 3], true],
    [["mon/c.csv", "tue/c.csv", "wed/c.csv"], [1, 2, 3], false],
    [["mon.csv", "tue.csv", "wed.csv"], [1, 2, 3], true],
    [["c.csv", "c (1).csv", "c (2).csv"], [1, 2, 3], false],
  ])("loads, as %j on the days %j", async (names, days, isCleared) => {
    const { load, remove, current } = await landing({ extract: "full" });
    await load(names[0], days[0], OLD);
    await load(names[1], days[1], NEW);
    if (isCleared) {
      remove(names[0]);
    }
    await load(names[2], days[2], OLD);
    expect(await current()).toBe("1=old");
  });

  it("gets a warning if its name does not explain it", async () => {
    const { rig, load } = await twoExtracts();
    await load("other.csv", 3, OLD);
    expect(rig.logs).toEqual([expect.stringContaining("in/other.csv has the content of in/1.csv")]);
  });
});

describe("under overwrites: load", () => {
  const versions = (rig) => rig.show("bronze", "sys_job_id", "k", "v", "sys_is_deleted");

  it("each new content is a load, and a touch is none", async () => {
    const { rig, load, rebuild, tables } = await landing({ extract: "full", overwrites: "load" });
    await load("c.csv", 1, "k,v\n1,a\n");
    await load("c.csv", 1, "k,v\n1,b\n");
    await load("c.csv", 2, "k,v\n1,b\n");
    await load("c.csv", 3, "k,v\n1,a\n");
    await load("c.csv", 4, "k,v\n1,a\n2,c\n");
    expect(await versions(rig)).toEqual(["1 1 a false", "2 1 b false", "3 1 a false", "4 1 a false", "4 2 c false"]);

    const before = await tables();
    await expect(rebuild()).rejects.toThrow(/c.csv has been overwritten.*--from bronze/);
    await rebuild("bronze");
    await rig.run();
    expect([await tables(), rig.logs]).toEqual([before, []]);
  });

  it("a replay finds the earlier contents in an archive", async () => {
    const { load, write, rebuild, tables } = await landing({ extract: "full", overwrites: "load" });
    await load("c.csv", 1, OLD);
    await load("c.csv", 2, NEW);
    const before = await tables();
    write("archive/monday.csv.gz", 1, gzipSync(OLD));
    await rebuild();
    expect(await tables()).toEqual(before);
  });

  it.each([false, true])("a change that was reported before loads (format 1: %s)", async (isOld) => {
    const { rig, load, configure, current, asFormatOne } = await landing();
    await load("c.csv", 1, OLD);
    await load("c.csv", 2, NEW);
    if (isOld) {
      await asFormatOne();
    }
    await configure({ overwrites: "load" });
    await rig.run();
    expect(await current()).toBe("1=new 2=added");
  });

  it("a forgotten key stays out of the content that is there, and returns with a later one", async () => {
    const { rig, load, write, current } = await landing({ overwrites: "load" });
    await load("c.csv", 1, OLD);
    write("c.csv", 2, NEW);
    await forget(rig.topology, "t", "1", { ...rig.options, state: new MemoryStores() });
    rig.isCompacted = true;
    await rig.run();
    expect(await current()).toBe("2=added");
    await load("c.csv", 3, "k,v\n1,back\n");
    expect(await current()).toBe("1=back 2=added");
  });
});
