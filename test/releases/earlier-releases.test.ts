import { cpSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTopology, readTable, replayFlow, runTopology, toJson } from "../../src/index.js";
import { temporaryFolder } from "../services/process.js";

const FIXTURES = join(import.meta.dirname, "fixtures");

/** Late rows, a row from before the stored truncate, and redeliveries: all depend on what the earlier release stored. */
function addInput(folder: string) {
  const rows = [
    '{"k":1,"v":"b","price":null,"at":"2024-01-01T00:00:02Z"}',
    '{"k":3,"v":"z","price":3,"at":"2024-01-01T00:00:05Z"}',
  ];
  const [first, second, third] = readFileSync(join(folder, "input/2024-01-01.debezium"), "utf8").split("\n");
  const next = third.replace('"c"', '"d"').replace("30,", "40,").replace("3000}", "4000}");
  writeFileSync(join(folder, "input/2024-01-02.jsonl"), rows.join("\n"));
  writeFileSync(join(folder, "input/2024-01-02.debezium"), [first, second, next].join("\n"));
  for (const name of readdirSync(join(folder, "input"))) {
    utimesSync(join(folder, "input", name), 1, 1);
  }
}

async function linesOf(topology, table: string, columns: string[]) {
  const lines = [];
  for await (const row of readTable(topology, table)) {
    lines.push([...columns.map((name) => toJson(row[name])), String(row.sys_valid_from).slice(18, 19)].join(" "));
  }
  return lines;
}

describe.each(readdirSync(FIXTURES))("a data directory of format %s", (format) => {
  it.each(["with its state", "with its changelog alone", "after a replay from its bronze"])(
    "goes on %s",
    async (way) => {
      const folder = temporaryFolder("format");
      cpSync(join(FIXTURES, format), folder, { recursive: true });
      addInput(folder);
      const warnings = [];
      const logger = {
        debug() {},
        info() {},
        warn: (_, text) => warnings.push(text),
        error: (_, text) => warnings.push(text),
      };
      const topology = await loadTopology(join(folder, "topology.yaml"), { dataDir: join(folder, "data") });
      if (way.includes("changelog")) {
        rmSync(join(folder, "data/state"), { recursive: true });
      }
      for (const flow of way.includes("replay") ? ["rows", "log"] : []) {
        await replayFlow(topology, flow, { from: "bronze", inPlace: true });
      }
      await (await runTopology(topology, { once: true, logger })).done;

      expect(await linesOf(topology, "rows.silver", ["k", "v", "price", "sys_is_deleted"])).toEqual([
        '1 "a" 1.50 false 1',
        '1 "b" 1.50 false 2',
        '1 "a" 1.50 false 3',
        '1 "c" 1.50 false 4',
        '1 "c" 1.50 true 6',
        '3 "z" 3.00 false 5',
        '3 "z" 3.00 true 6',
      ]);
      expect(await linesOf(topology, "log.silver", ["v", "bio"])).toEqual([
        '"a" "long" 1',
        '"b" "long" 2',
        '"c" "long" 3',
        '"d" "long" 4',
      ]);
      expect(await linesOf(topology, "rows.quarantine", [])).toHaveLength(2);
      expect(warnings).toEqual([]);
    },
  );
});
