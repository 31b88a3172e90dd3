import { parseStart } from "../../src/engine/replay/parse-start.js";
import { replay } from "../../src/engine/replay/replay.js";
import { type Rig, START_MS } from "./random/rig.js";

export const DEBEZIUM = { topic: "in", envelope: "debezium" };

let lsn = 0;

/** A Debezium message without a schema. */
export function change(op: string, key: object, columns: object = {}, before: object | null = null) {
  const source = { connector: "postgresql", lsn: ++lsn, ts_ms: START_MS + lsn };
  return { key, value: { op, before, after: op === "d" ? null : { ...key, ...columns }, source } };
}

export async function deliver(rig: Rig, ...messages) {
  await rig.send(messages);
  return rig.run();
}

export function replayFrom(rig: Rig, from: string, options = {}) {
  return replay(rig.topology, "t", { ...rig.options, from: parseStart(from, false), overwrite: true, ...options });
}

export async function current(rig: Rig, ...columns: string[]) {
  const rows = (await rig.rows("silver")).filter((row) => row.sys_is_latest_version && !row.sys_is_deleted);
  return rows.map((row) => columns.map((name) => JSON.stringify(row[name] ?? null)).join(" ")).sort();
}
