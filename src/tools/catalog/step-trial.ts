import { existsSync } from "node:fs";
import { cp, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { splitCells } from "../../engine/tables/cells.js";
import type { Step, Topology } from "../../flow/topology/plan.js";
import { MAX_DIFF_STEP_ROWS } from "../../limits.js";
import type { Log } from "../../log/log.js";
import { quoteName } from "../../sql/query-text.js";
import { toJson } from "../../values/json-writer.js";
import { Workspace } from "../query/workspace.js";
import { runStepsOn } from "../steps/run.js";
import { StepStore } from "../steps/store.js";
import { NO_TRIAL, type Rows, reasonOf, type Trial } from "./trial.js";

export interface StepTrialOptions {
  readonly program: string;
  readonly period: string | undefined;
  readonly folder: string;
}

/** Runs a whole program on the flows' live tables and on a copy of the steps' own, since a step feeds those after it. */
export async function tryProgram(
  log: Log,
  live: Topology,
  { program, period, folder }: StepTrialOptions,
): Promise<Trial> {
  const steps = live.steps
    .filter((step) => step.program === program)
    .map((step): Step => ({ ...step, snapshot_mode: undefined }));
  if (steps.length === 0) {
    return NO_TRIAL;
  }
  const scratch: Topology = { ...live, steps, dataDir: await mkdtemp(join(folder, "steps-")) };
  const { tablesFolder } = new StepStore(live);
  if (existsSync(tablesFolder)) {
    await cp(tablesFolder, new StepStore(scratch).tablesFolder, { recursive: true });
  }
  const written = new Set<string>();
  const running = runStepsOn(log, scratch, { period, onStep: ({ table }) => table && written.add(table) });
  const failure = await running.then(() => undefined, reasonOf);
  const tables = new Map<string, Rows>();
  const workspace = await Workspace.open(log, scratch, {});
  try {
    for (const table of written) {
      tables.set(table, await rowsOf(workspace, table));
    }
  } finally {
    await workspace.close();
  }
  const cut = [...tables].filter(([, rows]) => rows.size === MAX_DIFF_STEP_ROWS);
  const notes = cut.map(([table]) => `Only the first ${MAX_DIFF_STEP_ROWS} rows of ${table} were compared.`);
  return { records: 0, tables, failure, notes };
}

/** Such a table has no key, so a row is known by its contents and by which copy of them it is. */
async function rowsOf(workspace: Workspace, table: string): Promise<Rows> {
  const rows: Rows = new Map();
  const copies = new Map<string, number>();
  const result = await workspace.query(`SELECT * FROM ${quoteName(table)} ORDER BY ALL LIMIT ${MAX_DIFF_STEP_ROWS}`);
  for await (const row of result.rows()) {
    const json = toJson(row);
    copies.set(json, (copies.get(json) ?? 0) + 1);
    rows.set(`${copies.get(json)} ${json}`, { key: "{}", cells: splitCells(json) });
  }
  return rows;
}
