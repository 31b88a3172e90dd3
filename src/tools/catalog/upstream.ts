import type { Flow, FlowSource, Topology } from "../../flow/topology/plan.js";

export function readsFlow(source: FlowSource, { name }: Pick<Flow, "name">): boolean {
  return source.flow?.startsWith(`${name}.`) ?? false;
}

/**
 * The flows that a trial of one runs, in running order: the flow itself, and those that it reads which are not active,
 * since they have no table to take a sample of. Empty if the topology lacks the flow.
 */
export function flowsToTry(name: string, topology: Topology, active: Topology): Flow[] {
  const isNew = (flow: Flow): boolean => !active.flows.some((other) => other.name === flow.name);
  const tried = new Set(topology.flows.filter((flow) => flow.name === name));
  for (const { sources } of tried) {
    for (const read of topology.flows.filter((flow) => isNew(flow) && sources.some((one) => readsFlow(one, flow)))) {
      tried.add(read);
    }
  }
  return topology.flows.filter((flow) => tried.has(flow));
}
