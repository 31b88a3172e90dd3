import type { Random } from "./random.js";

// The settings that may change between runs. Each is given twice: as SQL for the engine, and as code for the reference.

export const CHECKS = {
  not_bad: { column: "v", sql: "v IS NULL OR v <> 'bad'", holds: (value) => value !== "bad" },
  not_c: { column: "v", sql: "v IS NULL OR v <> 'C'", holds: (value) => value !== "C" },
  has_u: { column: "u", sql: "u IS NOT NULL", holds: (value) => value !== null },
  not_key_b: { column: "k", sql: "k <> 'b'", holds: (value) => value !== "b" },
};

export const FILTERS = {
  none: { names: [], holds: () => true },
  v: { sql: "v <> 'B'", names: ["v"], holds: ({ v = null }) => v !== null && v !== "B" },
  x: { sql: "x IS NULL OR x <> 'q'", names: ["x"], holds: ({ x }) => x !== "q" },
};

export const SHAPES = {
  all: { settings: {}, names: [], project: (row) => row },
  except: { settings: { except: ["x"] }, names: [], project: ({ x, ...rest }) => rest },
  listed: {
    settings: { select: ["v", "u", "y"] },
    names: ["v", "u", "y"],
    project: ({ k, v = null, u = null, y = null }) => ({ k, v, u, y }),
  },
  computed: {
    settings: { select: ["*", "lower(v) AS w"] },
    names: ["v"],
    project: (row) => ({ ...row, w: row.v?.toLowerCase() ?? null }),
  },
  failing: {
    settings: { select: ["u", "12 div (4 - length(v)) AS q"] },
    names: ["u", "v"],
    failsOn: ({ v }) => v === "boom",
    project: ({ k, u = null, v = null }) => ({ k, u, q: v === null ? null : 12 / (4 - v.length) }),
  },
};

export function randomRules(random: Random, { lateWindowMs }) {
  const severities = {
    not_bad: random.pick(["fatal", "fatal", "fatal", "quarantine", "warning", undefined]),
    not_c: random.chance(0.2) ? "fatal" : undefined,
    has_u: random.chance(0.3) ? random.pick(["warning", "warning", "fatal"]) : undefined,
    not_key_b: random.chance(0.1) ? random.pick(["warning", "fatal"]) : undefined,
  };
  return {
    severities,
    shape: random.pick(["all", "all", "all", ...Object.keys(SHAPES)]),
    filter: random.pick(["none", "none", "none", ...Object.keys(FILTERS)]),
    skipsC: random.chance(0.25),
    lateWindowMs,
  };
}

export function checksOf(rules) {
  const named = Object.entries(CHECKS).map(([name, check]) => ({ ...check, name, severity: rules.severities[name] }));
  return named.filter(({ severity }) => severity !== undefined);
}

function sourceOf({ kind, isFull }, index: number) {
  const topic = topicOf(index);
  const loads = { dated_names: true, extract: isFull ? "full" : "changes" };
  switch (kind) {
    case "debezium":
      return { topic, envelope: "debezium" };
    case "loads":
      return { topic, ...loads, load_id: "batch", load_end: { when: "total IS NOT NULL", count: "total" } };
    case "files":
      return { files: "*.csv", ...loads };
    default:
      return { topic };
  }
}

export function topicOf(source: number) {
  return source === 0 ? "in" : `in${source}`;
}

export function flowOf(options, rules) {
  const { kind, isSequenced, hasModified, tracksU } = options;
  const where = FILTERS[rules.filter].sql;
  return {
    source: options.partitions.map((_, index) => sourceOf(options, index)),
    key: ["k"],
    partitions: options.tasks,
    on_tie: options.onTie,
    ...(isSequenced ? { sequence_by: ["n"] } : {}),
    ...(hasModified ? { modified_at: "modified" } : {}),
    ...(kind === "debezium" ? {} : { created_at: "created" }),
    ...(kind === "feed" ? { change_type: { field: "op", delete: ["D"], truncate: ["T"] } } : {}),
    ...(rules.lateWindowMs === undefined ? {} : { late_window: `${rules.lateWindowMs}ms` }),
    quality: checksOf(rules).map(({ name, sql, severity }) => ({ name, check: sql, severity })),
    silver: {
      strategy: options.strategy,
      deletes: options.deletes,
      ignore_null_updates: options.fillsNulls,
      auto_expand: options.expands,
      auto_shrink: options.shrinks,
      ...SHAPES[rules.shape].settings,
      ...(tracksU ? {} : { track_except: ["u"] }),
      ...(rules.skipsC ? { skip_when: "v = 'C'" } : {}),
      ...(where === undefined ? {} : { where }),
    },
  };
}
