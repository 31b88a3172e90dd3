import type { Change } from "../../sources/change.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { toCanonical } from "../../values/canonical.js";
import { nameToDdl } from "../../values/ddl.js";
import { Instant } from "../../values/instant.js";
import { column, type Row, type Value } from "../../values/value.js";
import type { Detected } from "./detect.js";

const KEY_NAMES = [
  /^_?id$/i,
  /^(?:key|pk|uuid|guid)$/i,
  /[a-z]I[dD]$|[_ -](?:id|ID|key|KEY)$/,
  /(?:id|key|code|sku|no|number)$/i,
];
const CHANGE_TYPE_NAME = /^_*(?:op|operation|op_?type|change_?type|action)$/i;
const CHANGE_CODE = /^(?:[icrudt]|insert|create|read|update|upsert|delete|truncate)$/i;
const SEQUENCE_NAME =
  /^_*(?:(?:last_?)?(?:updated?|modified|changed)(?:_?(?:at|on|time|date))?|seq(?:uence)?(?:_?n(?:o|um|umber))?|version|lsn|ts|timestamp)$/i;

const TEXT_TYPES: readonly (readonly [string, (text: string) => boolean])[] = [
  ["BIGINT", (text) => /^(?:0|-?[1-9]\d{0,17})$/.test(text)],
  ["DECIMAL(38,9)", (text) => /^-?(?:0|[1-9]\d{0,20})(?:\.\d{1,9})?$/.test(text)],
  ["BOOLEAN", (text) => /^(?:true|false)$/i.test(text)],
  ["DATE", (text) => CalendarDate.parse(text) !== undefined],
  ["TIMESTAMP", (text) => Instant.parse(text) !== undefined],
];

/** What a sample suggests about a flow's columns. */
export interface ColumnGuesses {
  readonly key: readonly string[] | undefined;
  /** False if only names and values suggest the key. */
  readonly isKeyNamed: boolean;
  readonly changeType: { field: string; delete: string[]; truncate?: string[] } | undefined;
  readonly sequenceBy: string | undefined;
  /** DDL for the text columns that look like something else. */
  readonly schema: string | undefined;
}

export function guessColumns({ settings, deliveries }: Detected): ColumnGuesses {
  const loads = deliveries.map((changes) => changes.filter(isUpsert).map((change) => change.row));
  const rows = loads.flat();
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const isPlain = settings.envelope === undefined;
  const changeType = isPlain ? guessChangeType(names, rows) : undefined;
  const carriesRow = (row: Row): boolean => !changeType?.truncate?.includes(String(column(row, changeType.field)));
  const filled = names.filter((name) => rows.filter(carriesRow).every((row) => isScalar(column(row, name))));

  const namedKey = deliveries.flat().find((change) => change.keyColumns !== undefined)?.keyColumns;
  const usableKey = namedKey?.every((name) => names.includes(name)) ? namedKey : undefined;
  const isUnique = (name: string): boolean =>
    loads.every((load) => new Set(load.map((row) => toCanonical(column(row, name)))).size === load.length);
  const sequence = filled.find((name) => SEQUENCE_NAME.test(name));
  // In a plain load a key comes once, unless something orders its rows.
  const mayRepeat =
    !isPlain ||
    changeType !== undefined ||
    sequence !== undefined ||
    settings.files === undefined ||
    settings.format === "kcat";
  const candidates = filled.filter((name) => mayRepeat || isUnique(name));
  const guessedKey =
    KEY_NAMES.flatMap((pattern) => candidates.filter((name) => pattern.test(name)))[0] ??
    candidates.find((name) => name === names[0]);
  const key = usableKey ?? (guessedKey === undefined ? undefined : [guessedKey]);
  const needsOrder = isPlain && key !== undefined && (changeType !== undefined || !key.some(isUnique));
  return {
    key,
    isKeyNamed: usableKey !== undefined,
    changeType,
    sequenceBy: needsOrder ? sequence : undefined,
    schema: guessSchema(names, rows),
  };
}

function isUpsert(change: Change): boolean {
  return change.operation === "upsert";
}

function isScalar(value: Value): boolean {
  return value !== null && !/^[[{]/.test(toCanonical(value));
}

function guessChangeType(names: readonly string[], rows: readonly Row[]): ColumnGuesses["changeType"] {
  const codesOf = (name: string): string[] => [...new Set(rows.map((row) => String(column(row, name))))];
  const field = names.find(
    (name) => CHANGE_TYPE_NAME.test(name) && codesOf(name).every((code) => CHANGE_CODE.test(code)),
  );
  if (field === undefined) {
    return undefined;
  }
  const codes = codesOf(field);
  const truncate = codes.filter((code) => /^t/i.test(code));
  const deletes = codes.filter((code) => /^d/i.test(code));
  const unseenDelete = codes.some((code) => code.length > 1) ? "DELETE" : "D";
  return { field, delete: deletes.length > 0 ? deletes : [unseenDelete], ...(truncate.length > 0 && { truncate }) };
}

function guessSchema(names: readonly string[], rows: readonly Row[]): string | undefined {
  const columns = names.flatMap((name) => {
    const values = rows.map((row) => column(row, name)).filter((value) => value !== null);
    const type = TEXT_TYPES.find(([, fits]) => values.every((value) => typeof value === "string" && fits(value)))?.[0];
    return type === undefined || values.length === 0 ? [] : [`${nameToDdl(name)} ${type}`];
  });
  return columns.length === 0 ? undefined : columns.join(", ");
}
