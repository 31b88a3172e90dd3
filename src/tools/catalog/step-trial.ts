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
  readonly programs: ReadonlySet<string>;
  readonly period: string | undefined;
  readonly folder: string;
}

/** Runs whole programs on the flows' live tables and on a copy of the steps' own, since a step feeds those after it. */
export async function tryPrograms(
  log: Log,
  live: Topology,
  { programs, period, folder }: StepTrialOptions,
): Promise<Trial> {
  const steps = live.steps
    .filter((step) => programs.has(step.program))
    .map((step): Step => ({ ...step, snapshot_mode: undefined }));
  if (steps.length === 0) {
    return NO_TRIAL;
  }
  const scratch: Topology = { ...live, steps, dataDir: await mkdtemp(join(folder, "steps-")) };
  const store = new StepStore(scratch);
  const { tablesFolder } = new StepStore(live);
  if (existsSync(tablesFolder)) {
    await cp(tablesFolder, store.tablesFolder, { recursive: true });
  }
  let failure: string | undefined;
  for (const program of new Set(steps.map((step) => step.program))) {
    failure ??= await runStepsOn(log, scratch, { program, period }).then(() => undefined, reasonOf);
  }
  const tables = new Map<string, Rows>();
  const workspace = await Workspace.open(log, scratch, {});
  try {
    // A table that a failure kept it from writing counts as it is stored.
    for (const table of new Set(steps.flatMap((step) => step.table ?? []))) {
      if ((await store.stateOf(table)) !== undefined) {
        tables.set(table, await rowsOf(workspace, table));
      }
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
