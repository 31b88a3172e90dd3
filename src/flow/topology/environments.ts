import { conform } from "./conform.js";
import { type Problem, suggestion } from "./problems.js";
import type { Shape } from "./shape.js";
import { locate, type Mapping, overlay, type Tree } from "./tree.js";

/** The settings with one environment's overrides applied. The others are only searched for unknown names. */
export function selectEnvironment(root: Mapping, env: string | undefined, shape: Shape, problems: Problem[]): Tree {
  const report = (problem: Problem): void => {
    problems.push(locate(root, { ...problem, path: ["environments", ...problem.path] }));
  };
  const base: Mapping = { ...root, members: new Map([...root.members].filter(([name]) => isSetting(name))) };
  const block = root.members.get("environments");
  if (block !== undefined && block.kind !== "map" && !isEmpty(block)) {
    report({ path: [], message: "Expected a map from each environment's name to its overrides." });
  }
  const environments = block?.kind === "map" ? block.members : new Map<string, Tree>();
  for (const [name, overrides] of environments) {
    if (overrides.kind !== "map" && !isEmpty(overrides)) {
      report({ path: [name], message: "Expected a map of settings." });
    } else if (name !== env) {
      for (const problem of conform(overrides, shape, { baseDir: ".", variables: undefined }).problems) {
        report({ ...problem, path: [name, ...problem.path] });
      }
    }
  }
  const selected = env === undefined ? undefined : environments.get(env);
  if (env !== undefined && selected === undefined) {
    report({ path: [], message: `There is no environment "${env}". ${suggestion(env, [...environments.keys()])}` });
  }
  return selected?.kind === "map" ? overlay(base, selected) : base;
}

/** Names that start with `x-` are a home for YAML anchors, and `$schema` is for editors. */
function isSetting(name: string): boolean {
  return name !== "environments" && name !== "$schema" && !name.startsWith("x-");
}

function isEmpty(tree: Tree): boolean {
  return tree.kind === "scalar" && tree.value === null;
}
