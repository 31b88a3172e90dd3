import type { Topology } from "../../flow/topology/plan.js";
import { archiveNameOf } from "../../flow/topology/steps.js";
import { scanQuery } from "../../sql/query-text.js";
import { relationsOf } from "../query/relations.js";
import { addQuarantine } from "./flows.js";
import { type LineageBuilder, OTHER_COLUMNS } from "./graph.js";

/** Adds the steps' tables and temporary views. Each comes, as a whole, from the columns that its SQL names. */
export function addSteps(builder: LineageBuilder, topology: Topology): void {
  const ids = new Map(relationsOf(topology).map(({ id, table }) => [id.toLowerCase(), table.name]));
  for (const step of topology.steps) {
    for (const name of [step.table, step.temp_view].filter((output) => output !== undefined)) {
      builder.addTable({ id: `step:${name}`, kind: "step" });
      builder.addColumn(`step:${name}`, { name: OTHER_COLUMNS });
      ids.set(name.toLowerCase(), `step:${name}`);
    }
    if (step.table !== undefined && step.write_mode === "archive") {
      const id = `step:${archiveNameOf(step.table)}`;
      builder.addTable({ id, kind: "step" });
      builder.link({ table: `step:${step.table}`, column: OTHER_COLUMNS }, { table: id, column: OTHER_COLUMNS });
      ids.set(archiveNameOf(step.table).toLowerCase(), id);
    }
  }

  for (const step of topology.steps) {
    const { names, hasStar } = scanQuery(step.query ?? "");
    const inputs = new Set([...names].flatMap((name) => ids.get(name) ?? []));
    const outputs = [step.table, step.temp_view].flatMap((name) => (name === undefined ? [] : [`step:${name}`]));
    for (const input of inputs) {
      const quarantined = topology.flows.find(({ name }) => input === `${name}.quarantine`);
      if (quarantined !== undefined && builder.columnsOf(input).length === 0) {
        addQuarantine(builder, quarantined);
      }
      const all = builder.columnsOf(input).map(({ name }) => name);
      const read = all.filter((name) => hasStar || name === OTHER_COLUMNS || names.has(name.toLowerCase()));
      for (const table of outputs.filter((output) => output !== input)) {
        // A count reads rows without naming a column.
        for (const column of read.length > 0 ? read : all.slice(0, 1)) {
          builder.link({ table: input, column }, { table, column: OTHER_COLUMNS }, `step ${step.name}`);
        }
      }
    }
  }
}
