import type { Topology } from "../../flow/topology/plan.js";
import { archiveNameOf } from "../../flow/topology/steps.js";
import { quoteName, quoteText } from "../../sql/query-text.js";
import { StepStore } from "../steps/store.js";
import { relationsOf } from "./relations.js";

/** A query whose rows are the tables and views that a query can name. */
export async function listingSql(topology: Topology): Promise<string> {
  const spelt = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : quoteName(name));
  const rows = relationsOf(topology).map(({ name, table, rows }) => [
    `${spelt(table.flow.name)}.${spelt(name)}`,
    rows === "all" ? table.kind : `${rows} view of ${table.layer}`,
  ]);
  const store = new StepStore(topology);
  for (const name of await store.tableNames()) {
    const state = await store.stateOf(name);
    if (state) {
      rows.push([name, "step table"]);
    }
    if (state?.archive) {
      rows.push([archiveNameOf(name), "archive"]);
    }
  }
  if (rows.length === 0) {
    return "SELECT '' AS name, '' AS kind WHERE false";
  }
  return `FROM (VALUES ${rows.map((row) => `(${row.map(quoteText).join(", ")})`).join(", ")}) AS _(name, kind)`;
}
