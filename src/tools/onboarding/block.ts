import { attempt, type FilePosition, nearMiss, suggestion } from "../../flow/topology/problems.js";
import type { Tree } from "../../flow/topology/tree.js";
import { literal } from "../../flow/topology/variables.js";
import type { Note, Outcome } from "./notes.js";
import { type Places, plainOf } from "./placed.js";

/** What all the blocks of one flow share. */
export interface FlowScope {
  readonly flowId: string | undefined;
  readonly env: string | undefined;
  /** All that the file has. */
  readonly environments: readonly string[];
  readonly notes: Note[];
  readonly places: Places;
  readonly metadata: Map<string, string>;
}

const FLAGS: ReadonlyMap<string, boolean> = new Map([
  ["true", true],
  ["false", false],
]);

/** A map of an onboarding file. It remembers which keys were asked for, so that none goes unreported. */
export class Block {
  private readonly asked = new Set<string>();
  private readonly members: ReadonlyMap<string, Tree>;

  constructor(
    private readonly tree: Tree,
    readonly scope: FlowScope,
    private readonly path: string = "",
  ) {
    this.members = tree.kind === "map" ? tree.members : new Map();
  }

  get keys(): string[] {
    return [...this.members.keys()];
  }

  /** The key's spelling for the chosen environment, where it has one. */
  spelling(key: string): string {
    const forEnv = `${key}_${this.scope.env}`;
    return this.scope.env !== undefined && this.members.has(forEnv) ? forEnv : key;
  }

  /** Real files write "not set" as null, or as empty text, list or map. */
  node(key: string): Tree | undefined {
    this.asked.add(key);
    const node = this.members.get(this.spelling(key));
    return node === undefined || isEmpty(node) ? undefined : node;
  }

  has(key: string): boolean {
    return this.node(key) !== undefined;
  }

  positionOf(key: string = ""): FilePosition | undefined {
    return this.members.get(this.spelling(key))?.position ?? this.tree.position;
  }

  note(outcome: Outcome, key: string, message: string): undefined {
    const { flowId, notes } = this.scope;
    notes.push({ outcome, flowId, key: this.pathTo(this.spelling(key)), message, position: this.positionOf(key) });
  }

  /** Reports what the action finds wrong as a fault of the key. */
  attempt<Result>(key: string, action: () => Result, lead: string = ""): Result | undefined {
    return attempt([], (_, message) => this.note("fault", key, lead + message), action);
  }

  /** Reports a key as mapped, if it is there. */
  mapped(key: string, target: string): void {
    if (this.has(key)) {
      this.note("mapped", key, target);
    }
  }

  /** Keeps what has no meaning here. */
  keep(key: string): void {
    const node = this.node(key);
    if (node !== undefined) {
      const text = node.kind === "scalar" ? String(node.value) : JSON.stringify(plainOf(node));
      this.scope.metadata.set(this.pathTo(key), literal(text));
      this.note("metadata", key, `metadata.${this.pathTo(key)}`);
    }
  }

  /** Reports those of the keys that are missing. `<env>` stands for the environment. */
  require(...keys: string[]): void {
    for (const key of keys.filter((each) => !this.has(each.replace("_<env>", "")))) {
      this.note("fault", key.replace("<env>", this.scope.env ?? "<env>"), "This key is required.");
    }
  }

  text(key: string): string | undefined {
    const node = this.node(key);
    return node === undefined ? undefined : (textOf(node) ?? this.note("fault", key, "Expected text."));
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key)?.toLowerCase();
    return text === undefined ? undefined : (FLAGS.get(text) ?? this.note("fault", key, "Expected true or false."));
  }

  choice<Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    const text = this.text(key);
    const chosen = choices.find((choice) => choice.toLowerCase() === text?.toLowerCase());
    return text === undefined
      ? undefined
      : (chosen ?? this.note("fault", key, `Unknown value. ${suggestion(text, choices)}`));
  }

  /** One text stands for a list of one. */
  texts(key: string): string[] | undefined {
    const node = this.node(key);
    const texts = node && (node.kind === "list" ? node.items : [node]).map(textOf);
    if (texts?.includes(undefined)) {
      return this.note("fault", key, "Expected text, or a list of texts.");
    }
    return texts && this.scope.places.mark(texts as string[], node?.position);
  }

  /** Column names, in a list or with commas between them. */
  names(key: string): string[] | undefined {
    const names = this.texts(key)
      ?.flatMap((text) => text.match(/(?:`[^`]*`|[^,])+/g) ?? [])
      .map((name) => name.trim().replace(/^`(.*)`$/, "$1"))
      .filter((name) => name !== "");
    return names?.length ? this.scope.places.mark(names, this.positionOf(key)) : undefined;
  }

  /** A missing map reads as an empty one. */
  block(key: string): Block {
    const node = this.node(key);
    if (node !== undefined && node.kind !== "map") {
      this.note("fault", key, "Expected a map.");
    }
    const missing: Tree = { kind: "scalar", value: null, position: this.positionOf(key) };
    return new Block(node ?? missing, this.scope, this.pathTo(key));
  }

  blocks(key: string): Block[] {
    const node = this.node(key);
    const items = node?.kind === "list" ? node.items : [node ?? []].flat();
    if (items.some((item) => item.kind !== "map")) {
      this.note("fault", key, "Expected a list of maps.");
    }
    return items.flatMap((item, index) =>
      item.kind === "map" ? new Block(item, this.scope, `${this.pathTo(key)}[${index}]`) : [],
    );
  }

  /** The keys that nothing has asked for, apart from those of other environments. */
  unread(): string[] {
    const isRead = (key: string): boolean => this.asked.has(key) || this.asked.has(this.stemOf(key));
    return [...this.members].filter(([key, node]) => !isRead(key) && !isEmpty(node)).map(([key]) => key);
  }

  /** Reports the keys that are left. A misspelt key would change data silently, so it is a fault and not a dead key. */
  finish(): void {
    for (const key of this.keys.filter((each) => this.asked.has(this.stemOf(each)) && this.stemOf(each) !== each)) {
      const stem = this.stemOf(key);
      if (!this.asked.has(key) && !this.members.has(this.spelling(stem))) {
        this.note("warning", key, `There is no ${stem}_${this.scope.env}, so this environment goes without it.`);
      }
    }
    for (const key of this.unread()) {
      const stem = this.stemOf(key);
      const meant = nearMiss(stem, [...this.asked]);
      if (meant !== undefined && !this.members.has(this.spelling(meant))) {
        this.note("fault", key, `Unknown key. Did you mean "${meant}${key.slice(stem.length)}"?`);
      } else if (key.includes("row_filter")) {
        this.note(
          "decision",
          key,
          "No table of this flow takes this filter. Move it to the flow that makes the table.",
        );
      } else {
        this.note("warning", key, "Nothing reads this key, so it is ignored.");
      }
    }
  }

  private stemOf(key: string): string {
    const env = this.scope.environments.find((name) => key.endsWith(`_${name}`));
    return env === undefined ? key : key.slice(0, -env.length - 1);
  }

  private pathTo(key: string): string {
    return [this.path, key].filter((part) => part !== "").join(".");
  }
}

function textOf(node: Tree): string | undefined {
  if (node.kind !== "scalar" || node.value === null) {
    return undefined;
  }
  return typeof node.value === "string" ? node.value : (node.spelling ?? String(node.value));
}

function isEmpty(node: Tree): boolean {
  if (node.kind === "scalar") {
    return node.value === null || node.value === "";
  }
  return node.kind === "map" ? node.members.size === 0 : node.items.every(isEmpty);
}
