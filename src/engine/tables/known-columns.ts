import { tableColumns } from "../../flow/columns/layout.js";
import { SelectList } from "../../flow/rules/select-list.js";
import type { TableDescription } from "../control/describe.js";
import type { Table } from "./resolve.js";

/** The columns that follow from the settings and the source's columns so far. A `transform` may make any others. */
export function knownColumns({ flow, kind, silver }: Table, description: TableDescription | undefined): string[] {
  const key = flow.key ?? [];
  const system = tableColumns(description?.catalog ?? flow.columns, kind, silver?.strategy);
  const source = silver?.transform === undefined ? (description?.fields ?? []).map(({ name }) => name) : [];
  const business = silver === undefined ? source : new SelectList(silver).outputs(source, key).map(({ name }) => name);
  return [...business, ...system.map(({ name }) => name)];
}
