import type { Flow } from "../../flow/topology/plan.js";
import type { LineageBuilder } from "./graph.js";
import { linkProjection } from "./projection.js";

/** The flow's tables must have been added before. */
export function addSinks(builder: LineageBuilder, flow: Flow): void {
  for (const { name, table, select } of flow.sinks) {
    const [from, to] = [`${flow.name}.${table}`, `sink:${flow.name}.${name}`];
    builder.addTable({ id: to, kind: "sink", flow: flow.name });
    const columns = builder.columnsOf(from).map((column) => column.name);
    linkProjection(builder, { from, columns, to }, { select });
  }
}
