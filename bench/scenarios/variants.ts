import { type CupelOptions, cupel } from "../contenders/cupel.js";
import { drain } from "../drain.js";
import type { Metric, Sample } from "../results.js";
import { atLeast, atMost, type Bench, type Median, repeat, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload, type Workload } from "../workload/changes.js";
import { inputFor } from "../workload/input.js";

const STANDARD = "The standard run, before and after";

const RULES_AND_SELECT: CupelOptions = {
  flow: {
    quality: [
      { name: "has_name", check: "length(name) > 0", severity: "fatal" },
      { name: "has_email", check: "email LIKE '%@%'", severity: "fatal" },
      { name: "known_plan", check: "plan IN ('free', 'starter', 'team', 'enterprise')", severity: "fatal" },
      { name: "sound_balance", check: "balance BETWEEN 0 AND 1000000", severity: "warning" },
      { name: "has_country", check: "country IS NOT NULL AND length(country) = 2", severity: "warning" },
    ],
    silver: {
      select: ["id", "upper(name) AS name", "lower(email) AS email", "concat(city, ', ', country) AS place", "balance"],
    },
  },
};

export const withSchema: Scenario = {
  name: "schema",
  title: "Schema-wrapped JSON",
  run: (bench) => measure(bench, { ...standardWorkload(bench.scale), withSchema: true }),
};

export const lateEvents: Scenario = {
  name: "late",
  title: "5% late events",
  // A database log is in order by definition, so an event can only be late by a column.
  run: (bench) =>
    measure(
      bench,
      { ...standardWorkload(bench.scale), lateShare: 0.05 },
      { flow: { sequence_by: ["updated_at"], modified_at: "updated_at" } },
    ),
};

export const rules: Scenario = {
  name: "rules",
  title: "Five rules and a five-column select",
  run: (bench) => measureBetweenStandardRuns(bench, standardWorkload(bench.scale), RULES_AND_SELECT, 2),
  targets: (median) => [
    atLeast("Rules and select: share of the rate", 100 * againstStandard(median, "rules", "eventsPerSecond"), 75, "%"),
  ],
};

export const workers: Scenario = {
  name: "workers",
  title: "Four partitions, `--workers 2`",
  run: (bench) => measure(bench, standardWorkload(bench.scale), { runArguments: ["--workers", "2"] }, 4),
};

export const tenfold: Scenario = {
  name: "tenfold",
  title: "Ten times the keys and events",
  run: (bench) => measureBetweenStandardRuns(bench, standardWorkload(10 * bench.scale), {}, 1),
  targets: (median) => [
    atLeast("Tenfold: share of the rate", 100 * againstStandard(median, "tenfold", "eventsPerSecond"), 70, "%"),
    atMost("Tenfold: memory", againstStandard(median, "tenfold", "peakMemoryMb"), 1.25, "×"),
    atMost("Tenfold: memory without mapped files", againstStandard(median, "tenfold", "peakAnonymousMb"), 1.25, "×"),
  ],
};

function againstStandard(median: Median, scenario: string, metric: Metric): number {
  return median(scenario, "cupel", metric) / median(scenario, STANDARD, metric);
}

function measure(bench: Bench, workload: Workload, options: CupelOptions = {}, partitions: number = 1): Promise<void> {
  return repeat(bench, async () => bench.record("cupel", await sampleOf(bench, workload, options, partitions)));
}

/** A machine's speed drifts, so a rate is compared only with those of its neighbours in time. */
async function measureBetweenStandardRuns(
  bench: Bench,
  workload: Workload,
  options: CupelOptions,
  runs: number,
): Promise<void> {
  const measureStandard = async (): Promise<void> =>
    bench.record(STANDARD, await sampleOf(bench, standardWorkload(bench.scale), {}, 1));
  const measureBoth = async (): Promise<void> => {
    bench.record("cupel", await sampleOf(bench, workload, options, 1));
    await measureStandard();
  };
  if (bench.runs("cupel", runs) > 0) {
    await measureStandard();
    await repeat(bench, measureBoth, runs);
  }
}

async function sampleOf(bench: Bench, workload: Workload, options: CupelOptions, partitions: number): Promise<Sample> {
  const input = await inputFor(bench.log, workload, partitions);
  const { sample } = await Trial.run(bench, cupel(options), input, (trial) => drain(trial, input));
  return sample;
}
