import type { Contender, ContenderName } from "./contenders/contender.js";
import type { Digests } from "./digest.js";
import type { Metric, Sample } from "./results.js";
import type { Broker } from "./trial.js";

export interface Bench extends Broker {
  /** Multiplies all sizes and durations. */
  readonly scale: number;
  /** How often to run a contender: as `--runs` says, else as the scenario proposes. */
  runs(contender: ContenderName, byDefault: number): number;
  /** Prints and saves one run, under the name of a contender or a variant. */
  record(label: string, sample: Sample, digests?: Digests): void;
  /** The tables of this scenario's contenders so far, also from earlier commands. */
  digests(): Readonly<Record<string, Digests>>;
}

/** NaN where nothing was measured, which then spreads to all that is computed from it. */
export type Median = (scenario: string, label: string, metric: Metric) => number;

export interface Target {
  readonly title: string;
  readonly value: number;
  readonly unit: string;
  readonly goal: "at least" | "at most" | "under";
  readonly limit: number;
}

export interface Scenario {
  /** For `--only` and the results file. */
  readonly name: string;
  readonly title: string;
  run(bench: Bench): Promise<void>;
  targets?(median: Median): Target[];
}

export function atLeast(title: string, value: number, limit: number, unit: string): Target {
  return { title, value, limit, unit, goal: "at least" };
}

export function atMost(title: string, value: number, limit: number, unit: string): Target {
  return { title, value, limit, unit, goal: "at most" };
}

export function under(title: string, value: number, limit: number, unit: string): Target {
  return { title, value, limit, unit, goal: "under" };
}

/** For a figure of which less is better. */
export function noWorseThanRelease(title: string, median: Median, scenario: string, metric: Metric): Target {
  const ratio = median(scenario, "cupel", metric) / median(scenario, "release", metric);
  return atMost(`${title}, against the first release`, ratio, 1, "×");
}

/** Runs something that measures Cupel alone. */
export async function repeat(bench: Bench, action: () => Promise<void>, byDefault: number = 1): Promise<void> {
  for (let run = 0; run < bench.runs("cupel", byDefault); run++) {
    await action();
  }
}

/** Contenders, each with its default number of runs. */
export type Field = readonly (readonly [Contender, runs: number])[];

/** The contenders take turns, so that a slow spell of the machine does not fall on one of them alone. */
export async function inTurns(
  bench: Bench,
  field: Field,
  action: (contender: Contender, round: number) => Promise<void>,
): Promise<void> {
  const rounds = Math.max(...field.map(([{ name }, runs]) => bench.runs(name, runs)));
  for (let round = 0; round < rounds; round++) {
    for (const [contender] of field.filter(([{ name }, runs]) => round < bench.runs(name, runs))) {
      await action(contender, round);
    }
  }
}
