import { isDeepStrictEqual } from "node:util";
import { typeToDdl } from "../../values/ddl.js";
import type { ColumnCatalog, SystemColumn } from "./model.js";
import { LAYERS } from "./roles.js";

const SETTINGS: readonly (readonly [string, keyof ColumnCatalog])[] = [
  ["hash.algorithm", "hashAlgorithm"],
  ["validity", "validity"],
  ["as_of", "asOf"],
  ["default_start", "defaultStart"],
  ["open_end", "openEnd"],
  ["source_codes", "sourceCodes"],
  ["user", "user"],
];

const PROPERTIES: readonly (readonly [string, keyof SystemColumn])[] = [
  ["role", "role"],
  ["nullable", "nullable"],
  ["description", "description"],
  ["expression", "expression"],
  ["value", "value"],
  ["source_column", "sourceColumn"],
  ["with_source", "withSource"],
];

/** One line for each difference. Where a column came from does not count, nor does a run's fixed validity. */
export function diffCatalogs(deployed: ColumnCatalog, wanted: ColumnCatalog): string[] {
  const settings = SETTINGS.flatMap(([label, key]) => change(label, deployed[key], wanted[key]));
  const columns = LAYERS.flatMap((layer) =>
    diffLists(deployed[layer], wanted[layer]).map((line) => `${layer}: ${line}`),
  );
  return [...settings, ...columns];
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
    lines.push(...PROPERTIES.flatMap(([label, key]) => change(`${label} of ${next.name}`, old[key], next[key])));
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

function change(label: string, old: unknown, next: unknown): string[] {
  if (isDeepStrictEqual(old, next)) {
    return [];
  }
  return [`change ${label} from ${JSON.stringify(old ?? null)} to ${JSON.stringify(next ?? null)}`];
}
