import { parseExpression, parseSelectItem } from "../../sql/expression.js";
import type { ProjectionSettings } from "../rules/settings.js";
import type { Flow } from "../topology/plan.js";
import { loadIdHeader } from "./content.js";

/** The columns that the flow's own settings name, outside SQL. */
function columnsInSettings(flow: Flow): string[] {
  const loadIds = flow.sources.map(({ load_id }) =>
    load_id && loadIdHeader(load_id) === undefined ? load_id : undefined,
  );
  const names = [
    ...(flow.key ?? []),
    ...(flow.sequence_by ?? []),
    ...(flow.hash.columns ?? []),
    ...loadIds,
    flow.modified_at,
    flow.created_at,
    flow.change_type?.field,
  ];
  return names.filter((name): name is string => name !== undefined && name !== "*");
}

/** The source columns that a table's expressions read. */
export function columnsInProjection({ select = [], skip_when, where }: ProjectionSettings): string[] {
  const items = select.map(parseSelectItem);
  const aliases = aliasesOf(select);
  return [
    ...items.flatMap((item) => (item.kind === "all" ? [] : item.expression.columns)),
    ...columnsIn(skip_when),
    ...columnsIn(where).filter((name) => !aliases.has(name.toLowerCase())),
  ];
}

/** Every column that a table's SQL and `except` call by name. */
export function columnsMentioned(table: ProjectionSettings): string[] {
  const notInStar = (table.select ?? [])
    .map(parseSelectItem)
    .flatMap((item) => (item.kind === "all" ? item.except : []));
  const checked = table.quality.flatMap(({ check }) => columnsIn(check));
  return [...columnsInProjection(table), ...notInStar, ...(table.except ?? []), ...checked];
}

/** Every source column that the flow relies on, to tell when one is misspelt. */
export function columnsExpected(flow: Flow): string[] {
  const checks = [
    ...flow.quality.map(({ check }) => check),
    flow.change_type?.delete_when,
    flow.change_type?.truncate_when,
  ];
  // A row function can make any column.
  const tables = flow.silver.filter((table) => table.transform === undefined);
  const inTables = tables.flatMap((table) => {
    const aliases = aliasesOf(table.select ?? []);
    const listed = [...(table.track ?? []), ...(table.track_except ?? []), ...(table.except ?? [])];
    const filled = Array.isArray(table.ignore_null_updates) ? table.ignore_null_updates : [];
    return [...columnsInProjection(table), ...filled, ...listed.filter((name) => !aliases.has(name.toLowerCase()))];
  });
  return [...new Set([...columnsInSettings(flow), ...checks.flatMap(columnsIn), ...inTables])];
}

function aliasesOf(select: readonly string[]): Set<string> {
  return new Set(select.map(parseSelectItem).flatMap((item) => (item.kind === "all" ? [] : [item.name.toLowerCase()])));
}

export function columnsIn(sql: string | undefined): readonly string[] {
  return sql === undefined ? [] : parseExpression(sql).columns;
}
