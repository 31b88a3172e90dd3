import { UsageError } from "../../errors.js";
import type { Step, Topology } from "../../flow/topology/plan.js";
import { suggestion } from "../../flow/topology/problems.js";
import { PERIOD_PARAMETERS } from "../../flow/topology/steps.js";
import { scanQuery } from "../../sql/query-text.js";
import type { Period } from "./period.js";

export interface StepChoice {
  /** Needed to run steps if the topology has several programs. */
  readonly program?: string | undefined;
  readonly product?: string | undefined;
}

/** In running order. Throws `UsageError` for a name that no step has. */
export function chooseSteps(topology: Topology, choice: StepChoice): Step[] {
  let steps = [...topology.steps];
  for (const setting of ["program", "product"] as const) {
    const wanted = choice[setting];
    const known = [...new Set(steps.flatMap((step) => step[setting] ?? []))];
    if (wanted !== undefined && !known.includes(wanted)) {
      throw new UsageError(`No step has the ${setting} "${wanted}". ${suggestion(wanted, known)}`);
    }
    steps = steps.filter((step) => wanted === undefined || step[setting] === wanted);
  }
  return steps;
}

/** Finds what would stop a run halfway, before any table is written. */
export function requireRunnable(steps: readonly Step[], period: Period | undefined): void {
  const programs = [...new Set(steps.map(({ program }) => program))];
  if (programs.length === 0) {
    throw new UsageError("The topology has no steps. Add them under `steps`.");
  }
  if (programs.length > 1) {
    throw new UsageError(`The steps belong to several programs. Choose one with --program: ${programs.join(", ")}.`);
  }
  for (const { name, query = "", write_mode } of steps) {
    const { parameters } = scanQuery(query);
    const usesPeriod = write_mode === "snapshot" || PERIOD_PARAMETERS.some((parameter) => parameters.has(parameter));
    if (usesPeriod && period === undefined) {
      throw new UsageError(`The step ${name} needs a period. Give one, such as --period 202412.`);
    }
  }
}
