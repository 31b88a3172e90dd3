import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Rig } from "../../engine/random/rig.js";
import { folderWith } from "../../flow/topology/harness.js";
import { launchChromium, openPage, serve } from "./browser.js";

const SEQUENCED = { key: ["id"], sequence_by: ["n"] };

let browser: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function opened(rig: Rig, address: string) {
  const url = await serve(rig);
  const { page, texts } = await openPage(browser, url + address);
  const find = async (values: Record<string, string>) => {
    for (const [column, text] of Object.entries(values)) {
      await page.getByLabel(column, { exact: true }).fill(text);
    }
    await page.getByRole("button", { name: "Find" }).click();
  };
  const follow = (name: string) => page.getByRole("link", { name, exact: true }).click();
  return { page, texts, find, follow, visit: (other: string) => page.goto(url + other) };
}

describe("History", () => {
  test("shows the record that began a version on every page of its records", async () => {
    const rig = await Rig.open(SEQUENCED);
    await rig.feed({ id: 1, v: "A", n: 0 }, ...Array.from({ length: 45 }, (_, n) => ({ id: 1, v: "B", n: n + 1 })));
    const { page, texts, follow } = await opened(rig, "#history");
    const numbers = (newest: number, length: number) => Array.from({ length }, (_, at) => `#${newest - at}`);
    const expectPage = async (expected: string[]) => {
      await texts("#records-2[open] .record-number").toEqual(expected);
      await texts("#records-2 .began .origin").toEqual([expect.stringMatching(/offset 1 of partition 0 of in$/)]);
    };

    await texts(".beginning").toEqual([expect.stringContaining("offset 1 of"), expect.stringContaining("offset 0 of")]);
    await page.getByText("45 bronze records").click();
    await expectPage([...numbers(45, 20), "#1"]);
    await follow("Older records");
    await expectPage([...numbers(25, 20), "#1"]);
    await follow("Older records");
    await expectPage(numbers(5, 5));
    await follow("Newer records");
    await expectPage([...numbers(25, 20), "#1"]);
  });

  test("finds a key by its columns, and no other that looks like it", async () => {
    const silver = { strategy: "upsert", deletes: "remove" };
    const rig = await Rig.open({ key: ["id", "name"], change_type: { field: "op", delete: ["D"] }, silver });
    const row = (id: string, name: string, op = "U") => ({ id, name, op });
    await rig.feed(row("7", "Ann"), row("8", "Ann"), row("8", "Lee, Bo"), row("9", "Gone"), row("9", "Gone", "D"));
    const { texts, find, visit } = await opened(rig, "#history");

    await find({ id: "007", name: "Ann" });
    await texts("main .empty").toEqual(["No key has id “007” and name “Ann”."]);
    await find({ id: " 7", name: "Ann " });
    await texts("h1").toEqual(["id, name 7, Ann"]);
    await find({ id: "8", name: "Lee, Bo" });
    await texts("h1").toEqual(['id, name 8, "Lee, Bo"']);
    await find({ id: "", name: "Ann" });
    await texts('[aria-label="Keys that fit"] a').toEqual(["7, Ann", "8, Ann"]);
    await find({ id: "8", name: "" });
    await texts('[aria-label="Keys that fit"] a').toEqual(["8, Ann", '8, "Lee, Bo"']);
    await find({ id: "9", name: "Gone" });
    await texts("main [role=status]").toEqual([expect.stringContaining("t.silver has no row with this key now")]);
    await texts("h2").toEqual(["2 bronze records"]);
    await visit("#history?table=t.silver&search=7,Ann");
    await texts("h1").toEqual(["id, name 7, Ann"]);
  });

  test("says where a record came from, also for a key that an extract lacks and in a chained flow", async () => {
    const baseDir = folderWith({ "1.csv": "id,v\n1,a\n2,b\n3,c\n", "2.csv": "id,v\n2,b\n3,c\n" });
    const more = {
      copy: { source: { flow: "t.bronze" }, key: ["id"] },
      next: { source: { flow: "t.silver" }, key: ["id"] },
    };
    const rig = await Rig.open({ source: { files: "*.csv", extract: "full" }, key: ["id"] }, { baseDir, more });
    await rig.run();
    const { texts, visit } = await opened(rig, "#history");
    const expectOrigins = (...origins: string[]) =>
      texts(".beginning .origin").toEqual(origins.map((origin) => expect.stringMatching(new RegExp(` · ${origin}$`))));

    const [deleted, loaded] = ["the extract 2.csv, which lacks this key", "line 2 of 1.csv"];
    await expectOrigins(deleted, loaded);
    await visit("#history?table=copy.silver");
    await expectOrigins(`t.bronze, from ${deleted}`, `t.bronze, from ${loaded}`);
    await visit("#history?table=next.silver");
    await expectOrigins("offset \\d+ of partition 0 of t.silver", "offset 0 of partition 0 of t.silver");
  });

  test("calls no row of an append table current", async () => {
    const rig = await Rig.open({ ...SEQUENCED, silver: { strategy: "append" } });
    await rig.feed({ id: 1, v: "B", n: 2 }, { id: 1, v: "A", n: 1 });
    const { texts } = await opened(rig, "#history");
    await texts(".version > .row").toEqual(["Row 2newest", "Row 1"]);
    await texts(".version > .fields ins").toEqual(["B", "2"]);
  });
});

test("Quarantine opens on the counts of all flows, and shows a long line around its fault", async () => {
  const more = { few: { source: { topic: "few" }, key: ["id"] }, many: { source: { topic: "many" }, key: ["id"] } };
  const rig = await Rig.open({ key: ["id"] }, { more });
  await rig.log.createTopics(["few", "many"].map((name) => ({ name, partitions: 1, config: {} })));
  const line = `{"id":1,"a":"${"x".repeat(9000)}","b":<i>,"c":"${"y".repeat(9000)}"}`;
  await rig.send([{ topic: "few", value: line }, ...["{", "["].map((value) => ({ topic: "many", value }))]);
  await rig.feed({ id: 1 });
  const { texts, follow } = await opened(rig, "#quarantine");

  await texts("tbody tr").toEqual(["many2", "few1"]);
  await texts("main p").toEqual(["3 rows in 2 of 3 flows", "Nothing is in quarantine in 1 other flow."]);
  await follow("few");
  await texts("pre mark").toEqual(["<"]);
  await texts("pre").toEqual([
    expect.stringMatching(/^ … 8,859 characters … x{154}","b":<i>,"c":"y{152} … 8,850 char/),
  ]);
  await texts("figcaption").toEqual(["The fault is at position 9,019."]);
  await follow("All flows");
  await follow("many");
  await texts("figcaption").toEqual(["It ends too soon.", "It ends too soon."]);
});

test("Lineage names a row function as the origin of the column that it adds", async () => {
  const baseDir = folderWith({ "tidy.mjs": 'export default (row) => ({ ...row, domain: row.email.split("@")[1] });' });
  const rig = await Rig.open({ key: ["id"], silver: { transform: "./tidy.mjs" } }, { baseDir });
  await rig.feed({ id: 1, email: "one@example.com" });
  const { page, texts } = await opened(rig, "#lineage");
  await page.getByRole("navigation", { name: "Columns" }).getByText("domain").click();
  await texts("h1 + p").toEqual([expect.stringContaining("The row function tidy.mjs returns it.")]);
  await texts('.node[data-kind="function"]').toEqual(["row functiontidy.mjs"]);
  await texts('tbody tr:has-text("domain") td').toEqual(["row function tidy.mjs", "t.silver domain", "returned"]);
});

test("an address that names something unknown says so, and shows nothing else in its place", async () => {
  const rig = await Rig.open(SEQUENCED);
  await rig.feed({ id: 1, n: 1 }, "{");
  const { texts, visit } = await opened(rig, "#history");
  for (const [address, message] of [
    ["#history?table=t.silvre", 'There is no table "t.silvre"'],
    ['#history?key={"id":2}', "The table has no row with this key."],
    ['#history?key={"di":1}', '{"di":1} is not a key of t.silver. The key is: id.'],
    ["#history?key.di=1", '"di" is not a key column'],
    ["#history?start=9", "The key has no version “9”."],
    ["#history?version=1&record=9", "There is no record “9”."],
    ["#history?table=t.bronze&asOf=2024-01-01", "cannot be shown as of 2024-01-01"],
    ["#quarantine?table=u.quarantine", 'There is no table "u.quarantine"'],
    ["#quarantine?table=t.quarantine&reason=odd", "t.quarantine has no row with the reason “odd”."],
    ["#lineage?table=t.gold", 'The lineage has no table "t.gold"'],
    ["#lineage?table=t.silver&column=nope", 'The lineage has no column "nope" in t.silver'],
  ] as const) {
    await visit(address);
    await texts("main :is([role=alert], [role=status], .empty)").toEqual([expect.stringContaining(message)]);
  }
});
