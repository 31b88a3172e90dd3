import { mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Rig } from "./random/rig.js";

const TOPIC = { topic: "in" };
const FILES = { files: "*.csv" };
const EXTRACTS = { ...FILES, dated_names: true, extract: "full" };
const dayMs = (day: number) => Date.UTC(2024, 0, day);

async function open(flow, more = {}) {
  const baseDir = mkdtempSync(join(tmpdir(), "cupel-merged-"));
  onTestFinished(() => rmSync(baseDir, { recursive: true }));
  const rig = await Rig.open({ key: "k", ...flow }, { baseDir, partitions: 2, more });
  const file = (day: number, ...lines: string[]) => {
    const path = join(baseDir, `2024-01-0${day}.csv`);
    writeFileSync(path, `k,v\n${lines.join("\n")}\n`);
    utimesSync(path, dayMs(day) / 1000, dayMs(day) / 1000);
  };
  const message = (day: number, value) => rig.send([{ topic: "in", atMs: dayMs(day), value }]);
  const versions = async (table = "silver") => {
    await rig.run();
    const shown = (row) => `${row.k} ${row.sys_valid_from[9]} ${row.sys_is_deleted ? "-" : row.v}`;
    return (await rig.rows(table)).map(shown).sort();
  };
  return { rig, file, message, versions };
}

it.each([
  ["the topic", [TOPIC, FILES]],
  ["the files", [FILES, TOPIC]],
])("orders loads and messages by their time, with %s listed first", async (_, source) => {
  const { file, message, versions } = await open({ source });
  await message(1, { k: "a", v: "first" });
  file(2, "a,second");
  await message(3, { k: "a", v: "third" });
  expect(await versions()).toEqual(["a 1 first", "a 2 second", "a 3 third"]);
});

it.each([
  ["the feed", [TOPIC, EXTRACTS]],
  ["the extracts", [EXTRACTS, TOPIC]],
])("lets a full extract delete only the keys that a feed had before it, with %s listed first", async (_, source) => {
  const { file, message, versions } = await open({ source, change_type: { delete_when: "v = 'gone'" } });
  await message(1, { k: "a", v: "x" });
  file(2, "b,x");
  await message(3, { k: "b", v: "y" });
  await message(4, { k: "c", v: "x" });
  expect(await versions()).toEqual(["a 1 x", "a 2 -", "b 2 x", "b 3 y", "c 4 x"]);
});

it("slots older files into the history of a topic that has run alone", async () => {
  const { rig, file, message, versions } = await open({ source: TOPIC });
  await message(2, { k: "a", v: "live" });
  await rig.run();
  await rig.configure({ key: "k", source: [TOPIC, FILES] });
  file(1, "a,old");
  expect(await versions()).toEqual(["a 1 old", "a 2 live"]);
});

it("goes on from the files with a topic that is added later", async () => {
  const { rig, file, message, versions } = await open({ source: FILES });
  file(1, "a,old");
  await rig.run();
  await rig.configure({ key: "k", source: [FILES, TOPIC] });
  await message(2, { k: "a", v: "live" });
  expect(await versions()).toEqual(["a 1 old", "a 2 live"]);
});

it("slots a late extract into the history of a flow that reads its bronze", async () => {
  const { file, versions } = await open({ source: EXTRACTS }, { next: { source: { flow: "t.bronze" }, key: "k" } });
  file(1, "a,x", "b,x");
  file(5, "a,z", "b,z");
  await versions();
  file(3, "a,y");
  expect(await versions("next.silver")).toEqual(["a 1 x", "a 3 y", "a 5 z", "b 1 x", "b 3 -", "b 5 z"]);
});
