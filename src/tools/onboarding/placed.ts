import type { FilePosition } from "../../flow/topology/problems.js";
import type { Tree } from "../../flow/topology/tree.js";

/** Remembers where the lists and maps of the settings came from, so that a topology's checks can name those lines. */
export class Places {
  private readonly positions = new WeakMap<object, FilePosition>();

  mark<Settings extends object>(settings: Settings, position: FilePosition | undefined): Settings {
    if (position !== undefined) {
      this.positions.set(settings, position);
    }
    return settings;
  }

  of(settings: object): FilePosition | undefined {
    return this.positions.get(settings);
  }
}

export function plainOf(tree: Tree): unknown {
  if (tree.kind === "scalar") {
    return typeof tree.value === "bigint" ? String(tree.value) : tree.value;
  }
  if (tree.kind === "list") {
    return tree.items.map(plainOf);
  }
  return Object.fromEntries([...tree.members].map(([name, member]) => [name, plainOf(member)]));
}
