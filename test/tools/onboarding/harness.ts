import { join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { UsageError } from "../../../src/errors.js";
import type { TopologyOptions } from "../../../src/flow/topology/load.js";
import { loadTopology } from "../../../src/tools/library/load.js";
import { TestDriver } from "../../../src/tools/testing/driver.js";
import { folderWith } from "../../flow/topology/harness.js";

export type Files = Record<string, unknown>;

/** A flow that reads JSON files into the bronze table `t`. */
export const BRONZE = {
  data_flow_id: 1,
  data_flow_group: "a",
  source_format: "cloudFiles",
  source_details: { source_path_dev: "in" },
  bronze_reader_options: { "cloudFiles.format": "json" },
  bronze_database_dev: "b",
  bronze_table: "t",
};
export const SILVER = { ...BRONZE, silver_database_dev: "s", silver_table: "t" };
export const CDC = { keys: ["id"], sequence_by: "seq", scd_type: 2 };

/** Writes `o.yaml`. A file's contents are text, or data for YAML. */
export function onboardingFile(flows: unknown, files: Files = {}): string {
  const texts = Object.entries({ "o.yaml": flows, ...files }).map(([name, contents]) => [
    name,
    typeof contents === "string" ? contents : stringify(contents, { aliasDuplicateObjects: false }),
  ]);
  return join(folderWith(Object.fromEntries(texts)), "o.yaml");
}

export function onboard(flows: unknown, files: Files = {}, options: TopologyOptions = {}) {
  return loadTopology(onboardingFile(flows, files), { env: "dev", variables: {}, ...options });
}

export async function drive(flows: unknown, files: Files = {}) {
  const driver = await TestDriver.open(await onboard(flows, files, { offline: true }));
  onTestFinished(() => driver.close());
  return driver;
}

/** The lines of the error, without the folder. */
export async function faults(...args: Parameters<typeof onboard>): Promise<string[]> {
  try {
    await onboard(...args);
    return [];
  } catch (error) {
    if (!(error instanceof UsageError)) {
      throw error;
    }
    return error.message.replaceAll(/\S*\/cupel-\w+\//g, "").split("\n");
  }
}
