import { expect, it } from "vitest";
import { Rig } from "../engine/random/rig.js";
import { currentOf } from "./debezium-feed.js";

const MAXWELL = { topic: "in", envelope: "maxwell" };
const PARTIAL = { key: "k", source: { ...MAXWELL, partial_updates: true } };

let ts = 1_700_000_000;
const message = (type: string, data: object) => ({
  database: "d",
  table: "t",
  type,
  ts: ts++,
  data: { k: 1, ...data },
});
const inserted = () => message("insert", { name: "A", city: "Oslo" });

it("keeps what an update leaves out, and clears what it sets to null", async () => {
  const rig = await Rig.open(PARTIAL);
  await rig.feed(
    inserted(),
    message("update", { name: "B" }),
    message("update", { city: null }),
    message("update", { name: "C" }),
  );
  expect(await rig.show("silver", "name", "city")).toEqual(["A Oslo", "B Oslo", "B null", "C null"]);
});

it("fills nothing into an insert, nor across a delete, and says where it has nothing to fill from", async () => {
  const rig = await Rig.open(PARTIAL);
  await rig.feed(inserted(), message("insert", { name: "B" }));
  expect(await currentOf(rig, "name", "city")).toEqual(["B null"]);
  await rig.feed(inserted(), message("delete", {}), message("update", { name: "C" }));
  const open = (await rig.rows("silver")).find((row) => row.sys_is_latest_version);
  expect([open.city, open.sys_dq_messages[0].error_code]).toEqual([null, "value_unavailable"]);
});

it("applies a rule only to the columns that an update has", async () => {
  const quality = [{ name: "has_city", check: "city IS NOT NULL", severity: "fatal" }];
  const rig = await Rig.open({ ...PARTIAL, quality });
  await rig.feed(inserted(), message("update", { name: "B" }), message("update", { name: "C", city: null }));
  expect(await rig.show("quarantine", "name")).toEqual(["C"]);
  expect(await currentOf(rig, "name", "city")).toEqual(["B Oslo"]);
});

it("lets a late record fill those after it", async () => {
  const rig = await Rig.open({ key: "k", sequence_by: "n", source: { topic: "in", partial_updates: true } });
  await rig.feed({ k: 1, n: 1, name: "A", city: "Oslo" }, { k: 1, n: 3, name: "B" });
  await rig.feed({ k: 1, n: 2, city: "Bergen" });
  expect(await rig.show("silver", "name", "city")).toEqual(["A Bergen", "A Oslo", "B Bergen"]);
});

it("keeps a column that a source's select computes from one that was left out", async () => {
  const select = ["k", "name", "upper(city) AS city"];
  const rig = await Rig.open({ key: "k", source: { ...PARTIAL.source, select } });
  await rig.feed(inserted(), message("update", { name: "B" }));
  expect(await currentOf(rig, "name", "city")).toEqual(["B OSLO"]);
});

it("warns of a feed that seems to need it, and works from the moment that it is set", async () => {
  const rig = await Rig.open({ key: "k", source: MAXWELL });
  await rig.feed(inserted(), message("update", { name: "B", city: null }));
  expect(rig.logs).toEqual([]);
  await rig.feed(inserted(), message("update", { name: "B" }), inserted());
  expect(rig.logs).toEqual([expect.stringMatching(/lacks "city".*`partial_updates: true`/)]);
  await rig.configure(PARTIAL);
  await rig.feed(message("update", { name: "C" }));
  expect(await currentOf(rig, "name", "city")).toEqual(["C Oslo"]);
});

it("takes an update that brings a new column for no rename", async () => {
  const rig = await Rig.open(PARTIAL);
  await rig.feed(inserted(), message("update", { phone: "1" }));
  expect(rig.logs).toEqual([]);
});

it("holds for a flow that reads bronze", async () => {
  const rig = await Rig.open(PARTIAL);
  await rig.configure(PARTIAL, { reader: { source: { flow: "t.bronze" }, key: "k" } });
  await rig.feed(inserted(), message("update", { name: "B" }), message("update", { city: null }));
  expect(await rig.show("reader.silver", "name", "city")).toEqual(["A Oslo", "B Oslo", "B null"]);
});
