import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadTopology, readTable, replayFlow, requeueFlow, runTopology, toJson } from "../../../src/index.js";
import { silentLogger } from "../../../src/logger.js";
import { runProgram } from "../../services/process.js";
import { earlierRelease } from "../../services/release.js";
import { captured } from "../../sources/captured.js";
import { folderWith } from "../../sources/harness.js";

const SHARD = "__dbz__physicalTableIdentifier";
const UUID = { $binary: "EjRWeJq8Te+BI0VniavN7w==", $type: "04" };
const mongo = JSON.stringify({ op: "c", after: JSON.stringify({ _id: UUID }), source: { connector: "mongodb" } });
const routed = JSON.stringify({ op: "c", after: { id: 1 }, source: {} });

/** By flow: messages whose rows have been corrected since, a column, and its values as they were and as they are. */
const FLOWS = {
  bits: [captured("others").slice(0, 1), "b24", ['"AgE="'], ['"AAEC"']],
  nanos: [captured("times-nanoseconds").slice(2, 3), "ts", ['"1677-09-21T00:12:43.145224192Z"'], ['"-infinity"']],
  arrays: [captured("arrays").slice(1, 2), "d", ['[2146033979,"-infinity"]'], ['["infinity","-infinity"]']],
  mongo: [[mongo], "_id", [`"${UUID.$binary}"`], ['"12345678-9abc-4def-8123-456789abcdef"']],
  shards: [[routed], SHARD, ["null"], ['"east"']],
};
const REFUSED_THEN = captured("times-adaptive").slice(1, 2);

test("a flow keeps the decoding that it began with, until it is replayed from its source", async () => {
  const messages = {
    ...Object.fromEntries(Object.entries(FLOWS).map(([flow, [lines]]) => [flow, lines])),
    refused: REFUSED_THEN,
  };
  const names = Object.keys(messages);
  const flows = names.map((flow) => [
    flow,
    {
      source: { files: `${flow}-*.jsonl`, format: "kcat", envelope: "debezium" },
      key: flow === "mongo" ? "_id" : "id",
    },
  ]);
  const folder = folderWith({
    "topology.json": JSON.stringify({ name: "decoding", flows: Object.fromEntries(flows) }),
  });
  const [file, dataDir] = [join(folder, "topology.json"), join(folder, "data")];
  const topology = await loadTopology(file, { dataDir });

  let day = 0;
  /** The same rows again, as new changes. */
  function deliver() {
    day++;
    for (const [flow, lines] of Object.entries(messages)) {
      const key = flow === "shards" ? JSON.stringify({ id: 1, [SHARD]: "east" }) : null;
      const dump = lines.map((line) => {
        const payload = line.replace(/"ts_us":\d+/g, `"ts_us":${day * 86_400_000_000}`);
        return JSON.stringify({ topic: flow, partition: 0, offset: day, ts: day * 86_400_000, key, payload });
      });
      const path = join(folder, `${flow}-${day}.jsonl`);
      writeFileSync(path, `${dump.join("\n")}\n`);
      utimesSync(path, day, day);
    }
  }

  async function deliverAndRun() {
    deliver();
    await (await runTopology(topology, { once: true, logger: silentLogger })).done;
  }

  async function valuesIn(table: string, column: string) {
    const values = [];
    for await (const row of readTable(topology, table)) {
      values.push(toJson(row[column] ?? null));
    }
    return values;
  }

  async function expectOneVersion(decoding: "first" | "latest") {
    for (const [flow, [, column, first, latest]] of Object.entries(FLOWS)) {
      expect(await valuesIn(`${flow}.silver`, column), flow).toEqual(decoding === "first" ? first : latest);
      expect(await valuesIn(`${flow}.bronze`, column), flow).toHaveLength(day);
    }
  }

  async function replayAll(from: string) {
    for (const flow of names) {
      await replayFlow(topology, flow, { from, inPlace: true, logger: silentLogger });
    }
  }

  deliver();
  const main = join(await earlierRelease(), "dist/cli/main.js");
  await runProgram(process.execPath, [main, "run", file, "--once", "--data-dir", dataDir]);
  await expectOneVersion("first");
  expect(await valuesIn("refused.silver", "d")).toEqual([]);

  // What the release refused has no version to contradict.
  await requeueFlow(topology, "refused", { logger: silentLogger });
  await deliverAndRun();
  await expectOneVersion("first");
  expect(await valuesIn("refused.silver", "d")).toEqual(['"infinity"']);
  expect(await valuesIn("refused.quarantine", "d")).toEqual([]);

  await replayAll("bronze");
  await deliverAndRun();
  await expectOneVersion("first");

  await replayAll("start");
  await deliverAndRun();
  await expectOneVersion("latest");
});
