import { UsageError } from "../../errors.js";
import { suggestion } from "../../flow/topology/problems.js";
import type { Draft, Kind, VersionId } from "./entry.js";
import type { Ledger, Version } from "./ledger.js";

/** `NAME` or `NAME@VERSION`, after `flow:` or `step:` where both have the name. */
export interface Selector {
  readonly kind: Kind;
  readonly name: string;
  readonly version: number | undefined;
}

type Named = Pick<Draft, "kind" | "name">;

export function labelOf({ kind, name, version }: VersionId): string {
  return `${kind === "step" ? "step:" : ""}${name}@${version}`;
}

export function isSame(left: Named, right: Named): boolean {
  return left.kind === right.kind && left.name === right.name;
}

/** Steps have no group, and so belong to all. */
export function isInGroup({ kind, spec }: Draft, group: string | undefined): boolean {
  return group === undefined || kind === "step" || spec?.settings.group === group;
}

export function parseSelectors(texts: readonly string[], known: readonly Named[]): Selector[] {
  const selectors = texts.map((text) => parseSelector(text, known));
  const repeated = selectors.find((one, index) => selectors.findIndex((other) => isSame(one, other)) < index);
  if (repeated !== undefined) {
    throw new UsageError(`${repeated.name} is named twice. Name one version of it.`);
  }
  return selectors;
}

function parseSelector(text: string, known: readonly Named[]): Selector {
  const [, kind, name, version] = /^(?:(flow|step):)?([^@:]+)(?:@([1-9]\d{0,8}))?$/.exec(text) ?? [];
  if (name === undefined) {
    throw new UsageError(`Expected NAME or NAME@VERSION, such as customers@2, and not "${text}".`);
  }
  const candidates = known.filter((one) => (kind ?? one.kind) === one.kind);
  const [found, ...others] = candidates.filter((one) => one.name === name);
  if (found === undefined) {
    const names = [...new Set(candidates.map((one) => one.name))];
    throw new UsageError(`There is no ${kind ?? "flow or step"} "${name}". ${suggestion(name, names)}`);
  }
  if (others.some((other) => other.kind !== found.kind)) {
    throw new UsageError(`A flow and a step are both called ${name}. Write flow:${text} or step:${text}.`);
  }
  return { kind: found.kind, name, version: version === undefined ? undefined : Number(version) };
}

export function versionOf(ledger: Ledger, id: VersionId): Version {
  const history = ledger.historyOf(id.kind, id.name);
  const version = history[id.version - 1];
  if (version === undefined) {
    throw new UsageError(`There is no ${labelOf(id)}. The last version is ${history.length}.`);
  }
  return version;
}

/** True if another version went live after this one was staged, so that it would undo that one unseen. */
export function isOutdated(ledger: Ledger, { kind, name, basedOn }: Version): boolean {
  return ledger.activeOf(kind, name)?.version !== basedOn;
}

/** The versions named. A bare name means its staged version, and no names mean all that wait in the group. */
export function chooseStaged(ledger: Ledger, texts: readonly string[], group: string | undefined): Version[] {
  const staged = ledger.versions.filter(({ status }) => status === "staged");
  const waiting = staged.filter((version) => !isOutdated(ledger, version));
  if (texts.length === 0) {
    const withActive = (one: Version): Version[] => [one, ...ledger.active.filter((active) => isSame(active, one))];
    const ofGroup = waiting.filter((one) => withActive(one).some((version) => isInGroup(version, group)));
    return ofGroup.map((one) => onlyOne(one, waiting));
  }
  return parseSelectors(texts, ledger.versions).map(({ version, ...named }) => {
    if (version !== undefined) {
      return versionOf(ledger, { ...named, version });
    }
    return onlyOne(named, waiting.some((one) => isSame(one, named)) ? waiting : staged);
  });
}

function onlyOne(named: Named, versions: readonly Version[]): Version {
  const own = versions.filter((one) => isSame(one, named));
  if (own[0] === undefined) {
    throw new UsageError(`${named.name} has no staged version. \`cupel catalog show\` lists its versions.`);
  }
  if (own.length > 1) {
    throw new UsageError(`${named.name} has several staged versions. Name one: ${own.map(labelOf).join(", ")}.`);
  }
  return own[0];
}

/** The versions named. A bare name means its active version, and no names mean all that are active in the group. */
export function chooseActive(ledger: Ledger, texts: readonly string[], group: string | undefined): Version[] {
  if (texts.length === 0) {
    return ledger.active.filter((version) => isInGroup(version, group));
  }
  return parseSelectors(texts, ledger.versions).map(({ kind, name, version }) => {
    const number = version ?? ledger.activeOf(kind, name)?.version;
    if (number === undefined) {
      throw new UsageError(`${name} has no active version. Name one as ${name}@VERSION.`);
    }
    return versionOf(ledger, { kind, name, version: number });
  });
}

/** Those that the names select, or all without names. */
export function matching<Line extends VersionId>(lines: readonly Line[], texts: readonly string[]): readonly Line[] {
  const selected = parseSelectors(texts, lines).flatMap((selector) => {
    const own = lines.filter((line) => isSame(line, selector) && (selector.version ?? line.version) === line.version);
    if (own.length === 0) {
      throw new UsageError(`${selector.name} has no version ${selector.version}. \`cupel catalog show\` lists them.`);
    }
    return own;
  });
  return texts.length === 0 ? lines : selected;
}
