const folders = (...names) => `^src/(${names.join("|")})/`;

/** A folder may import the files directly in src/, itself, and what is listed. */
function layer(name, allowed, comment) {
  return {
    name: `${name}-layer`,
    comment,
    severity: "error",
    from: { path: folders(name) },
    to: { path: "^src/", pathNot: ["^src/(errors|limits|logger)\\.ts$", folders(name), ...allowed] },
  };
}

const PLAN = "^src/flow/topology/(plan|settings|problems)\\.ts$";
const SETTINGS = "/settings\\.ts$";

module.exports = {
  forbidden: [
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    { name: "no-unresolved", severity: "error", from: {}, to: { couldNotResolve: true } },
    {
      name: "no-development-dependencies",
      comment: "An installed package does not have them.",
      severity: "error",
      from: { path: "^src/" },
      to: { dependencyTypes: ["npm-dev", "npm-no-pkg"] },
    },
    layer("values", []),
    layer("history", [folders("values")]),
    layer("sql", [folders("values")]),
    {
      name: "history-is-pure",
      comment: "No I/O, clock or library.",
      severity: "error",
      from: { path: folders("history") },
      to: { pathNot: "^src/" },
    },
    {
      name: "only-the-adapter-knows-kafkajs",
      severity: "error",
      from: { pathNot: folders("log/kafka") },
      to: { path: "(^|node_modules/)kafkajs(/|$)" },
    },
    layer("log", [folders("values"), PLAN], "A log carries bytes, and knows nothing of rows."),
    {
      name: "parts-know-nothing-of-the-engine",
      severity: "error",
      from: { path: folders("sources", "rules", "columns", "outputs", "state", "topology"), pathNot: SETTINGS },
      to: { path: folders("runtime", "control", "tables", "sinks"), pathNot: SETTINGS },
    },
    {
      name: "the-engine-knows-nothing-of-its-users",
      severity: "error",
      from: { path: folders("runtime", "flow", "control", "state", "sources", "rules", "columns", "outputs") },
      to: { path: folders("steps", "catalog", "console", "query", "testing", "library"), pathNot: SETTINGS },
    },
    {
      name: "nothing-imports-the-entry-points",
      severity: "error",
      from: { pathNot: folders("cli") },
      to: { path: [folders("cli"), "^src/index\\.ts$"] },
    },
  ],
  options: {
    parser: "swc",
    doNotFollow: { path: "node_modules" },
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["import", "require", "node", "default", "types"],
      extensions: [".ts", ".js", ".json", ".d.ts"],
    },
  },
};
