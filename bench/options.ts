import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { CONTENDER_NAMES, type ContenderName } from "./contenders/contender.js";
import type { Scenario } from "./scenario.js";
import { SCENARIOS } from "./scenarios/index.js";

type Runs = Partial<Record<ContenderName, number>>;

export interface Options {
  readonly only?: readonly Scenario[];
  readonly runs?: Runs;
  readonly scale: number;
  readonly brokers?: string[];
  readonly results: string;
  readonly report?: string | true;
  readonly profile?: string | true;
  readonly serve?: true;
}

const SCENARIO_NAMES: string = SCENARIOS.map(({ name }) => name).join(", ");

export function parseOptions(): Options {
  return new Command("npm run bench --")
    .description("Measures Cupel beside Kafka Streams and Quix Streams, on a real broker.")
    .option("--only <names>", `scenarios, with commas between: ${SCENARIO_NAMES}`, scenariosNamed)
    .option("--runs <counts>", "runs of each contender, as in 3 or 3,quix=1 or kafka-streams=0,quix=0", runCounts)
    .option("--scale <factor>", "multiplies all sizes and durations", scaleFactor, 1)
    .option("--brokers <list>", "use this broker, and leave the input topics on it", (text) => text.split(","))
    .option("--results <file>", "where results are merged", fileURLToPath(new URL("results.json", import.meta.url)))
    .option("--report [folder]", "only render the results into performance.md and performance.svg, by default in docs")
    .option("--profile [topic]", "only run Cupel under --cpu-prof, on this topic or the standard workload")
    .option("--serve", "only start the broker, for --brokers, until interrupted")
    .parse()
    .opts<Options>();
}

function scenariosNamed(text: string): Scenario[] {
  return text.split(",").map((name) => {
    const scenario = SCENARIOS.find((each) => each.name === name);
    if (scenario === undefined) {
      throw new InvalidArgumentError(`The scenarios are ${SCENARIO_NAMES}.`);
    }
    return scenario;
  });
}

function runCounts(text: string): Runs {
  const runs: Runs = {};
  for (const part of text.split(",")) {
    const [, name, count] = /^(?:(.+)=)?(\d+)$/.exec(part) ?? [];
    const contenders = CONTENDER_NAMES.filter((each) => each === (name ?? each));
    if (count === undefined || contenders.length === 0) {
      throw new InvalidArgumentError(`Give a count, or NAME=COUNT for ${CONTENDER_NAMES.join(", ")}.`);
    }
    for (const contender of contenders) {
      runs[contender] = name === undefined ? (runs[contender] ?? Number(count)) : Number(count);
    }
  }
  return runs;
}

function scaleFactor(text: string): number {
  const scale = Number(text);
  if (!(scale >= 0.001 && scale <= 100)) {
    throw new InvalidArgumentError("Give a number from 0.001 to 100.");
  }
  return scale;
}
