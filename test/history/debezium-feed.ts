import { Rig, START_MS } from "../engine/random/rig.js";

export const FEED = { topic: "in", envelope: "debezium" };

/** A change whose commit time rises with its position, unless `source` says otherwise. */
export function change(
  op: string,
  lsn: number,
  after: object | null = null,
  source = {},
  before: object | null = null,
) {
  const block = { connector: "postgresql", db: "shop", schema: "public", table: "t", lsn, ts_ms: START_MS + lsn };
  return { op, before, after, source: { ...block, ...source } };
}

export function snapshot(lsn: number, rows: object[], source = {}) {
  const markOf = (index: number) => (index === rows.length - 1 ? "last" : index === 0 ? "first" : "true");
  return rows.map((row, index) => change("r", lsn, row, { snapshot: markOf(index), ...source }));
}

export const keys = (...ids: number[]) => ids.map((k) => ({ k }));

export async function currentOf(rig: Rig, ...columns: string[]) {
  const rows = (await rig.rows("silver")).filter((row) => row.sys_is_latest_version && !row.sys_is_deleted);
  return rows.map((row) => (columns.length === 0 ? ["k"] : columns).map((name) => String(row[name])).join(" ")).sort();
}

export function openFeed(source = {}, flow = {}, partitions = 1) {
  return Rig.open({ key: "k", source: { ...FEED, ...source }, ...flow }, { partitions });
}
