import type { Random } from "./random.js";
import { second } from "./rig.js";

// A record's `op` is U, D or T; `end` for the end of a load; or `refused` for a message that gives no record.

export const PLACEHOLDER = "__debezium_unavailable_value";

/** `x` is sparse, `y` appears only later, and `junk` only beside the value that most rules refuse. */
function randomColumns(random: Random, { keys }, progress: number) {
  const v = random.pick(["A", "A", "A", "B", "B", "B", "C", "C", "bad", "bad", "boom", null, null]);
  return {
    k: random.pick(keys),
    v,
    u: random.pick(["x", "x", "y", null]),
    ...(random.chance(0.15) ? { x: random.pick(["p", "q", null]) } : {}),
    ...(progress > 0.6 && random.chance(0.5) ? { y: "new" } : {}),
    ...(v === "bad" && random.chance(0.5) ? { junk: "j" } : {}),
  };
}

function plainRow(random: Random, columns, { hasModified, hasSchemas }) {
  const row = { ...columns, created: second(0), ...(hasModified ? { modified: second(1 + random.below(100)) } : {}) };
  if (row.u === null && !hasSchemas && random.chance(0.5)) {
    delete row.u;
  }
  return row;
}

function feed(random: Random, size: number, options) {
  const records = [];
  const places = random.pick([4, 15, 200]);
  // Under a window, most records must be nearly in order, or nearly all would be too late.
  const isNearlyInOrder = random.chance(options.lateWindowMs === undefined ? 0.2 : 0.8);
  while (records.length < size) {
    const op = random.chance(options.truncateChance) ? "T" : random.chance(0.15) ? "D" : "U";
    const n = isNearlyInOrder ? Math.max(0, records.length - random.pick([0, 0, 1, 3, 8, 30])) : random.below(places);
    const columns = op === "T" ? {} : randomColumns(random, options, records.length / size);
    const row = { ...plainRow(random, columns, options), ...(options.isSequenced ? { n } : {}), op };
    if (records.length > 0 && random.chance(0.15)) {
      records.push({ ...random.pick(records) });
    } else if (op === "D" && options.messageKey === "flow" && random.chance(0.3)) {
      records.push({ op, row: { k: row.k }, isTombstone: true });
    } else if (op === "U" && random.chance(0.04)) {
      const column = options.isSequenced ? random.pick(["k", "n"]) : "k";
      const code = column === "k" ? "null_key" : "null_sequence";
      records.push({ op: "refused", code, row: { ...row, [column]: null, stray: "s" } });
    } else {
      records.push({ op, row });
    }
  }
  const sent = records.map((record) => ({ ...record, source: random.below(options.partitions.length) }));
  return options.hasSchemas ? sent.map((record, index) => underSchema(record, index / size)) : sent;
}

/** The schema gains `y` and later loses `x`. It never goes back to an earlier one. */
function underSchema(record, progress: number) {
  const { x = null, y = null, junk, ...always } = record.row;
  const row = { ...always, ...(progress < 0.7 ? { x } : {}), ...(progress > 0.4 ? { y } : {}) };
  return record.op === "U" ? { ...record, row } : record;
}

/** Extracts in any order, over keys that come and go with the date. */
function loads(random: Random, size: number, options) {
  const records = [];
  const days = random.shuffled([1, 2, 3, 4, 5, 6, 7, 8, 9]).slice(0, 3 + random.below(6));
  const keysChange = random.chance(0.5);
  for (const day of random.chance(0.2) ? days.sort().reverse() : days) {
    const load = { id: `2024-02-0${day}`, timeMs: Date.UTC(2024, 1, day) };
    const source = random.below(options.partitions.length);
    const keys = keysChange ? [..."abcdefgh"].slice(Math.floor(day / 2), Math.floor(day / 2) + 4) : options.keys;
    const rows = Array.from({ length: random.below(Math.ceil(size / 7)) }, () =>
      plainRow(random, randomColumns(random, { keys }, day / 9), options),
    );
    // In a file, a row has every column of the header.
    const header = Object.fromEntries(["u", ...rows.flatMap(Object.keys)].map((name) => [name, null]));
    for (const row of rows) {
      const whole = options.kind === "files" ? { ...header, ...row } : { ...row, batch: load.id };
      records.push({ op: "U", row: whole, load, source });
    }
    if (options.kind === "files" || random.chance(0.85)) {
      records.push({ op: "end", load, source, total: rows.length });
    }
  }
  return records;
}

/** A placeholder takes its value from the before image, unless that may be an image of the key alone. */
export function rowAsRead({ op, row, log }) {
  const isInImage = (name: string) => !row[name] || Boolean(log.before[name]);
  return op === "U" && row.u === PLACEHOLDER && Object.keys(row).every(isInImage) ? { ...row, u: log.before.u } : row;
}

function databaseLog(random: Random, size: number, options, source: number) {
  const records = [];
  const current = new Map();
  let lsn = 100;
  while (records.length < size) {
    if (records.length > 3 && random.chance(0.08)) {
      const lastTruncate = records.findLastIndex(({ op }) => op === "T");
      const from = lastTruncate >= 0 && random.chance(0.3) ? lastTruncate : random.below(records.length);
      records.push(...records.slice(from, from + 1 + random.below(6)).map((record) => ({ ...record })));
      continue;
    }
    // A transaction may share one position, and a position may be lower than the one before.
    const isTruncate = random.chance(options.truncateChance);
    lsn += isTruncate || records.at(-1)?.op === "T" ? 10 : random.pick([0, 10, 10, 10]);
    if (isTruncate) {
      current.clear();
      records.push({ op: "T", source, log: { code: "t", position: lsn, before: null } });
      continue;
    }
    const position = random.chance(0.1) ? lsn - 25 : lsn;
    const sequence = options.isSequenced ? { n: Math.floor(lsn / 30) - random.pick([0, 0, 1, 1, 3]) } : {};
    const values = { ...randomColumns(random, options, records.length / size), ...sequence };
    const before = current.get(values.k) ?? null;
    const code = before === null ? "c" : random.chance(0.25) ? "d" : "u";
    const after = { ...values, ...(code === "u" && random.chance(0.25) ? { u: PLACEHOLDER } : {}) };
    const log = { code, position, before };
    current.set(values.k, code === "d" ? null : rowAsRead({ op: "U", row: after, log }));
    records.push(code === "d" ? { op: "D", row: before, source, log } : { op: "U", row: after, source, log });
  }
  return records;
}

/** One log for each source, with the same positions in all, interleaved. */
function databaseLogs(random: Random, size: number, options) {
  const logs = options.partitions.map((_, source, all) => databaseLog(random, size / all.length, options, source));
  const turns = random.shuffled(logs.flat().map(({ source }) => source));
  return turns.map((source) => logs[source].shift());
}

export function randomRecords(random: Random, size: number, options) {
  return { feed, loads, files: loads, debezium: databaseLogs }[options.kind](random, size, options);
}

export function committedMs({ position }) {
  return Date.UTC(2024, 0, 1) + position * 100;
}

export function messageOf(record, { messageKey, hasSchemas }) {
  const { op, row, log, load, total } = record;
  const k = row?.k ?? null;
  // A delete from an envelope would take the columns of another key into its row.
  const otherKey = log !== undefined && op === "D" ? null : { other: row?.v ?? "none" };
  const key = k === null ? null : { flow: { k }, other: otherKey, none: null }[messageKey];
  if (log !== undefined) {
    const source = { connector: "postgresql", ts_ms: committedMs(log), lsn: log.position };
    return { key, value: { before: log.before, after: op === "U" ? row : null, source, op: log.code } };
  }
  if (op === "end") {
    return { key, value: { batch: load.id, total } };
  }
  return { key, value: record.isTombstone ? null : hasSchemas ? withConnectSchema(row) : row };
}

function withConnectSchema(row) {
  const fields = Object.keys(row).map((field) => ({ field, type: field === "n" ? "int32" : "string", optional: true }));
  return { schema: { type: "struct", fields }, payload: row };
}

export function csvOf(rows) {
  const header = Object.keys(rows[0] ?? { k: null, v: null });
  const lines = [header, ...rows.map((row) => header.map((name) => row[name] ?? ""))];
  return lines.map((cells) => `${cells.join(",")}\n`).join("");
}
