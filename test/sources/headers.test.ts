import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { Rig } from "../engine/random/rig.js";
import { folderWith, read, readItems, shown } from "./harness.js";

/** A flow over files that are delivered one at a time. */
async function landing(source: object = {}, extension = "csv") {
  const baseDir = folderWith({});
  const rig = await Rig.open({ source: { files: `*.${extension}`, ...source }, key: "id" }, { baseDir });
  const deliver = (number: number, content: string) => {
    const path = join(baseDir, `${number}.${extension}`);
    writeFileSync(path, content);
    utimesSync(path, number, number);
    return rig.run();
  };
  const columns = async () => {
    const names = (await rig.rows("silver")).flatMap((row) => Object.keys(row));
    return [...new Set(names)].filter((name) => !name.startsWith("sys_"));
  };
  return { rig, deliver, columns };
}

describe("a row under the header", () => {
  const HEADER = "id,name,weight,born\n";
  const BODY = "a,Ann,71.5,1990-01-31\nb,Bo,80,1985-12-03\nc,Cy,55,2001-07-15\n";

  test.each([
    ",,kg,",
    "-,-,kg,-",
    "Unit,,[kg/m²],",
    ",,in EUR,",
    ",,%,yyyy-mm-dd",
    ",,(°C),",
    "text,text,decimal,date",
    "Code,Full name,kg,DD.MM.YYYY",
  ])("such as %s is quarantined as units, with a warning", async (units) => {
    const { rig, deliver } = await landing();
    await deliver(1, `${HEADER}${units}\n${BODY}`);
    expect(await rig.show("silver", "id")).toEqual(["a", "b", "c"]);
    expect(JSON.stringify(await rig.rows("quarantine"))).toContain("units_row");
    expect(rig.logs).toEqual([expect.stringMatching(/Line 2 of 1\.csv looks like units.*`units_rows`/)]);
  });

  test.each(["Kennung,Name,Gewicht,Geboren", "text,,stone,"])("such as %s loads, with a warning", async (words) => {
    const { rig, deliver } = await landing();
    await deliver(1, `${HEADER}${words}\n${BODY}`);
    expect(await rig.rows("silver")).toHaveLength(4);
    expect(rig.logs).toEqual([expect.stringMatching(/Line 2 of 1\.csv has words.*`units_rows`/)]);
  });

  test.each([
    "z,Zed,,",
    "z,Zed,n/a,N/A",
    "z,Zed,unknown,(not given)",
    "z,Zed,#DIV/0!,#REF!",
    "z,Zed,heavy,",
    "z,Zed,m,l",
    "A,,L,",
    "kg,EUR,1,",
    "z,Zed,71 kg,31 Jan 1990",
  ])("such as %s is data, and gets no warning", async (row) => {
    const { rig, deliver } = await landing();
    await deliver(1, `${HEADER}${row}\n${BODY}`);
    expect(await rig.rows("silver")).toHaveLength(4);
    expect(rig.logs).toEqual([]);
  });

  test("in a table of units is data", async () => {
    expect(await read("a.csv", "unit,per\nkg,day\nkm,hour\n")).toHaveLength(2);
  });

  test.each([
    ["id,w\n,kg\n1,2\n", 0, ['upsert {"id":null,"w":"kg"}']],
    ["id,w\n,kg\n1,2\n", 1, []],
    ["id,w\n,\n1,2\n", 1, []],
    ['id,"w\n"\nKey,Weight\n,kg\n1,2\n', 2, []],
    ["id,w\n,kg\nid,w\n,kg\n1,2\n", 1, []],
    ["id,w\n,kg\nid,w\n,kg\n1,2\n", undefined, ["error units_row", "error units_row"]],
  ])("in %j is settled by units_rows: %s", async (content, units_rows, first) => {
    const rows = await read("a.csv", content, { units_rows, key: ["id"] });
    expect(rows).toEqual([...first, 'upsert {"id":"1","w":"2"}']);
  });

  test("that `units_rows` skips gets a warning if it has figures", async () => {
    const { rig, deliver } = await landing({ units_rows: 1 });
    await deliver(1, HEADER + BODY);
    expect(rig.logs).toEqual([expect.stringMatching(/Line 2 of 1\.csv has figures/)]);
  });

  test("does not spoil inferred types, and can be read from quarantine", async () => {
    const { source, items } = await readItems("a.csv", "id,w\n,kg\n1,2\n", { infer_types: true });
    expect(items.flatMap((item) => shown(item.outcome))).toEqual(["error units_row", 'upsert {"id":1,"w":2}']);
    expect(items.map((item) => source.decoder.decode(item.raw())[0]?.row.w)).toEqual(["kg", 2]);
  });
});

describe("a later file", () => {
  const FIRST = "id,customer_name,city\n1,Ann,Oslo\n";

  test.each(["id,Customer Name,city", "id,customerName,CITY", "ID,Customer-Name,City"])(
    "with the header %s goes on in the same columns, also in a replay",
    async (header) => {
      const { rig, deliver, columns } = await landing();
      await deliver(1, FIRST);
      rig.loseDisk();
      await deliver(2, `${header}\n1,Ann,Oslo\n2,Bo,Rome\n`);
      expect(rig.logs).toEqual([expect.stringMatching(/2\.csv is spelt unlike.* as "customer_name".*`schema`/)]);
      expect(await rig.show("silver", "id", "customer_name", "city")).toEqual(["1 Ann Oslo", "2 Bo Rome"]);
      await replay(rig.topology, "t", { ...rig.options, from: { kind: "start" }, inPlace: true });
      await rig.run();
      expect(await rig.show("silver", "id", "customer_name", "city")).toEqual(["1 Ann Oslo", "2 Bo Rome"]);
      expect(await columns()).toEqual(["id", "customer_name", "city"]);
    },
  );

  test("with a renamed column loses nothing, and gets a warning", async () => {
    const { rig, deliver } = await landing();
    await deliver(1, FIRST);
    await deliver(2, "id,client,city\n2,Bo,Rome\n");
    expect(await rig.show("silver", "customer_name", "client")).toEqual(["Ann null", "null Bo"]);
    expect(rig.logs).toEqual([expect.stringMatching(/2\.csv has "client".* lacks "customer_name".*`renames: /)]);
  });

  test.each([
    ["id,customer_name,city,zip\n2,Bo,Rome,1\n", ["zip"]],
    ["id,city\n2,Rome\n", []],
    ["city,id,customer_name\nRome,2,Bo\n", []],
    ["id,customer_name,Customer Name,city\n2,Bo,B,Rome\n", ["Customer Name"]],
  ])("such as %j gets no warning", async (content, added) => {
    const { rig, deliver, columns } = await landing();
    await deliver(1, FIRST);
    await deliver(2, content);
    expect((await columns()).sort()).toEqual(["id", "customer_name", "city", ...added].sort());
    expect(rig.logs).toEqual([]);
  });

  test("of JSON gets a warning for a respelt name, and none for sparse rows", async () => {
    const { rig, deliver } = await landing({}, "jsonl");
    await deliver(1, '{"id":1,"customer_name":"Ann"}\n{"id":2,"city":"Oslo"}\n');
    expect(rig.logs).toEqual([]);
    await deliver(2, '{"id":3,"customerName":"Bo"}\n');
    expect(rig.logs).toEqual([expect.stringMatching(/2\.jsonl has "customerName".* lacks "customer_name"/)]);
  });
});
