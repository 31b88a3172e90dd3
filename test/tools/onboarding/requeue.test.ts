import { utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { requeue } from "../../../src/engine/operations/requeue.js";
import { startRun } from "../../../src/engine/run.js";
import { resolveTable } from "../../../src/engine/tables/resolve.js";
import { typedRows } from "../../../src/engine/tables/typed.js";
import { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { silentLogger } from "../../../src/logger.js";
import { loadTopology } from "../../../src/tools/library/load.js";
import { onboardingFile, SILVER } from "./harness.js";

it("feeds a row back through a mended transformation, once", async () => {
  const flow = { ...SILVER, silver_table: "u", silver_transformation_json_dev: "tr.json" };
  const withSelect = async (select: string, baseDir?: string) => {
    const files = { "tr.json": [{ target_table: "u", select_exp: [select] }], "in/a.json": '{"n":"1"}\n{"n":"x"}\n' };
    const file = onboardingFile([flow], files);
    utimesSync(join(dirname(file), "in/a.json"), 1e9, 1e9);
    return loadTopology(file, { baseDir });
  };
  const options = { log: new MemoryLog(), logger: silentLogger, state: "memory" as const };
  const before = await withSelect("CAST(n AS INT) + 1 AS m");
  await (await startRun(before, { ...options, once: true })).done;

  const after = await withSelect("coalesce(try_cast(n AS INT), 9) + 1 AS m", before.baseDir);
  expect(await requeue(after, "u", options)).toEqual({ requeued: 1, remaining: 0 });
  const values: unknown[] = [];
  for await (const { m } of typedRows(options.log, after, resolveTable(after, "u.silver"), {})) {
    values.push(m);
  }
  expect(values.map(Number).sort((left, right) => left - right)).toEqual([2, 10]);
}, 60_000);
