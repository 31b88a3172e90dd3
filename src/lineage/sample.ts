import type { Log } from "../log/log.js";
import { readEvents } from "../tables/events.js";
import { ownTable } from "../tables/resolve.js";
import type { Topology } from "../topology/plan.js";

const SAMPLED_MESSAGES = 10_000;

/** By flow, the business columns in the first messages of its bronze topic. */
export async function sampleColumns(log: Log, topology: Topology): Promise<Map<string, string[]>> {
  const observed = new Map<string, string[]>();
  for (const flow of topology.flows) {
    const names = new Set<string>();
    let count = 0;
    for await (const events of readEvents(log, topology, ownTable(flow, "bronze"))) {
      for (const name of events.flatMap(({ value }) => Object.keys(JSON.parse(value ?? "{}")))) {
        names.add(name);
      }
      count += events.length;
      if (count >= SAMPLED_MESSAGES) {
        break;
      }
    }
    for (const { name } of flow.columns.bronze) {
      names.delete(name);
    }
    observed.set(flow.name, [...names]);
  }
  return observed;
}
