import { aliasedTablesOf, type Table, tablesOf } from "../../engine/tables/resolve.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";

/** A flow's table, or a view of one, as SQL names it. */
export interface Relation {
  /** `FLOW.NAME`. */
  readonly id: string;
  readonly name: string;
  readonly table: Table;
  readonly rows: "all" | "current" | "interface";
}

export function relationsOf(topology: Topology): Relation[] {
  const aliased = topology.flows.flatMap(aliasedTablesOf).map((table): Relation => {
    return { id: table.name, name: table.name.split(".")[1] ?? "", table, rows: "all" };
  });
  const taken = new Set(aliased.map(({ id }) => id.toLowerCase()));
  return [...topology.flows.flatMap(relationsOfFlow).filter(({ id }) => !taken.has(id.toLowerCase())), ...aliased];
}

function relationsOfFlow(flow: Flow): Relation[] {
  const tables = tablesOf(flow);
  const relation = (name: string, table: Table, rows: Relation["rows"]): Relation => {
    return { id: `${flow.name}.${name}`, name, table, rows };
  };
  const bronze = tables.filter(({ kind }) => kind === "bronze");
  const silver = tables.filter(({ kind }) => kind === "silver");
  const main = [...silver.filter(({ layer }) => layer === "silver"), ...silver, ...bronze].slice(0, 1);
  const views = [
    ...bronze.map((table) => relation("interface", table, "interface")),
    ...main.map((table) => relation("current", table, "current")),
    ...[...bronze, ...silver].map((table) => relation(`${table.layer}_current`, table, "current")),
  ];
  const isFree = ({ name }: Relation): boolean =>
    !tables.some(({ layer }) => layer.toLowerCase() === name.toLowerCase());
  return [...tables.map((table) => relation(table.layer, table, "all")), ...views.filter(isFree)];
}
