import { type Cell, cellText, NULL_CELL, splitCells } from "../../../engine/tables/cells.js";
import type { Role } from "../../../flow/columns/column-set.js";
import type { Flow } from "../../../flow/topology/plan.js";
import { groupBy } from "../../../values/collections.js";
import type { Finding } from "../../../values/finding.js";
import { toJson } from "../../../values/json-writer.js";
import type { Row } from "../../../values/value.js";
import type { RowChange } from "../../catalog/row-diff.js";
import type { ChangedRow, ChangedTable } from "../api/catalog.js";
import { fieldsOf } from "../views/shown-rows.js";
import type { Hiding } from "./hiding.js";

/** Of each kind of change in each table. */
const SHOWN_ROWS = 10;
const CHANGES = ["changed", "removed", "added"] as const;

/** Of a whole row's system columns, these tell a reviewer something. The ids are only those of the trial. */
const TELLING_ROLES: readonly Role[] = ["valid_from", "valid_until", "dq_messages"];

/** Of the system columns, by name. */
type Roles = ReadonlyMap<string, Role>;

/** Silver comes first, since that is what others read. `flows` are the two versions, and none for a step. */
export function changedTables(
  changes: readonly RowChange[],
  flows: readonly Flow[],
  hiding: Hiding | undefined,
): ChangedTable[] {
  const system = flows.flatMap(({ columns }) => [...columns.bronze, ...columns.silver]);
  const shownChanges = CHANGES.filter((change) => !hiding?.changes.includes(change));
  const roles: Roles = new Map(system.map(({ name, role }) => [name, role]));
  const tables = [...groupBy(changes, ({ table }) => table)].map(([name, own]): ChangedTable => {
    const byChange = groupBy(own, ({ change }) => change);
    const rowsOf = (change: RowChange["change"]): RowChange[] => byChange.get(change) ?? [];
    const shown = shownChanges.flatMap((change) => rowsOf(change).slice(0, SHOWN_ROWS));
    return {
      name,
      added: rowsOf("added").length,
      removed: rowsOf("removed").length,
      changed: rowsOf("changed").length,
      rows: shown.map((row) => describeRow(row, roles)),
    };
  });
  const isSilver = ({ name }: ChangedTable): boolean => !/\.(?:bronze|quarantine)$/.test(name);
  return [...tables.filter(isSilver), ...tables.filter((table) => !isSilver(table))];
}

function describeRow({ change, key, before, after }: RowChange, roles: Roles): ChangedRow {
  const cellsOf = (row: Row): Map<string, Cell> => {
    const cells = [...splitCells(toJson(row))];
    return new Map(cells.map(([name, cell]) => [name, roles.get(name) === "dq_messages" ? inWords(cell) : cell]));
  };
  const isTelling = (role: Role | undefined): boolean => role === undefined || TELLING_ROLES.includes(role);
  const telling = (row: Row): [string, Cell][] => [...cellsOf(row)].filter(([name]) => isTelling(roles.get(name)));
  const keyParts = telling(key).map(([name, cell]) => `${name} ${cellText(cell)}`);
  return {
    change,
    key: keyParts.join(", "),
    fields:
      before && after ? fieldsOf(cellsOf(after), cellsOf(before)) : fieldsOf(new Map(telling(before ?? after ?? {}))),
  };
}

function inWords(messages: Cell): Cell {
  // A convention may keep the list as JSON text.
  const findings: Finding[] | null = messages === NULL_CELL ? null : JSON.parse(cellText(messages));
  const lines = findings?.map(({ error_code, error_message }) => `${error_code}: ${error_message}`);
  return JSON.stringify(lines?.join("\n") || "none");
}
