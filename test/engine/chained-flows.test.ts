import { expect, it } from "vitest";
import { landing } from "./input/landing.js";
import { Rig, second } from "./random/rig.js";

const FLOW = {
  key: "k",
  sequence_by: "at",
  change_type: { field: "op", delete: ["D"] },
  quality: [{ name: "ok", check: "v <> 'bad'", severity: "fatal" }],
};
const row = (k, v, at, op = "U") => ({ k, v, at: second(at), op });

it.each(["mark", "remove"])("follows the current rows of a silver table whose deletes %s", async (deletes) => {
  const next = { source: { flow: "t.silver" }, key: "k", silver: { select: ["upper(v) AS v"], deletes: "remove" } };
  const rig = await Rig.open({ ...FLOW, silver: { deletes } }, { partitions: 3, more: { next } });
  await rig.feed(row(1, "a", 1), row(2, "a", 1), row(1, "b", 5), row(1, "bad", 6), row(2, null, 7, "D"));
  const versions = (await rig.rows("next.silver")).map(
    (it) => `${it.k} ${it.v} ${it.sys_valid_from[18]}-${it.sys_valid_until[18]}`,
  );
  expect(versions.sort()).toEqual(["1 A 1-5", "1 B 5-9", "2 A 1-7"]);
});

it("builds another history from bronze, also after compaction has left only the marks", async () => {
  const rig = await Rig.open(FLOW, { partitions: 2 });
  await rig.feed(
    row(1, "a", 1),
    row(1, "c", 5),
    row(1, "bad", 6),
    row(1, "b", 3),
    row(2, "a", 1),
    row(2, null, 2, "D"),
  );
  await rig.log.compact("rig.t.bronze");
  await rig.configure(FLOW, {
    next: { source: { flow: "t.bronze" }, key: "k", sequence_by: "at", change_type: FLOW.change_type },
  });
  await rig.feed(row(1, "d", 8));
  const columns = ["k", "v", "sys_valid_from", "sys_valid_until", "sys_is_deleted"];
  expect(await rig.show("next.silver", ...columns)).toEqual(await rig.show("t.silver", ...columns));
  expect(await rig.rows("next.bronze")).toHaveLength(7);
});

it.each([
  ["sequence_in_load", ["a 2", "a 2", "a 2", "b 3", "b 3", "b null"]],
  ["is_missing", ["a false", "a false", "a false", "b false", "b false", "b true"]],
])("gives the delete of a key that an extract lacks the %s that it has upstream", async (role, expected) => {
  const columns = { shared: ["*", { name: "shown", role }] };
  const reading = (flow: string) => ({ source: { flow }, key: "k", columns });
  const more = { next: reading("t.bronze"), last: reading("next.bronze") };
  const { rig, load } = await landing({ extract: "full" }, { columns }, more);
  await load("1.csv", 1, "k,v\na,1\nb,1\n");
  await load("2.csv", 2, "k,v\na,2\n");
  await load("3.csv", 3, "k,v\na,3\nb,2\n");
  for (const table of ["t.bronze", "t.silver", "next.bronze", "next.silver", "last.bronze", "last.silver"]) {
    expect(await rig.show(table, "k", "shown"), table).toEqual(expected);
  }
});
