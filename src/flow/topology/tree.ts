import { MAX_NESTING_DEPTH } from "../../limits.js";
import { isRow } from "../../values/value.js";
import { type FilePosition, type Path, type Problem, TopologyError } from "./problems.js";

/** Settings as they were written, each with its position. The position of a map's member is that of its name. */
export type Tree = Scalar | List | Mapping;

export interface Scalar {
  readonly kind: "scalar";
  readonly value: unknown;
  /** How a number or boolean was spelt, so that `007` survives where text is due. */
  readonly spelling?: string | undefined;
  readonly position?: FilePosition | undefined;
}

export interface List {
  readonly kind: "list";
  readonly items: readonly Tree[];
  readonly position?: FilePosition | undefined;
}

export interface Mapping {
  readonly kind: "map";
  readonly members: ReadonlyMap<string, Tree>;
  readonly position?: FilePosition | undefined;
}

/** `positionOf` can say where a list or map was written. */
export function treeOf(value: unknown, positionOf?: (part: object) => FilePosition | undefined, path: Path = []): Tree {
  if (path.length > MAX_NESTING_DEPTH) {
    throw new TopologyError([{ path: path.slice(0, 3), message: `Settings nest over ${MAX_NESTING_DEPTH} deep.` }]);
  }
  const child = (part: unknown, step: string | number): Tree => treeOf(part, positionOf, [...path, step]);
  if (Array.isArray(value)) {
    return { kind: "list", items: value.map(child), position: positionOf?.(value) };
  }
  if (isRow(value)) {
    const given = Object.entries(value).filter(([, member]) => member !== undefined);
    const members = new Map(given.map(([name, member]) => [name, child(member, name)]));
    return { kind: "map", members, position: positionOf?.(value) };
  }
  return { kind: "scalar", value };
}

/** Maps are merged by name. Anything else in the overrides replaces what was there. */
export function overlay(base: Tree | undefined, overrides: Tree): Tree {
  if (base?.kind !== "map" || overrides.kind !== "map") {
    return overrides;
  }
  const members = new Map(base.members);
  for (const [name, member] of overrides.members) {
    members.set(name, overlay(members.get(name), member));
  }
  return { ...base, members };
}

/** Gives a problem the position of its setting, or of the nearest one around it that was written. */
export function locate(tree: Tree, problem: Problem): Problem {
  let node = tree;
  let position = tree.position;
  const path: (string | number)[] = [];
  for (const [index, step] of problem.path.entries()) {
    if (step === 0 && node.kind !== "list") {
      // A single value stood for a list of one.
      continue;
    }
    const child = childOf(node, step);
    if (child === undefined) {
      path.push(...problem.path.slice(index).filter((rest) => rest !== 0));
      break;
    }
    path.push(step);
    node = child;
    position = child.position ?? position;
  }
  return { path, message: problem.message, position: problem.position ?? position };
}

function childOf(node: Tree, step: string | number): Tree | undefined {
  if (node.kind === "map") {
    return node.members.get(String(step));
  }
  return node.kind === "list" ? node.items[Number(step)] : undefined;
}
