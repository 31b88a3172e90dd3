import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { requeue } from "../../../src/engine/operations/requeue.js";
import { statusOfTasks } from "../../../src/engine/operations/status.js";
import { landing } from "./landing.js";

const FAR_DAY = 47_000;

describe("an extract that is out of order", () => {
  it.each([
    ["its time", "b.csv", 5, "c.csv", 2],
    ["its number", "10.csv", 1, "9.csv", 2],
    ["a date in its name", "c-2024-02-01.csv", 1, "c-2024-01-31.csv", 2],
    ["a date with the day first", "c 01-02-2024.csv", 1, "c 31-01-2024.csv", 1],
  ])("by %s gets a warning", async (_, first, firstDay, second, secondDay) => {
    const { rig, load } = await landing({ extract: "full" });
    await load(first, firstDay, "k,v\n1,new\n");
    await load(second, secondDay, "k,v\n1,old\n");
    expect(rig.logs).toEqual([expect.stringMatching(/seems older than.*dated_names/)]);
  });

  it("gets one without `extract: full` too, but only among files of one series", async () => {
    const { rig, load } = await landing();
    await load("east.csv", 9, "k,v\n1,a\n");
    await load("west2.csv", 2, "k,v\n2,new\n");
    await load("west1.csv", 3, "k,v\n2,old\n");
    expect(rig.logs).toEqual([expect.stringContaining("west1.csv seems older than in/west2.csv")]);
  });

  it("is put in its place by the remedy that the warning names", async () => {
    const { rig, write, move, configure, rebuild, current } = await landing({ extract: "full" });
    write("01-02-2024.csv", 2, "k,v\n1,february\n");
    write("31-01-2024.csv", 1, "k,v\n1,january\n");
    await rig.run();
    move("01-02-2024.csv", "2024-02-01.csv");
    move("31-01-2024.csv", "2024-01-31.csv");
    await configure({ dated_names: true });
    await rebuild();
    expect(await current()).toBe("1=february");
    expect((await rig.show("silver", "sys_valid_from")).map((time) => time.slice(0, 10))).toEqual([
      "2024-01-31",
      "2024-02-01",
    ]);
  });

  it("waits if its name is dated in the future", async () => {
    const { rig, write, load, current } = await landing({ extract: "full", dated_names: true });
    write("2924-01-02.csv", 1, "k,v\n1,typo\n");
    await load("2024-01-03.csv", 2, "k,v\n1,right\n");
    expect([await current(), rig.logs]).toEqual([
      "1=right",
      [expect.stringContaining("2924-01-02.csv is dated in the future")],
    ]);
  });

  it("gets the present time if its own lies in the future", async () => {
    const { rig, load } = await landing({ extract: "full" });
    await load("1.csv", FAR_DAY, "k,v\n1,a\n");
    expect(Date.parse((await rig.rows("silver"))[0].sys_valid_from)).toBeLessThanOrEqual(Date.now());
    expect(rig.logs).toEqual([expect.stringContaining("in the future")]);
  });
});

describe("what one file settles", () => {
  const NUMBERS = { schema: "v DECIMAL(9,3)" };

  it.each([
    [NUMBERS, "1.234,5", "2.500", "1=1234.5 2=2500"],
    [NUMBERS, "1.5", "2,500", "1=1.5 2=2500"],
    [{ schema: "v DATE" }, "31/01/2024", "01/02/2024", "1=2024-01-31 2=2024-02-01"],
  ])(
    "holds for the next, also after a take-over, an upgrade and replays: %j %s",
    async (source, clear, ambiguous, expected) => {
      for (const isOld of [false, true]) {
        const { rig, load, current, rebuild, asFormatOne } = await landing(source);
        await load("1.csv", 1, `k;v\n1;${clear}\n`);
        await load("2.csv", 2, "k;v\n");
        await (isOld ? asFormatOne() : rebuild("bronze"));
        rig.loseDisk();
        await load("3.csv", 3, `k;v\n2;${ambiguous}\n`);
        expect(await current()).toBe(expected);
        await rebuild();
        expect([await current(), rig.logs]).toEqual([expected, []]);
      }
    },
  );

  it.each(["requeue", "replay"])("holds in a %s of a value that did not fit", async (command) => {
    const { rig, load, configure, current, rebuild } = await landing({ schema: "v DECIMAL(4,3)" });
    await load("1.csv", 1, "k;v\n1;1,5\n");
    await load("2.csv", 2, "k;v\n2;2.500\n");
    await configure(NUMBERS);
    await (command === "requeue" ? requeue(rig.topology, "t", rig.options) : rebuild("bronze"));
    expect(await current()).toBe("1=1.5 2=2500");
  });

  it("is reported if a file contradicts it, and then holds no longer", async () => {
    const { rig, load, current, codes } = await landing({ schema: "v DATE" });
    await load("1.csv", 1, "k,v\n1,31/01/2024\n");
    await load("2.csv", 2, "k,v\n2,01/31/2024\n3,01/02/2024\n");
    expect(rig.logs).toEqual([expect.stringMatching(/2.csv shows the date_order "mdy".*"dmy"/)]);
    await load("3.csv", 3, "k,v\n4,01/02/2024\n");
    expect([await current(), await codes()]).toEqual(["1=2024-01-31 2=2024-01-31 3=2024-01-02", ["type_mismatch"]]);
  });

  it("keeps half a character from passing for Windows-1252, and a code page is named", async () => {
    const { rig, load, current, codes } = await landing();
    await load("1.csv", 1, "k,v\n1,Zoë\n");
    await load("2.csv", 2, Buffer.from("k,v\n2,a\n3,Zoë").subarray(0, -1));
    expect([await codes(), rig.logs]).toEqual([["invalid_encoding"], []]);
    await load("3.csv", 3, Buffer.from("k,v\n4,Zoë\n", "latin1"));
    expect(await current()).toBe("1=Zoë 2=a 4=Zoë");
    expect(rig.logs).toEqual([
      expect.stringContaining('shows the encoding "windows-1252"'),
      expect.stringContaining("Windows-1252 is guessed"),
    ]);
  });
});

describe("a full extract", () => {
  it.each([
    [{}, "1.23457E+15"],
    [{ schema: "k BIGINT" }, "1,23457E+15"],
  ])("under %j refuses the key %s for good, and deletes nothing", async (source, rounded) => {
    const { rig, load, current, codes } = await landing({ extract: "full", ...source });
    await load("1.csv", 1, "k;v\n1234567890123456;a\n");
    await load("2.csv", 2, `k;v\n${rounded};a\n7;1.5E+15\n`);
    await requeue(rig.topology, "t", rig.options);
    expect([await current(), await codes()]).toEqual(["1234567890123456=a 7=1.5E+15", ["rounded_key"]]);
  });

  it.each([
    ["select", { select: ["no AS k", "v"] }, {}],
    ["renames", {}, { renames: { k: "no" } }],
  ])("with a rounded key is refused also where %s names that column otherwise", async (_, source, flow) => {
    const { load, codes } = await landing({ extract: "full", ...source }, flow);
    await load("1.csv", 1, "no,v\n1.23457E+15,a\n");
    expect(await codes()).toEqual(["rounded_key"]);
  });

  it.each([
    [400, 400, 1],
    [5, 5, 1],
    [400, 200, 0],
  ])("of %i keys, of which %i are new, gets %i warnings", async (count, shift, warnings) => {
    const { rig, load } = await landing({ extract: "full" });
    const extract = (first) => `k\n${Array.from({ length: count }, (_, index) => first + index).join("\n")}\n`;
    await load("1.csv", 1, extract(0));
    await load("2.csv", 2, extract(shift));
    expect(rig.logs).toEqual(Array(warnings).fill(expect.stringContaining("replaces nearly all keys of in/1.csv")));
  });

  it.each([
    ["seems older", 1, "k\n1\n2\n"],
    ["replaced nearly all keys", 6, "k\n7\n8\n9\n"],
    ["deletes and replaces nothing", 6, "k\n"],
  ])("that %s shows in the status until the next one", async (doubt, day, content) => {
    const { rig, load } = await landing({ extract: "full" });
    const notes = async () => (await statusOfTasks(rig.topology, rig.log)).map(({ note }) => note ?? "").join("");
    await load("1.csv", 5, "k\n1\n2\n3\n");
    await load("2.csv", day, content);
    expect(await notes()).toContain(`the last file ${doubt}`);
    await load("3.csv", 7, "k\n1\n7\n");
    expect(await notes()).toBe("");
  });

  it("does not delete the key of a row that is too large", async () => {
    const { load, current, codes } = await landing({ extract: "full" });
    await load("1.csv", 1, "k,v\n1,a\n2,b\n");
    await load("2.csv", 2, `k,v\n1,a\n2,x${"\x01".repeat(1_200_000)}\n`);
    expect([await current(), await codes()]).toEqual(["1=a 2=b", ["too_large"]]);
  });

  it("that expands too far loads no row, and loads once it is delivered sound", async () => {
    const { rig, load, current, codes } = await landing({ extract: "full" });
    await load("1.csv.gz", 1, gzipSync(`k,v\n${"1,a\n".repeat(9_000_000)}`));
    expect([await rig.rows("bronze"), await codes()]).toEqual([[], ["expands_too_far"]]);
    await load("1.csv.gz", 2, gzipSync("k,v\n1,a\n"));
    expect([await current(), await codes()]).toEqual(["1=a", []]);
  });
});
