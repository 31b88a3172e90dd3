import { stringify } from "yaml";
import { groupBy } from "../../values/collections.js";
import { toJson } from "../../values/json-writer.js";
import { column, type Row } from "../../values/value.js";
import { terminalLines } from "../printers/terminal-text.js";
import type { VersionDiff } from "./diff.js";
import type { Written } from "./entry.js";
import type { RowChange } from "./row-diff.js";
import { labelOf } from "./select.js";

const SIGNS = { added: "+", removed: "-", changed: "~" } as const;

export function yamlText(value: unknown): string {
  return terminalLines(stringify(value, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd().split("\n"));
}

/** One line. */
export function diffJson({ rows, ...rest }: VersionDiff): string {
  return terminalLines([
    `${JSON.stringify(rest).slice(0, -1)},"rows":${rows === undefined ? "null" : rowsJson(rows)}}`,
  ]);
}

/** Rows keep every digit, which `JSON.stringify` would not give them. */
export function rowsJson(rows: readonly RowChange[]): string {
  return toJson(rows.map(({ before = null, after = null, ...row }) => ({ ...row, before, after })));
}

export function diffText(diff: VersionDiff, rowsPerTable: number): string {
  const against = diff.active === undefined ? "which is new" : `against ${labelOf({ ...diff, version: diff.active })}`;
  const shown = (value: Written | undefined): string => (value === undefined ? "not set" : JSON.stringify(value));
  const details = [
    ...diff.settings.map(({ setting, before, after }) => `${setting}: ${shown(before)} -> ${shown(after)}`),
    ...diff.files.flatMap(({ file, line, before, after }) => [
      `${file}, from line ${line}:`,
      ...before.map((text) => `  - ${text}`),
      ...after.map((text) => `  + ${text}`),
    ]),
    ...(diff.kind === "flow"
      ? [`Replay: ${diff.replay.length === 0 ? "not needed" : `needed, since ${diff.replay.join("; ")}`}.`]
      : []),
    ...rowLines(diff, rowsPerTable),
    ...diff.notes,
  ];
  return terminalLines([`${labelOf(diff)}, ${against}`, ...details.map((line) => `  ${line}`)]);
}

function rowLines({ kind, rows, records }: VersionDiff, rowsPerTable: number): string[] {
  if (rows === undefined) {
    return ["Rows: not compared."];
  }
  if (kind === "flow" && records === 0 && rows.length === 0) {
    return ["Rows: not compared, since there is no input to try it on yet."];
  }
  const lead = kind === "flow" ? `Rows, on ${records} recent records` : "Rows, on the present tables";
  const lines = [...groupBy(rows, ({ table }) => table)].flatMap(([table, changes]) => {
    const counts = Object.keys(SIGNS).map(
      (fate) => `${changes.filter(({ change }) => change === fate).length} ${fate}`,
    );
    const more = changes.length > rowsPerTable ? [`    and ${changes.length - rowsPerTable} more`] : [];
    return [
      `  ${table}: ${counts.join(", ")}`,
      ...changes.slice(0, rowsPerTable).map((row) => `    ${rowLine(row)}`),
      ...more,
    ];
  });
  return lines.length === 0 ? [`${lead}: none would change.`] : [`${lead}:`, ...lines];
}

function rowLine({ change, key, before, after }: RowChange): string {
  if (before === undefined || after === undefined) {
    return `${SIGNS[change]} ${toJson(before ?? (after as Row))}`;
  }
  const cells = Object.keys(after).map(
    (name) => `${name}: ${toJson(column(before, name))} -> ${toJson(column(after, name))}`,
  );
  return `${SIGNS[change]} ${toJson(key)} ${cells.join(", ")}`;
}
