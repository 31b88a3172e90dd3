import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type Document, isNode, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { messageOf, UsageError } from "../errors.js";
import type { ScopeName } from "./model.js";
import { type ColumnSettings, type ScopeSettings, scopeSettings } from "./settings.js";

export const FILE_SCOPES: readonly ("global" | "platform" | "organization")[] = ["global", "platform", "organization"];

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
  const lineCounter = new LineCounter();
  let document: Document;
  let content: unknown;
  try {
    document = parseDocument(readFileSync(path, "utf8"), { lineCounter });
    if (document.errors[0] !== undefined) {
      throw document.errors[0];
    }
    content = document.toJS() ?? {};
  } catch (error) {
    throw new UsageError(`Cannot read ${path}, which \`columns.scopes.${name}\` names: ${messageOf(error)}`);
  }
  const result = scopeSettings.safeParse(content);
  if (result.success) {
    return result.data;
  }
  const faults = result.error.issues.map((issue) => {
    const { line, col } = lineCounter.linePos(offsetOf(issue, document));
    return `${path}:${line}:${col}: ${describeIssue(issue)}`;
  });
  throw new UsageError(faults.join("\n"));
}

function offsetOf(issue: z.core.$ZodIssue, document: Document): number {
  const path = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0]] : issue.path;
  const node = document.getIn(path, true);
  return isNode(node) ? (node.range?.[0] ?? 0) : 0;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.path.length === 0) {
    return `${issue.message}. A scope file holds ${Object.keys(scopeSettings.shape).join(", ")}.`;
  }
  // A list entry is a name or a definition, and only the definition's fault says anything useful.
  const cause = issue.code === "invalid_union" ? (issue.errors.at(-1)?.[0] ?? issue) : issue;
  return `${issue.path.join(".")}: ${cause.message}`;
}
