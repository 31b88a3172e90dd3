import { UsageError } from "../errors.js";
import type { TopologyOptions } from "../flow/topology/load.js";
import type { Flow, Topology } from "../flow/topology/plan.js";
import { named, type Problem, problemText } from "../flow/topology/problems.js";
import { loadTopology } from "../tools/library/load.js";
import { type Invocation, topologyOptionsOf } from "./invocation.js";

/** The topology that the first argument names, under the common options. Commands that give `more` need the file itself. */
export async function topologyOf(invocation: Invocation, more?: TopologyOptions): Promise<Topology> {
  const { args, options } = invocation;
  const [file = "", flow] = args;
  if (options.catalog || options.specVersion !== undefined) {
    if (more !== undefined) {
      throw new UsageError("This command works on the file. Leave --catalog out.");
    }
    const { withCatalog } = await import("./catalog-session.js");
    const instead = options.specVersion === undefined ? [] : [`flow:${flow}@${options.specVersion}`];
    return withCatalog(invocation, (catalog) => catalog.topology(instead));
  }
  const onWarning = (warning: Problem): void => invocation.logger.warn({}, problemText(warning));
  return loadTopology(file, { ...topologyOptionsOf(options), onWarning, ...more });
}

/** The flow of this name, or all flows if none is given. */
export function chosenFlows({ flows }: Topology, name: string | undefined): readonly Flow[] {
  return name === undefined ? flows : [named(flows, name, "flow")];
}
