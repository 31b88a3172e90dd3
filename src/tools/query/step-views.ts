import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { quoteName, quoteText } from "../../sql/query-text.js";
import type { Part, StepStore } from "../steps/store.js";
import type { Database } from "./database.js";

const EXACT_NUMBER = /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DECIMAL\(\d+,\s?\d+\))$/;
const FLOATING_NUMBER = /^(FLOAT|DOUBLE)$/;
const ARCHIVE_COLUMNS: readonly string[] = ["sys_archived_at", "sys_step_version"];

/** The SELECT behind a step's table or its archive, as they are now. Undefined if there is no such thing. */
export async function stepTableSql(
  database: Database,
  store: StepStore,
  table: string,
  which: "rows" | "archive",
): Promise<string | undefined> {
  const folder = await mkdtemp(join(database.folder, "parts-"));
  const pinned = await store.pin(table, which, folder);
  if (pinned === undefined) {
    return undefined;
  }
  const types = typesByColumn(pinned.parts);
  const selects = pinned.parts.map((part) => {
    const reserved = which === "archive" ? ARCHIVE_COLUMNS : [];
    const items = part.columns.map((column) => {
      const name = reserved.includes(column.name.toLowerCase()) ? `${column.name}_1` : column.name;
      return `${valueSql(column, types.get(column.name.toLowerCase()) ?? [])} AS ${quoteName(name)}`;
    });
    if (which === "archive") {
      items.push(`${quoteText(part.archivedAt ?? part.writtenAt)}::TIMESTAMPTZ AS sys_archived_at`);
      items.push(`${part.stepVersion ?? "NULL"}::INTEGER AS sys_step_version`);
    }
    const source = `read_parquet(${quoteText(join(folder, part.file))}, hive_partitioning = false)`;
    return `SELECT ${items.join(", ")} FROM ${source}${pinned.isEmpty ? " WHERE false" : ""}`;
  });
  return unionOf(selects);
}

/** Balanced, since a chain of a thousand unions would be too deep for DuckDB. */
function unionOf(selects: readonly string[]): string {
  const half = selects.length >> 1;
  return half === 0
    ? (selects[0] ?? "")
    : `(${unionOf(selects.slice(0, half))}) UNION ALL BY NAME (${unionOf(selects.slice(half))})`;
}

/** A run in which a column was all null has no say in its type. */
function typesByColumn(parts: readonly Part[]): Map<string, string[]> {
  const types = new Map<string, string[]>();
  for (const { name, type } of parts.flatMap(({ columns }) => columns).filter(({ hasValues }) => hasValues)) {
    types.set(name.toLowerCase(), [...new Set([...(types.get(name.toLowerCase()) ?? []), type])]);
  }
  return types;
}

/** Numbers of one family widen by themselves. Other types that differ between runs meet as text. */
function valueSql({ name, type, hasValues }: Part["columns"][number], types: readonly string[]): string {
  const agree =
    types.length < 2 || [EXACT_NUMBER, FLOATING_NUMBER].some((family) => types.every((one) => family.test(one)));
  if (!hasValues) {
    return `CAST(NULL AS ${agree ? (types[0] ?? type) : "VARCHAR"})`;
  }
  const value = `CAST(${quoteName(name)} AS ${type})`;
  return agree ? value : `CAST(${value} AS VARCHAR)`;
}
