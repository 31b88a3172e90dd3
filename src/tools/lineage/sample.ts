import { readEvents } from "../../engine/tables/events.js";
import { ownTable } from "../../engine/tables/resolve.js";
import type { Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";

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
