import { expect } from "vitest";
import { resolveTable } from "../../../src/engine/tables/resolve.js";
import { typedRows } from "../../../src/engine/tables/typed.js";
import { toJson } from "../../../src/values/json-writer.js";
import type { Ledger } from "./ledger.js";
import type { Rig } from "./rig.js";

const IN_ALL = ["sys_is_deleted", "sys_dq_status", "sys_modified_at", "sys_received_at"];
const IN_BRONZE = [...IN_ALL, "sys_is_latest_version", "sys_is_duplicate"];
const IN_SILVER = [...IN_ALL, "sys_valid_from", "sys_valid_until"];
const KEPT_OUT = ["too_late", "null_key", "null_sequence"];

const isBusiness = (name: string) => !name.startsWith("sys_");
const codesOf = (row) => row.sys_dq_messages.map(({ error_code }) => error_code).sort();

/** Bronze and quarantine as their messages have them, and silver as `cupel table` shows it. */
export async function readTables(rig: Rig, name = rig.name) {
  const topology = { ...rig.topology, name };
  const silver = [];
  for await (const row of typedRows(rig.log, topology, resolveTable(topology, "t.silver"), {})) {
    silver.push(JSON.parse(toJson(row)));
  }
  const folded = (table: string) => rig.rows(table, topology);
  return {
    bronze: await folded("bronze"),
    quarantine: await folded("quarantine"),
    silver,
    silverMessages: await folded("silver"),
  };
}

export function idsWithCode(rows, code: string | undefined): Set<string> {
  return new Set(rows.filter((row) => code === undefined || codesOf(row).includes(code)).map((it) => it.sys_record_id));
}

function only(row, isWanted: (name: string) => boolean) {
  return Object.fromEntries(Object.entries(row).filter(([name]) => isWanted(name)));
}

/** A null and an absent column give different lines. */
export function linesOf(rows): string[] {
  const lineOf = (row) =>
    Object.keys(row)
      .sort((left, right) => Number(isBusiness(right)) - Number(isBusiness(left)) || (left < right ? -1 : 1))
      .map((name) => `${name.replace("sys_", "")}=${JSON.stringify(row[name])}`);
  return rows.map((row) => lineOf(row).join(" ").replaceAll('"', "'")).sort();
}

function bronzeRow(row) {
  const codes = codesOf(row);
  const reasons = codes.filter((code) => KEPT_OUT.includes(code));
  if (reasons.length > 0) {
    return { sys_record_id: row.sys_record_id, sys_dq_messages: reasons };
  }
  // A sweep's copy adds the hash of its key. The end of a load is named after whichever message completed it.
  const id = row.sys_record_id.replace(/-[0-9a-f]{16}$/, "").replace(/.*-end$/, "end");
  const compared = only(row, (name) => isBusiness(name) || IN_BRONZE.includes(name));
  return { ...compared, sys_record_id: id, sys_dq_messages: codes };
}

/**
 * Under one set of rules, silver has just the columns that those give. After a change it may have the source's and
 * those that any of the rules give, and must have those in which a row has a value.
 */
function silverColumns(ledger: Ledger, expected, actual) {
  const columns = ledger.columns();
  const isPresent = (name: string) =>
    ledger.revisions.length === 1 || name in (actual[0] ?? {}) || expected.some((row) => (row[name] ?? null) !== null);
  const given = ledger.revisions.flatMap((rules) => columns.ofSilver(rules));
  const possible = new Set(ledger.revisions.length === 1 ? given : [...given, ...columns.all]);
  const shown = [...possible].filter((name) => isPresent(name) && columns.isShown(name, ledger.rules));
  // Under `append`, a delete is a row too, and may bring columns that no upsert has.
  const deletes = ledger.records.filter(({ op }) => op === "D" && ledger.options.strategy === "append");
  const brought = deletes.flatMap(({ row }) => Object.keys(row)).filter((name) => !columns.all.includes(name));
  return [...shown, ...brought.filter((name) => name in (actual[0] ?? {}))];
}

export function expectRecomputedBronze(actual, expected) {
  expect(linesOf(actual.bronze.map(bronzeRow)), "bronze").toEqual(linesOf(expected.bronze));
  expect(linesOf(actual.quarantine.map(bronzeRow)), "quarantine").toEqual(linesOf(expected.quarantine));
}

export function expectRecomputedSilver(actual, expected, ledger: Ledger) {
  const columns = silverColumns(ledger, expected.silver, actual.silver);
  const isAppended = ledger.options.strategy === "append";
  const comparable = (row) =>
    isAppended && row.sys_is_deleted ? only(row, (name) => name === "k" || !isBusiness(name)) : row;
  const expectedRows = expected.silver.map((row) => ({
    ...Object.fromEntries(columns.map((name) => [name, row[name] ?? null])),
    ...only(row, (name) => !isBusiness(name)),
  }));
  const excused = ledger.hasLogsInOrder() ? [] : ["missed_change"];
  const actualRows = actual.silver.map((row) => {
    const codes = codesOf(row).filter((code) => !excused.includes(code));
    return {
      ...only(row, (name) => isBusiness(name) || IN_SILVER.includes(name)),
      sys_dq_messages: codes,
      sys_dq_status: codes.length === 0 && codesOf(row).length > 0 ? 0 : row.sys_dq_status,
    };
  });
  expect(linesOf(actualRows.map(comparable)), "silver").toEqual(linesOf(expectedRows.map(comparable)));
}

/** A silver message has at least the columns that were known before its record was checked. */
export function expectPadded(messages, known: { columns: string[]; at: string }) {
  const newer = messages.filter((row) => row.sys_validate_at > known.at && !row.sys_is_deleted);
  const lacking = newer.flatMap((row) => known.columns.filter((name) => !(name in row)));
  expect(lacking, "columns that silver messages lack").toEqual([]);
}
