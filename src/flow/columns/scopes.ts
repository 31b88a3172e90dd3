import { readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { messageOf, UsageError } from "../../errors.js";
import { MAX_SETTINGS_BYTES } from "../../limits.js";
import { parseYaml } from "../topology/parse-yaml.js";
import { validate } from "../topology/validate.js";
import type { ScopeName } from "./model.js";
import { type ColumnSettings, type ScopeSettings, scopeSettings } from "./settings.js";

const FILE_SCOPES: readonly ("global" | "platform" | "organization")[] = ["global", "platform", "organization"];

export interface Scope {
  readonly name: ScopeName;
  readonly settings: ScopeSettings;
}

export interface ScopeInput {
  readonly project?: ColumnSettings | undefined;
  readonly flow?: ColumnSettings | undefined;
  /** The folder that scope files are relative to. */
  readonly baseDir: string;
}

/** The scopes that say anything, from the outermost in. */
export function readScopes({ project, flow, baseDir }: ScopeInput): Scope[] {
  if (flow?.scopes !== undefined) {
    throw new UsageError("A flow cannot name `columns.scopes`. Move it to `columns` at the top level.");
  }
  const scopes: Scope[] = [];
  for (const name of FILE_SCOPES) {
    const file = project?.scopes?.[name];
    if (file !== undefined) {
      scopes.push({ name, settings: readScopeFile(name, resolve(baseDir, file)) });
    }
  }
  if (project !== undefined) {
    scopes.push({ name: "project", settings: project });
  }
  if (flow !== undefined) {
    scopes.push({ name: "flow", settings: flow });
  }
  return scopes;
}

function readScopeFile(name: ScopeName, path: string): ScopeSettings {
  const tree = parseYaml(readSmallFile(name, path), path);
  const isEmpty = tree.kind === "scalar" && tree.value === null;
  return isEmpty ? {} : validate(tree, scopeSettings, { baseDir: dirname(path), variables: process.env });
}

function readSmallFile(name: ScopeName, path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_SETTINGS_BYTES) {
      throw new Error(`it is not a file of at most ${MAX_SETTINGS_BYTES} bytes`);
    }
    const bytes = readFileSync(path);
    return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw new UsageError(`Cannot read ${path} (${messageOf(error)}). Check \`columns.scopes.${name}\`.`);
  }
}
