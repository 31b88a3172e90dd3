import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addColumn, type EditTarget, resetColumns } from "../../../src/flow/columns/edits.js";
import { loadTopology } from "../../../src/tools/library/load.js";
import { folderWith } from "./harness.js";

const TOPOLOGY = `# The shop.
name: shop
columns:   # for all flows
  scopes: { organization: house.yaml } # shared by all teams
flows:
  # Who buys.
  customers:
    source: { topic: customers }
    key: [id]     # never reused
`;
const HOUSE = "# House rules.\nshared:\n  - { name: zone, value: north }\nsilver: []\n";

function project(topology = TOPOLOGY, name = "topology.yaml") {
  const folder = folderWith({ [name]: topology, "house.yaml": HOUSE });
  const topologyFile = join(folder, name);
  const verify = () => loadTopology(topologyFile);
  return {
    house: join(folder, "house.yaml"),
    text: () => readFileSync(topologyFile, "utf8"),
    silver: async () => (await verify()).flows[0]?.columns.silver,
    target: (more: Partial<EditTarget> = {}): EditTarget => {
      return { topologyFile, verify, scope: "flow", flow: "customers", list: "silver", ...more };
    },
  };
}

test("add makes an independent copy, once, and reset takes it back", async () => {
  const { target, text, silver, house } = project();
  expect(await addColumn(target(), "zone")).toEqual(["Added zone to the silver list of the flow scope."]);
  expect(await addColumn(target(), "zone")).toEqual(["zone is already in the silver list of the flow scope."]);
  writeFileSync(house, HOUSE.replace("north", "south"));
  expect(await silver()).toMatchObject([{ name: "zone", value: "north", origin: "flow" }]);
  expect(text().startsWith(TOPOLOGY)).toBe(true);
  await resetColumns(target());
  expect(text()).toBe(TOPOLOGY);
});

test("an outer scope is edited in its own file", async () => {
  const { target, text, silver, house } = project();
  await addColumn(target({ scope: "organization", flow: undefined, list: undefined }), "valid_from");
  expect(await silver()).toMatchObject([{ name: "sys_valid_from", origin: "organization" }]);
  expect(readFileSync(house, "utf8")).toContain("# House rules.");
  expect(text()).toBe(TOPOLOGY);
});

test("a JSON topology stays JSON", async () => {
  const flows = { customers: { source: { topic: "customers" }, key: ["id"] } };
  const { target, text } = project(JSON.stringify({ name: "shop", flows }), "topology.json");
  await addColumn(target(), "inferred");
  expect(JSON.parse(text()).flows.customers.columns.silver).toEqual(["*", { name: "sys_inferred", role: "inferred" }]);
});

test("an edit that breaks the topology is undone", async () => {
  const { target, text } = project();
  await expect(addColumn(target({ list: "bronze" }), "valid_from")).rejects.toThrow(/means nothing in bronze/);
  expect(text()).toBe(TOPOLOGY);
});

test("settings that other flows share through an anchor are left alone", async () => {
  const { target } = project(`x-columns: &common { prefix: m_ }\n${TOPOLOGY}    columns: *common\n`);
  await expect(addColumn(target(), "zone")).rejects.toThrow(/anchor/);
});
