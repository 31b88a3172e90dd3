import { Random } from "./random.js";
import { iso, START_MS, second } from "./rig.js";

export const PLACEHOLDER = "__debezium_unavailable_value";
const KINDS = ["sequenced", "sequenced", "feed", "loads", "full", "debezium", "debezium", "debezium-sequenced"];

/** A random flow with random input: its settings, the messages to send, and what those say, for the reference. */
export function makeScenario(seed: number, size = 60, { kinds = KINDS, truncateChance = 0.04 } = {}) {
  const random = new Random(seed);
  const kind = random.pick(kinds);
  const partitions = random.pick([1, 2, 3]);
  const keys = ["a", "b", "c", "d", "e"].slice(0, random.pick([1, 2, 5]));
  const options = {
    kind,
    truncateChance,
    strategy: random.pick(["historize", "historize", "historize", "upsert", "append"]),
    deletes: random.pick(["mark", "remove", "ignore"]),
    onTie: random.pick(["conflict", "last"]),
    tracksU: random.chance(0.6),
    fillsNulls: random.chance(0.3),
    skipsC: random.chance(0.25),
    filtersB: random.chance(0.25),
    hasModified: !kind.startsWith("debezium") && random.chance(0.5),
  };
  const columns = () => ({
    k: random.pick(keys),
    v: random.pick(["A", "A", "B", "B", "C", "bad", null]),
    u: random.pick(["x", "x", "y", null]),
  });
  const make = kind.startsWith("debezium")
    ? logRecords
    : kind === "loads" || kind === "full"
      ? loadRecords
      : plainRecords;
  const records = make(random, size, columns, options);

  const isKeyed = random.chance(0.5);
  const offsets = new Array(partitions).fill(0);
  let atMs = START_MS;
  for (const record of records) {
    // Equal timestamps occur, and some go backwards.
    atMs += random.pick([0, 1000, 1000, 1000]);
    record.atMs = random.chance(0.05) ? atMs - 3000 : atMs;
    record.partition = isKeyed && record.row?.k ? record.row.k.charCodeAt(0) % partitions : random.below(partitions);
    record.offset = offsets[record.partition]++;
  }
  return { seed, options, partitions, records, flow: { ...flowOf(options), partitions: random.pick([1, 2, 3]) } };
}

function flowOf({ kind, strategy, deletes, onTie, tracksU, fillsNulls, skipsC, filtersB, hasModified }) {
  const loadEnd = { when: "total IS NOT NULL", count: "total" };
  const loads = {
    load_id: "batch",
    dated_names: true,
    load_end: loadEnd,
    extract: kind === "full" ? "full" : "changes",
  };
  const isFromLog = kind.startsWith("debezium");
  const hasLoads = kind === "loads" || kind === "full";
  return {
    source: { topic: "in", ...(isFromLog ? { envelope: "debezium" } : hasLoads ? loads : {}) },
    key: ["k"],
    on_tie: onTie,
    ...(kind.endsWith("sequenced") ? { sequence_by: ["n"] } : {}),
    ...(hasModified ? { modified_at: "modified" } : {}),
    ...(isFromLog ? {} : { created_at: "created" }),
    ...(isFromLog || hasLoads ? {} : { change_type: { field: "op", delete: ["D"], truncate: ["T"] } }),
    quality: [{ name: "not_bad", check: "v IS NULL OR v <> 'bad'", severity: "fatal" }],
    silver: {
      strategy,
      deletes,
      ignore_null_updates: fillsNulls ? ["v"] : false,
      ...(tracksU ? {} : { track_except: ["u"] }),
      ...(skipsC ? { skip_when: "v = 'C'" } : {}),
      ...(filtersB ? { where: "v <> 'B'" } : {}),
    },
  };
}

function plainRow(random: Random, row, { hasModified }) {
  return { ...row, created: second(0), ...(hasModified ? { modified: second(1 + random.below(100)) } : {}) };
}

function plainRecords(random: Random, size: number, columns, options) {
  const records = [];
  const places = random.pick([4, 15, 200]);
  while (records.length < size) {
    const op = random.chance(options.truncateChance) ? "T" : random.chance(0.15) ? "D" : "U";
    const sequence = options.kind === "sequenced" ? { n: random.below(places) } : {};
    const row = { ...plainRow(random, op === "T" ? {} : columns(), options), ...sequence, op };
    const repeated = records.length > 0 && random.chance(0.15) ? random.pick(records) : undefined;
    records.push(repeated ? { ...repeated } : { op, row, value: row });
  }
  return records;
}

function loadRecords(random: Random, size: number, columns, options) {
  const records = [];
  for (const day of random.shuffled([1, 2, 3, 4, 5, 6, 7, 8, 9]).slice(0, 3 + random.below(6))) {
    const load = { id: `2024-02-0${day}`, timeMs: Date.UTC(2024, 1, day), isComplete: random.chance(0.85) };
    const total = random.below(Math.ceil(size / 7));
    for (let index = 0; index < total; index++) {
      const row = { ...plainRow(random, columns(), options), batch: load.id };
      records.push({ op: "U", row, load, value: row });
    }
    if (load.isComplete) {
      records.push({ op: total > 0 ? "end" : "none", load, value: { batch: load.id, total } });
    }
  }
  return records;
}

function logRecords(random: Random, size: number, columns, options) {
  const records = [];
  const current = new Map();
  let lsn = 100;
  while (records.length < size) {
    if (records.length > 3 && random.chance(0.08)) {
      const from = random.below(records.length);
      records.push(...records.slice(from, from + 1 + random.below(6)).map((record) => ({ ...record })));
      continue;
    }
    // A transaction may share one position, and a position may be lower than the one before.
    const isTruncate = random.chance(options.truncateChance);
    lsn += isTruncate || records.at(-1)?.op === "T" ? 10 : random.pick([0, 10, 10, 10]);
    const position = !isTruncate && random.chance(0.1) ? lsn - 25 : lsn;
    const sequence = options.kind === "debezium-sequenced" ? { n: Math.floor(lsn / 30) - random.below(2) } : {};
    const values = { ...columns(), ...sequence };
    const before = current.get(values.k) ?? null;
    const code = isTruncate ? "t" : before === null ? "c" : random.chance(0.25) ? "d" : "u";
    const after =
      code === "t" || code === "d"
        ? null
        : { ...values, ...(code === "u" && random.chance(0.25) ? { u: PLACEHOLDER } : {}) };
    isTruncate ? current.clear() : current.set(values.k, after);
    const committedMs = Date.UTC(2024, 0, 1) + position * 100;
    const source = { connector: "postgresql", ts_ms: committedMs, lsn: position };
    records.push({
      op: { t: "T", d: "D" }[code] ?? "U",
      row: isTruncate ? undefined : (after ?? before),
      log: { code, position, before: isTruncate ? null : before, committedAt: iso(committedMs) },
      value: { before: isTruncate ? null : before, after, source, op: code },
    });
  }
  return records;
}
