import { UsageError } from "../errors.js";
import type { Flow, Topology } from "../flow/topology/plan.js";
import { suggestion } from "../flow/topology/problems.js";

/** The flow of this name, or all flows if none is given. */
export function chosenFlows({ flows }: Topology, name: string | undefined): readonly Flow[] {
  const chosen = flows.filter((flow) => flow.name === (name ?? flow.name));
  if (name !== undefined && chosen.length === 0) {
    const names = flows.map((flow) => flow.name);
    throw new UsageError(`There is no flow "${name}". ${suggestion(name, names)}`);
  }
  return chosen;
}
