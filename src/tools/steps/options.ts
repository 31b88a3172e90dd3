import type { StepChoice } from "./select.js";

export interface StepOutcome {
  readonly step: string;
  readonly table: string | undefined;
  /** Of the step's result. */
  readonly rowCount: number;
}

export interface StepOptions extends StepChoice {
  /** A year and a month, such as 202412. */
  readonly period?: string | number | undefined;
  /** What DuckDB may use. The rest goes to a temporary folder. */
  readonly memoryMebibytes?: number | undefined;
  /** Called when a step has finished. */
  readonly onStep?: ((outcome: StepOutcome) => void) | undefined;
}
