import { UsageError } from "../../../errors.js";
import { requireOneQuery, scanQuery } from "../../../sql/query-text.js";
import { suggestion } from "../problems.js";

export const PERIOD_PARAMETERS: readonly string[] = ["month_year", "period_start", "period_end"];

/** Throws `UsageError` for what is wrong with a step's SQL whatever its tables. */
export function checkStepQuery(query: string): void {
  requireOneQuery(query);
  const unknown = [...scanQuery(query).parameters].find((name) => !PERIOD_PARAMETERS.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`There is no parameter $${unknown}. ${suggestion(unknown, PERIOD_PARAMETERS)}`);
  }
}
