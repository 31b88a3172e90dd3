import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort } from "../../test/services/process.js";
import { earlierRelease } from "../../test/services/release.js";
import { type Contender, type Job, type Launch, SOURCE_NAME } from "./contender.js";

export const CUPEL_MAIN: string = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface CupelOptions {
  /** Settings of the flow, beside or in place of its source. */
  readonly flow?: Readonly<Record<string, unknown>>;
  /** Further settings of the source topic. */
  readonly source?: Readonly<Record<string, unknown>>;
  readonly registryUrl?: string;
  /** Serves metrics, from which the run's end and its share in the lane are read. */
  readonly withMetrics?: boolean;
  /** Settings at the top level. */
  readonly topology?: Readonly<Record<string, unknown>>;
  readonly runArguments?: readonly string[];
  readonly nodeArguments?: readonly string[];
}

/** With no options, all settings are the defaults. */
export function cupel(options: CupelOptions = {}): Contender {
  return { name: "cupel", prepare: (job) => launchOf(CUPEL_MAIN, job, options) };
}

/** The first release, built from this repository's history. */
export function release(options: CupelOptions = {}): Contender {
  return { name: "release", prepare: async (job) => launchOf(await mainOf("release"), job, options) };
}

export async function mainOf(name: "cupel" | "release"): Promise<string> {
  return name === "cupel" ? CUPEL_MAIN : join(await earlierRelease(), "dist/cli/main.js");
}

async function launchOf(main: string, job: Job, options: CupelOptions): Promise<Launch> {
  const { flow, source, registryUrl, topology, runArguments = [], nodeArguments = [] } = options;
  const file = join(job.folder, "topology.json");
  const customers = { source: { topic: job.inputTopic, envelope: "debezium", name: SOURCE_NAME, ...source }, ...flow };
  const kafka = { brokers: job.brokers, ...(registryUrl && { schema_registry: { url: registryUrl } }) };
  const settings = { name: job.name, kafka, flows: { customers }, ...topology };
  writeFileSync(file, JSON.stringify(settings, null, 2));
  const metricsPort = options.withMetrics ? await freePort() : undefined;
  const metrics = metricsPort === undefined ? [] : ["--metrics", String(metricsPort)];
  const run = ["run", file, "--data-dir", dataFolder(job), ...metrics, ...runArguments];
  return {
    commands: [[process.execPath, ...nodeArguments, main, ...run]],
    otherTopics: cupelTopics(job.name, Object.keys(settings.flows)),
    metricsPort,
  };
}

export function dataFolder(job: Job): string {
  return join(job.folder, "data");
}

export function cupelTopics(name: string, flows: readonly string[]): string[] {
  const layers = ["bronze", "silver", "quarantine", "changelog", "route"];
  return [`${name}.control`, ...flows.flatMap((flow) => layers.map((layer) => `${name}.${flow}.${layer}`))];
}
