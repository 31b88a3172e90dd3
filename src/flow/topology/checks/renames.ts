import { matchName } from "../../../sql/values/member.js";
import { tableColumns } from "../../columns/layout.js";
import { columnsIn, columnsMentioned } from "../../records/named-columns.js";
import { chainFrom, Renames } from "../../renames.js";
import type { Flow } from "../plan.js";
import { attempt, type Path, type Report } from "../problems.js";

/** Paths are relative to the flow. */
export function checkRenames(flow: Flow, report: Report): void {
  const written = flow.renames ?? {};
  const system = [...tableColumns(flow.columns, "quarantine"), ...flow.columns.silver].map(({ name }) => name);
  for (const [old, next] of Object.entries(written)) {
    const path = ["renames", old];
    const chain = chainFrom(old, written);
    const reserved = [old, next].find((name) => matchName(system, name) !== undefined);
    if (Object.hasOwn(written, chain.at(-1) ?? "")) {
      report(path, `These renames form a cycle: ${chain.join(", ")}. Leave out the one of the name that is to stay.`);
    } else if (reserved !== undefined) {
      report(path, `"${reserved}" is a system column. Give it another name under \`columns.names\`.`);
    } else if (flow.sources.some(({ load_id }) => load_id === old || load_id === next)) {
      report(path, "The column that `load_id` names cannot be renamed. Set the new name there, and replay the flow.");
    }
  }
  checkReaders(flow, new Renames(written), report);
}

/** Sinks, row filters and references read published rows, in which an old name would be null. */
function checkReaders(flow: Flow, renames: Renames, report: Report): void {
  const check = (path: Path, columnsRead: () => readonly string[]): void => {
    // Faults in the SQL itself are reported elsewhere.
    for (const name of renames.isEmpty ? [] : (attempt(path, () => {}, columnsRead) ?? [])) {
      const meant = matchName(renames.columns.flat(), name) ?? name;
      if (renames.formerNames.includes(meant)) {
        report(path, `The tables have "${name}" as "${renames.current.name(meant)}". Use that name here.`);
      }
    }
  };
  for (const [layer, predicate] of Object.entries(flow.row_filter ?? {})) {
    check(["row_filter", layer], () => columnsIn(predicate));
  }
  check(["references"], () => Object.keys(flow.references ?? {}));
  for (const [index, table] of flow.silver.entries()) {
    check(["silver", index, "row_filter"], () => columnsIn(table.row_filter));
  }
  for (const [index, { select, where }] of flow.sinks.entries()) {
    check(["sinks", index], () => columnsMentioned({ select, where, quality: [] }));
  }
}
