import { expect, test } from "vitest";
import { cupel, jsonLines } from "../../cli/harness.js";
import { long, record, sized } from "../../formats/avro/bytes.js";
import { folderWith } from "./harness.js";

const TOPOLOGY = `name: shop
columns: { silver: [is_latest] }
flows:
  items: { source: { files: "*.avro" }, key: [id] }
`;

function avroFile(): Buffer {
  const sync = Buffer.alloc(16, 1);
  const metadata = ["avro.schema", JSON.stringify(record("Item", { id: "long", label: "string" }))].map(sized);
  const row = Buffer.concat([long(1), sized("A")]);
  return Buffer.concat([Buffer.from("Obj\x01"), long(1), ...metadata, long(0), sync, long(1), sized(row), sync]);
}

test("a deployed flow gains a column only when it is reconciled", async () => {
  const folder = folderWith({ "t.yaml": TOPOLOGY, "items.avro": avroFile() });
  const output = async (...args: string[]) => {
    const { code, stdout, stderr } = await cupel(folder, ...args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const silver = async () => jsonLines(await output("table", "t.yaml", "items.silver", "--format", "jsonl"));
  const row = { id: 1, label: "A", sys_is_latest_version: true };
  const difference = "items:\n  silver: add sys_business_key (business_key)\n";

  await output("run", "t.yaml", "--once");
  await output("columns", "add", "t.yaml", "business_key", "--layer", "silver");
  expect(jsonLines(await output("columns", "t.yaml", "--format", "jsonl")).at(-1)).toMatchObject({
    table: "items.silver",
    name: "sys_business_key",
    origin: "project",
  });
  expect(await output("columns", "reconcile", "t.yaml")).toContain(`${difference}  Not applied.`);
  expect(await silver()).toEqual([row]);
  expect(await output("columns", "reconcile", "t.yaml", "items", "--yes")).toBe(`${difference}  Applied.\n`);
  expect(await silver()).toEqual([{ ...row, sys_business_key: "1" }]);
  expect(await output("lineage", "t.yaml", "items.silver.label", "--sample")).toContain("label  <- items.bronze.label");
});
