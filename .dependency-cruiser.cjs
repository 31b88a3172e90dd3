/** The folders of src, in the order of a record's way. Each may import only those before it. */
const LAYERS = ["values", "sql", "history", "log", "formats", "sources", "flow", "engine", "sinks", "tools", "cli"];

const folders = (...names) => `^src/(${names.join("|")})/`;
const BASICS = "^src/(errors|limits|logger|waiting)\\.ts$";

const layerRules = LAYERS.map((name, index) => ({
  name: `${name}-layer`,
  severity: "error",
  from: { path: folders(name) },
  to: { path: "^src/", pathNot: [BASICS, folders(...LAYERS.slice(0, index + 1))] },
}));

module.exports = {
  forbidden: [
    ...layerRules,
    {
      name: "every-folder-is-a-layer",
      severity: "error",
      from: {},
      to: { path: "^src/[^/]+/", pathNot: folders(...LAYERS) },
    },
    { name: "basics-import-no-layer", severity: "error", from: { path: BASICS }, to: { path: folders(...LAYERS) } },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    { name: "no-unresolved", severity: "error", from: {}, to: { couldNotResolve: true } },
    {
      name: "no-development-dependencies",
      comment: "An installed package does not have them.",
      severity: "error",
      from: { path: "^src/" },
      to: { dependencyTypes: ["npm-dev", "npm-no-pkg"] },
    },
    {
      name: "history-is-pure",
      comment: "No I/O, clock or library.",
      severity: "error",
      from: { path: folders("history") },
      to: { pathNot: [folders("values", "history"), "^src/(errors|limits)\\.ts$"] },
    },
    {
      name: "only-the-adapter-knows-kafkajs",
      severity: "error",
      from: { pathNot: folders("log/kafka") },
      to: { path: "(^|node_modules/)kafkajs(/|$)" },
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
