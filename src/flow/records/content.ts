import type { Flow, SilverTable } from "../topology/plan.js";

export type ColumnTest = (name: string) => boolean;

const HEADER_PREFIX = "header:";

/** The header that `load_id` names, if it names one and not a column. */
export function loadIdHeader(loadId: string): string | undefined {
  return loadId.startsWith(HEADER_PREFIX) ? loadId.slice(HEADER_PREFIX.length) : undefined;
}

export function isChangeFeed(flow: Flow): boolean {
  const isFeed = (source: Flow["sources"][number]): boolean => source.envelope !== "none" || source.flow !== undefined;
  return flow.change_type !== undefined || flow.sources.some(isFeed);
}

/** The other strategies can file a record under its content. */
export function needsKey({ silver }: Flow): boolean {
  return silver.some(({ strategy }) => strategy === "historize" || strategy === "upsert");
}

export function tieRuleOf(flow: Flow): "conflict" | "last" {
  return flow.on_tie ?? (isChangeFeed(flow) ? "last" : "conflict");
}

/** Which columns are content: all but those that only order a record or say what happened. */
export function contentTest(flow: Flow, rename: (name: string) => string): ColumnTest {
  const listed = flow.hash.columns;
  if (listed !== undefined) {
    const names = new Set(listed.map(rename));
    return (name) => names.has("*") || names.has(name);
  }
  const loadIds = flow.sources.map((source) => source.load_id);
  const others = [...(flow.sequence_by ?? []), flow.modified_at, flow.change_type?.field, ...loadIds];
  const names = new Set(others.flatMap((name) => (name === undefined ? [] : [rename(name)])));
  return (name) => !names.has(name);
}

/** Which of a table's columns open a version. Like SQL, the lists ignore letter case. */
export function trackedTest(table: SilverTable, isContent: ColumnTest, computedColumns: readonly string[]): ColumnTest {
  const listed = new Set((table.track ?? table.track_except ?? []).map((name) => name.toLowerCase()));
  if (table.track !== undefined) {
    return (name) => listed.has(name.toLowerCase());
  }
  return (name) => !listed.has(name.toLowerCase()) && (isContent(name) || computedColumns.includes(name));
}
