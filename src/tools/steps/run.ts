import { resolve } from "node:path";
import { CupelError, messageOf, UsageError } from "../../errors.js";
import type { Step, Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { quoteName } from "../../sql/query-text.js";
import type { QueryResult } from "../query/result.js";
import { Workspace } from "../query/workspace.js";
import { importStep, runModule } from "./module.js";
import type { StepFunction } from "./module-api.js";
import type { StepOptions, StepOutcome } from "./options.js";
import { type Period, parsePeriod } from "./period.js";
import { chooseSteps, requireRunnable } from "./select.js";
import { StepStore } from "./store.js";
import { refuseRepeat, writeTable } from "./write.js";

interface StepRun {
  readonly workspace: Workspace;
  readonly store: StepStore;
  readonly period: Period | undefined;
  readonly functions: ReadonlyMap<Step, StepFunction>;
}

/** Runs a program's steps in order. Throws at the first that fails, whose table stays as it was. */
export async function runStepsOn(log: Log, topology: Topology, options: StepOptions = {}): Promise<StepOutcome[]> {
  const steps = chooseSteps(topology, options);
  const period = options.period === undefined ? undefined : parsePeriod(options.period);
  requireRunnable(steps, period);
  const functions = new Map<Step, StepFunction>();
  for (const step of steps) {
    if (step.module !== undefined) {
      functions.set(step, await importStep(resolve(topology.baseDir, step.module)));
    }
  }
  const store = new StepStore(topology);
  const unlock = await store.lock();
  let workspace: Workspace | undefined;
  try {
    // Refused halfway, a repeated period would already have doubled the rows of earlier `append` steps.
    for (const step of steps) {
      await (step.table && refuseRepeat(store, { step, table: step.table, period }));
    }
    workspace = await Workspace.open(log, topology, { ...options, baseDir: topology.baseDir });
    return await runInOrder(steps, { workspace, store, period, functions }, options.onStep);
  } finally {
    await workspace?.close();
    await unlock();
  }
}

async function runInOrder(steps: readonly Step[], run: StepRun, onStep: StepOptions["onStep"]): Promise<StepOutcome[]> {
  const outcomes: StepOutcome[] = [];
  for (const [index, step] of steps.entries()) {
    const rowCount = await runStep(step, run).catch((error: unknown) => {
      throw failure(step, steps.slice(index + 1), error);
    });
    const outcome = { step: step.name, table: step.table, rowCount };
    outcomes.push(outcome);
    onStep?.(outcome);
  }
  return outcomes;
}

async function runStep(step: Step, run: StepRun): Promise<number> {
  const { workspace, store, period } = run;
  const { table, temp_view } = step;
  const stepFunction = run.functions.get(step);
  const output =
    stepFunction === undefined
      ? await workspace.query(step.query ?? "", period)
      : await runModule(stepFunction, workspace, period);
  if (table === undefined && temp_view === undefined) {
    return typeof output === "object" ? output.rowCount : 0;
  }
  if (output === undefined) {
    throw new CupelError("Its function returned nothing. Return a query or rows.");
  }
  const result = output === "no rows" ? await emptyResult(table, run) : output;
  if (temp_view !== undefined) {
    await workspace.defineView(temp_view, result);
  }
  if (table !== undefined) {
    await writeTable(store, { step, table, period }, result);
    workspace.forgetStepTable(table);
  }
  return result.rowCount;
}

/** A module that gave no rows named no columns either, so the table's own serve. */
async function emptyResult(table: string | undefined, { store, workspace }: StepRun): Promise<QueryResult> {
  if (table === undefined || (await store.stateOf(table)) === undefined) {
    throw new CupelError("It returned no rows, so its columns are unknown. Return a query that names them instead.");
  }
  return workspace.query(`FROM ${quoteName(table)} LIMIT 0`);
}

function failure(step: Step, rest: readonly Step[], cause: unknown): CupelError {
  const unchanged = step.table === undefined ? "" : ` ${step.table} is as it was.`;
  const skipped = rest.length === 0 ? "" : ` Not run: ${rest.map(({ name }) => name).join(", ")}.`;
  const message = `The step ${step.name} failed.${unchanged}${skipped}\n${messageOf(cause)}`;
  return cause instanceof UsageError ? new UsageError(message, { cause }) : new CupelError(message, { cause });
}
