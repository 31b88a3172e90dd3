import { expect, it } from "vitest";
import { buildTopology, readTable, runTopology } from "../../../src/index.js";
import { folderWith } from "../../flow/topology/harness.js";

it("reads the topic, format and columns that were deployed, though the topology has changed since", async () => {
  const baseDir = folderWith({ "in.csv": "id\n1\n" });
  const topologyWith = (more: object) => {
    const flows = { f: { source: { files: "in.csv" }, key: ["id"], ...more } };
    return buildTopology({ name: "t", flows }, { baseDir, dataDir: baseDir });
  };
  const deployed = await topologyWith({ output: { format: "connect-json" }, columns: { silver: ["sys_is_deleted"] } });
  await (await runTopology(deployed, { once: true })).done;

  const rows = [];
  for await (const row of readTable(await topologyWith({ silver: { topic: "renamed" } }), "f.silver")) {
    rows.push(row);
  }
  expect(rows).toEqual([{ id: "1", sys_is_deleted: false }]);
});
