import { resolve } from "node:path";
import { isRow } from "../../values/value.js";
import { conform } from "./conform.js";
import { absentFrom, Patterns } from "./discovery/discovery.js";
import { Templates } from "./discovery/templates.js";
import { selectEnvironment } from "./environments.js";
import type { Topology } from "./plan.js";
import { type InheritedColumns, type Plan, planTopology } from "./planner.js";
import { type Problem, suggestion, TopologyError } from "./problems.js";
import { salvage } from "./salvage.js";
import { completeSettings, flowSettings, type TopologySettings, topologySettings } from "./settings.js";
import { shapeOf } from "./shape.js";
import { locate, overlay, type Tree, treeOf } from "./tree.js";
import { problemsOf, withoutGuesses } from "./validate.js";
import { substitute, type Variables } from "./variables.js";

export interface TopologyOptions {
  /** Replaces `kafka.brokers`. An empty list means the local log. */
  readonly brokers?: readonly string[] | string | undefined;
  /** By default `.cupel` in the working folder. */
  readonly dataDir?: string | undefined;
  /** Replaces `name`. */
  readonly name?: string | undefined;
  /** The entry of `environments` to apply. */
  readonly env?: string | undefined;
  /** Keeps only this group's flows. */
  readonly group?: string | undefined;
  /** Replaces every flow's `partitions`, which counts when the flow is created. */
  readonly partitions?: number | undefined;
  /** What `${NAME}` reads. By default the process's environment. */
  readonly variables?: Variables | undefined;
  /** What paths are relative to. By default the file's folder, or else the working folder. */
  readonly baseDir?: string | undefined;
  /** Leaves out `kafka`, `storage`, the sources' clusters and the sinks, so that tests need none of their variables. */
  readonly offline?: boolean | undefined;
  /** Also looks at what the topology names: the columns of its files and schemas, and its modules. */
  readonly inspect?: boolean | undefined;
  /** Hears of what is doubtful, but no fault. */
  readonly onWarning?: ((warning: Problem) => void) | undefined;
}

/** What the layers above add to a topology's own settings and checks. */
export interface Extensions {
  readonly fromCatalog?: InheritedColumns | undefined;
  /** Under `inspect`, for a topology that has steps. */
  readonly inspectSteps?: (topology: Topology) => Promise<Problem[]>;
  /** For a topology with `discover`: gives it the flows that its cluster has topics for. */
  readonly discover?: (topology: Topology, options: TopologyOptions) => Promise<Topology>;
  /** By default now. */
  readonly writtenAtMs?: number | undefined;
}

export async function topologyOfTree(
  root: Tree,
  options: TopologyOptions,
  extensions: Extensions = {},
): Promise<Topology> {
  if (root.kind !== "map") {
    const message = "Expected a topology: a map with `name` and `flows`.";
    throw new TopologyError([{ path: [], message, position: root.position }]);
  }
  const { fromCatalog, writtenAtMs = Date.now() } = extensions;
  const shape = shapeOf(topologySettings);
  const baseDir = resolve(options.baseDir ?? ".");
  const reading = { baseDir, variables: options.variables ?? process.env };
  const problems: Problem[] = [];
  const selected = selectEnvironment(root, options.env, shape, problems);
  const tree = withOverrides(selected, options);
  const templates = Templates.of(tree, reading);
  if (templates !== undefined && fromCatalog !== undefined) {
    const message =
      "The catalog reviews each flow before it runs, so it cannot be used with discovered flows. " +
      "Write the flows under `flows` and remove `discover`, or run without the catalog.";
    throw new TopologyError([locate(tree, { path: ["discover"], message })]);
  }

  const conformed = conform(templates?.withSamples() ?? tree, shape, reading);
  const parsed = completeSettings.safeParse(conformed.value, { reportInput: true });
  const invalid = problemsOf(parsed.error?.issues ?? []);
  const invalidPaths = invalid.map(({ path }) => path);
  const { settings, faultyFlows } = parsed.success
    ? { settings: parsed.data, faultyFlows: [] }
    : salvage(conformed.value, invalidPaths);
  const context = { baseDir, dataDir: resolve(options.dataDir ?? ".cupel"), offline: options.offline, fromCatalog };
  const planWith = (flows: TopologySettings["flows"], absent: readonly string[]): Plan =>
    planTopology({ ...settings, flows }, { ...context, faultyFlows: absent });
  const plan = planWith(settings.flows, [...faultyFlows, ...(templates ? absentFrom(settings.flows) : [])]);
  const isRenamed = options.name !== undefined && !isCalled(selected, options.name, reading.variables);
  const finish = (topology: Topology): Topology =>
    deepFreeze(selectFlows({ ...topology, env: options.env, writtenAtMs, isRenamed }, options));
  const refuse = (planned: readonly Problem[]): void => {
    const found = [...invalid, ...withoutGuesses(planned, invalidPaths)];
    const faults = [...conformed.problems, ...withoutGuesses(found, conformed.guessed)];
    problems.push(...faults.map((problem) => locate(tree, templates?.trace(problem) ?? problem)));
    if (problems.length > 0) {
      throw new TopologyError(problems);
    }
  };
  const warn = (warning: Problem): void => options.onWarning?.(locate(tree, warning));

  if (templates === undefined) {
    refuse([...plan.problems, ...(options.inspect ? await inspect(plan.topology, extensions, warn) : [])]);
    return finish(plan.topology);
  }
  refuse([...templates.problems(), ...plan.problems.filter((problem) => templates.isCertain(problem, settings.flows))]);
  const planning = { group: options.group, plan: planWith, finish };
  const assumed = new Patterns(templates, settings.flows, plan.topology.flows, planning).assume([]);
  const topology = options.offline ? assumed : ((await extensions.discover?.(assumed, options)) ?? assumed);
  refuse(options.inspect ? await inspect(topology, extensions, warn) : []);
  return topology;
}

async function inspect(
  topology: Topology,
  { inspectSteps }: Extensions,
  warn: (warning: Problem) => void,
): Promise<Problem[]> {
  const { inspectFlows } = await import("./checks/inspect.js");
  const problems = await inspectFlows(topology, warn);
  for (const { name, kind, message } of topology.troubles ?? []) {
    const problem = { path: ["discover"], message: `${name}: ${message}` };
    if (kind === "faulty") {
      problems.push(problem);
    } else {
      warn(problem);
    }
  }
  return topology.steps.length > 0 && inspectSteps ? [...problems, ...(await inspectSteps(topology))] : problems;
}

function isCalled(tree: Tree, name: string, variables: Variables): boolean {
  const written = tree.kind === "map" ? tree.members.get("name") : undefined;
  return written?.kind !== "scalar" || substitute(String(written.value), variables, () => {}) === name;
}

function withOverrides(tree: Tree, { name, brokers, offline }: TopologyOptions): Tree {
  if (offline) {
    return overlay(withoutConnections(tree, []), treeOf({ name, kafka: null, storage: null }));
  }
  return overlay(tree, treeOf({ name, kafka: brokers === undefined ? undefined : { brokers } }));
}

/** Drops the sinks. A source stays on another cluster, and so keeps its topic apart, but loses the way there. */
function withoutConnections(tree: Tree, path: readonly string[]): Tree {
  if ((path[0] === "flows" || path[0] === "discover") && path[2] === "sinks") {
    return treeOf([]);
  }
  if (path[0] === "flows" && path[2] === "source" && path[3] === "cluster") {
    return treeOf({ brokers: ["offline.invalid:9092"] });
  }
  if (tree.kind === "list") {
    return { ...tree, items: tree.items.map((item) => withoutConnections(item, path)) };
  }
  if (tree.kind === "scalar") {
    return tree;
  }
  const members = [...tree.members].map(
    ([name, member]) => [name, withoutConnections(member, [...path, name])] as const,
  );
  return { ...tree, members: new Map(members) };
}

function selectFlows(topology: Topology, { group, partitions }: TopologyOptions): Topology {
  const flows = topology.flows.filter((flow) => group === undefined || flow.group === group);
  if (group !== undefined && flows.length === 0 && topology.discovery === undefined) {
    const groups = [...new Set(topology.flows.flatMap((flow) => flow.group ?? []))];
    throw new TopologyError([{ path: [], message: `No flow has the group "${group}". ${suggestion(group, groups)}` }]);
  }
  const checked = flowSettings.shape.partitions.safeParse(partitions, { reportInput: true });
  if (!checked.success) {
    throw new TopologyError(problemsOf(checked.error.issues, ["partitions"]));
  }
  return { ...topology, flows: flows.map((flow) => ({ ...flow, partitions: partitions ?? flow.partitions })) };
}

function deepFreeze<Data>(data: Data): Data {
  if ((Array.isArray(data) || isRow(data)) && !Object.isFrozen(data)) {
    for (const member of Object.values(Object.freeze(data))) {
      deepFreeze(member);
    }
  }
  return data;
}
