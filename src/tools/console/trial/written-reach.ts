// Loading a version reads the variables that it names, and a row, a fault or the reason for a replay may then quote
// them. So these checks look at the settings as they are written.

import { parseDocument } from "yaml";
import { substitute } from "../../../flow/topology/variables.js";
import type { Draft, Written } from "../../catalog/entry.js";
import type { Ledger } from "../../catalog/ledger.js";
import { withPaths } from "../../catalog/paths.js";
import { isWrittenMap } from "../../catalog/written.js";

/** Only a trial reads these. A version is loaded without them. */
const SECRET = /^(?:protect\.secret|source\.cluster\.(?!brokers\b))/;
const SINK = /^sinks\b/;

interface Leaf {
  /** Without positions in lists. */
  readonly setting: string;
  readonly text: string;
}

/** The variables that loading the version would read, where no active version has them. */
export function newVariables(ledger: Ledger, version: Draft): string[] {
  const leaves = newLeaves(ledger, version).filter(({ setting }) => !SECRET.test(setting));
  return [...new Set(leaves.flatMap(({ setting, text }) => variablesIn(`${setting} ${text}`)))];
}

/** The settings of logins and secrets that no active version has in that way. They may name variables and files. */
export function newSecrets(ledger: Ledger, version: Draft): string[] {
  const settings = newLeaves(ledger, version).map(({ setting }) => setting);
  return [...new Set(settings.filter((setting) => SECRET.test(setting)))];
}

function newLeaves(ledger: Ledger, version: Draft): Leaf[] {
  const idOf = ({ setting, text }: Leaf): string => JSON.stringify([setting, text]);
  const approved = new Set(ledger.active.flatMap(leavesOf).map(idOf));
  return leavesOf(version).filter((leaf) => !SINK.test(leaf.setting) && !approved.has(idOf(leaf)));
}

function leavesOf({ kind, spec }: Draft): Leaf[] {
  if (spec === null) {
    return [];
  }
  // Scope files are settings too, so what they say stands in for their names. YAML can spell a `$` in other ways.
  const settingsIn = (path: string): string => JSON.stringify(parseDocument(spec.files[path] ?? "").toJS());
  const { inherited } = withPaths(kind, { settings: {}, inherited: spec.inherited }, settingsIn);
  return [spec.settings, inherited].flatMap((settings) => leavesIn(settings, []));
}

function leavesIn(value: Written, path: readonly string[]): Leaf[] {
  if (Array.isArray(value)) {
    return value.flatMap((item) => leavesIn(item, path));
  }
  return isWrittenMap(value)
    ? Object.entries(value).flatMap(([name, member]) => leavesIn(member, [...path, name]))
    : [{ setting: path.join("."), text: String(value) }];
}

function variablesIn(text: string): string[] {
  const names: string[] = [];
  // `substitute` reports only the variables that have no default.
  substitute(text.replace(/(\$\{\w+):-[^{}]*\}/g, "$1}"), {}, (name) => names.push(name));
  return names;
}
