import { type Cell, cellJoiner, NULL_CELL } from "../../engine/tables/cells.js";
import { parseJson } from "../../values/json-reader.js";
import type { Row } from "../../values/value.js";
import type { Rows, Trial } from "./trial.js";

export interface RowChange {
  readonly table: string;
  readonly change: "added" | "removed" | "changed";
  /** In a flow's table: the business key, and the id that the record or version has in the sample. */
  readonly key: Row;
  /** For a row that changed, only the columns that did. */
  readonly before: Row | undefined;
  readonly after: Row | undefined;
}

type Cells = ReadonlyMap<string, Cell>;

export function diffTrials(before: Trial, after: Trial): RowChange[] {
  const tables = new Set([...after.tables.keys(), ...before.tables.keys()]);
  return [...tables].flatMap((table) =>
    diffTable(table, before.tables.get(table) ?? new Map(), after.tables.get(table) ?? new Map()),
  );
}

function diffTable(table: string, oldRows: Rows, newRows: Rows): RowChange[] {
  return [...new Set([...oldRows.keys(), ...newRows.keys()])].flatMap((id): RowChange[] => {
    const [before, after] = [oldRows.get(id)?.cells, newRows.get(id)?.cells];
    const names = [...new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])];
    const differing = names.filter((name) => cellOf(before, name) !== cellOf(after, name));
    if (before !== undefined && after !== undefined && differing.length === 0) {
      return [];
    }
    const change = before === undefined ? "added" : after === undefined ? "removed" : "changed";
    const key = parseJson((oldRows.get(id) ?? newRows.get(id))?.key ?? "{}") as Row;
    return [
      { table, change, key, before: before && rowOf(before, differing), after: after && rowOf(after, differing) },
    ];
  });
}

function cellOf(cells: Cells | undefined, name: string): Cell {
  return cells?.get(name) ?? NULL_CELL;
}

function rowOf(cells: Cells, names: readonly string[]): Row {
  return parseJson(cellJoiner(names)(names.map((name) => cellOf(cells, name)))) as Row;
}
