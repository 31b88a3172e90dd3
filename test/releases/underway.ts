import { join } from "node:path";
import { loadTopology, type Topology } from "../../src/index.js";
import type { Log } from "../../src/log/log.js";
import { readValues } from "../log/messages.js";

/** The rule refuses amounts from `limit` on. */
export function loadUnderway(folder: string, limit: number): Promise<Topology> {
  const options = { dataDir: join(folder, "data"), variables: { LIMIT: String(limit) } };
  return loadTopology(join(folder, "topology.yaml"), options);
}

/** The types of the messages that a flow's route topic still holds, each once. */
export async function routedTypes(log: Log, flow: string): Promise<string[]> {
  const partitions = await Promise.all([0, 1].map((task) => readValues(log, `underway.${flow}.route`, task)));
  const types = partitions.flat().map((text) => JSON.parse(String(text).split("\n")[0]).type);
  return [...new Set(types)].sort();
}
