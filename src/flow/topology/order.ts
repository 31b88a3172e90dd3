import type { Flow } from "./plan.js";
import type { Report } from "./problems.js";

/** Puts each flow after the flows whose topics it reads, whether it names the table or the topic. */
export function inReadingOrder(flows: readonly Flow[], report: Report): Flow[] {
  const writers = new Map<string | undefined, Flow>();
  for (const flow of flows) {
    for (const topic of [flow.topics.bronze, flow.topics.quarantine, ...flow.silver.map((table) => table.topic)]) {
      writers.set(topic, flow);
    }
  }
  const ordered = new Set<Flow>();
  const visit = (flow: Flow, readers: readonly Flow[]): void => {
    if (ordered.has(flow)) {
      return;
    }
    const chain = [...readers, flow];
    for (const [index, source] of flow.sources.entries()) {
      const writer = writers.get(source.topic);
      if (writer !== undefined && chain.includes(writer)) {
        const cycle = [...chain.slice(chain.indexOf(writer)), writer].map(({ name }) => name).join(" reads ");
        report(["flows", flow.name, "source", index], `A flow cannot read its own output: ${cycle}.`);
      } else if (writer !== undefined) {
        visit(writer, chain);
      }
    }
    ordered.add(flow);
  };
  for (const flow of flows) {
    visit(flow, []);
  }
  return [...ordered];
}
