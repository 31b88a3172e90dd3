import { UsageError } from "../../errors.js";
import type { Flow, SilverTable, Topology } from "../../flow/topology/plan.js";
import { suggestion } from "../../flow/topology/problems.js";

export interface Table {
  /** `FLOW.LAYER`. */
  readonly name: string;
  readonly flow: Flow;
  /** `bronze`, `quarantine`, or a silver table's name. */
  readonly layer: string;
  readonly kind: "bronze" | "silver" | "quarantine";
  readonly topic: string;
  readonly silver: SilverTable | undefined;
}

export function tablesOf(flow: Flow): Table[] {
  const table = (layer: string, kind: Table["kind"], topic: string, silver?: SilverTable): Table => {
    return { name: `${flow.name}.${layer}`, flow, layer, kind, topic, silver };
  };
  return [
    table("bronze", "bronze", flow.topics.bronze),
    ...flow.silver.map((silver) => table(silver.name, "silver", silver.topic, silver)),
    table("quarantine", "quarantine", flow.topics.quarantine),
  ];
}

/** A flow's table, whatever aliases say. The flow must have the layer. */
export function ownTable(flow: Flow, layer: string): Table {
  return tablesOf(flow).find((table) => table.layer === layer) as Table;
}

/** The flow's tables under their aliases. */
export function aliasedTablesOf(flow: Flow): Table[] {
  return Object.entries(flow.aliases ?? {}).map(([name, layer]) => ({ ...ownTable(flow, layer), name }));
}

/** For a name that a user gave, which may be an alias. Throws `UsageError` with the nearest name. */
export function resolveTable(topology: Topology, name: string): Table {
  const tables = [...topology.flows.flatMap(aliasedTablesOf), ...topology.flows.flatMap(tablesOf)];
  const table = tables.find((candidate) => candidate.name === name);
  if (table === undefined) {
    const names = tables.map((candidate) => candidate.name);
    throw new UsageError(`There is no table "${name}". Tables are named FLOW.LAYER. ${suggestion(name, names)}`);
  }
  return table;
}
