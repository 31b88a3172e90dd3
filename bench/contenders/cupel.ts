import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Contender, type Job, SOURCE_NAME } from "./contender.js";

export const CUPEL_MAIN: string = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface CupelOptions {
  /** Settings of the flow, beside or in place of its source. */
  readonly flow?: Readonly<Record<string, unknown>>;
  /** Settings at the top level. */
  readonly topology?: Readonly<Record<string, unknown>>;
  readonly runArguments?: readonly string[];
  readonly nodeArguments?: readonly string[];
}

/** With no options, all settings are the defaults. */
export function cupel({ flow, topology, runArguments = [], nodeArguments = [] }: CupelOptions = {}): Contender {
  return {
    name: "cupel",
    async prepare(job) {
      const file = join(job.folder, "topology.json");
      const customers = { source: { topic: job.inputTopic, envelope: "debezium", name: SOURCE_NAME }, ...flow };
      const settings = { name: job.name, kafka: { brokers: job.brokers }, flows: { customers }, ...topology };
      writeFileSync(file, JSON.stringify(settings, null, 2));
      const run = ["run", file, "--data-dir", dataFolder(job), ...runArguments];
      return {
        commands: [[process.execPath, ...nodeArguments, CUPEL_MAIN, ...run]],
        otherTopics: cupelTopics(job.name, Object.keys(settings.flows)),
      };
    },
  };
}

export function dataFolder(job: Job): string {
  return join(job.folder, "data");
}

export function cupelTopics(name: string, flows: readonly string[]): string[] {
  const layers = ["bronze", "silver", "quarantine", "changelog", "route"];
  return [`${name}.control`, ...flows.flatMap((flow) => layers.map((layer) => `${name}.${flow}.${layer}`))];
}
