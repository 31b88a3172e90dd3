import { isDeepStrictEqual } from "node:util";
import { typeToDdl } from "../../values/ddl.js";
import type { ColumnSet, SystemColumn } from "./model.js";
import { LAYERS } from "./roles.js";

const SETTINGS = ["validity", "asOf", "defaultStart", "openEnd", "sourceCodes", "user"] as const;

const PROPERTIES = ["role", "nullable", "description", "expression", "value", "sourceColumn", "withSource"] as const;

/** One line for each difference. Where a column came from does not count, nor does a run's fixed validity. */
export function diffColumnSets(deployed: ColumnSet, wanted: ColumnSet): string[] {
  const settings = SETTINGS.flatMap((key) => change(settingOf(key), deployed[key], wanted[key]));
  const columns = LAYERS.flatMap((layer) =>
    diffLists(deployed[layer], wanted[layer]).map((line) => `${layer}: ${line}`),
  );
  return [...change("hash.algorithm", deployed.hashAlgorithm, wanted.hashAlgorithm), ...settings, ...columns];
}

function diffLists(deployed: readonly SystemColumn[], wanted: readonly SystemColumn[]): string[] {
  const gone = new Set(deployed.filter((old) => !wanted.some(({ name }) => name === old.name)));
  const lines: string[] = [];
  for (const next of wanted) {
    const old = deployed.find(({ name }) => name === next.name) ?? [...gone].find(({ role }) => role === next.role);
    if (old === undefined) {
      lines.push(`add ${next.name} (${next.role})`);
      continue;
    }
    if (gone.delete(old)) {
      lines.push(`rename ${old.name} to ${next.name}`);
    }
    if (!isDeepStrictEqual(old.type, next.type)) {
      lines.push(`change type of ${next.name} from ${typeLabel(old)} to ${typeLabel(next)}`);
    }
    lines.push(...PROPERTIES.flatMap((key) => change(`${settingOf(key)} of ${next.name}`, old[key], next[key])));
  }
  lines.push(...[...gone].map(({ name }) => `drop ${name}`));
  if (lines.length === 0 && deployed.some(({ name }, index) => name !== wanted[index]?.name)) {
    lines.push("change the order of the columns");
  }
  return lines;
}

export function typeLabel({ type }: SystemColumn): string {
  return type.kind === "any" ? "any" : typeToDdl(type);
}

/** As a topology spells it. */
function settingOf(member: string): string {
  return member.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

function change(label: string, old: unknown, next: unknown): string[] {
  if (isDeepStrictEqual(old, next)) {
    return [];
  }
  return [`change ${label} from ${JSON.stringify(old ?? null)} to ${JSON.stringify(next ?? null)}`];
}
