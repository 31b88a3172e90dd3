import type { Entry } from "../../history/entry.js";
import type { SentRow, SilverRules } from "../../history/rules.js";
import { StoredRow } from "../../values/stored-row.js";
import { column, type Row, setColumn } from "../../values/value.js";
import type { SilverTable } from "../topology/plan.js";

const NO_COLUMNS: readonly string[] = [];

export function fillPlaceholders({ row, origin }: Entry, earlier: SentRow | undefined): SentRow {
  if (origin.unavailable.length === 0) {
    return { row, unknown: NO_COLUMNS };
  }
  const earlierValues = earlier?.row.values() ?? {};
  const filled: Row = { ...row.values() };
  for (const name of origin.unavailable) {
    setColumn(filled, name, column(earlierValues, name));
  }
  const isUnknown = (name: string): boolean =>
    !Object.hasOwn(earlierValues, name) || earlier?.unknown.includes(name) === true;
  return { row: StoredRow.of(filled, row.schema), unknown: origin.unavailable.filter(isUnknown) };
}

export function nullFiller(setting: SilverTable["ignore_null_updates"]): SilverRules["fillNulls"] {
  if (setting === false) {
    return undefined;
  }
  const fillsListed = Array.isArray(setting);
  const names = setting === true ? [] : Array.isArray(setting) ? setting : setting.except;
  const listed = new Set(names.map((name) => name.toLowerCase()));
  return (row, earlier) => {
    const values = row.values();
    let filled: Row | undefined;
    for (const [name, value] of Object.entries(earlier.values())) {
      if (value !== null && column(values, name) === null && listed.has(name.toLowerCase()) === fillsListed) {
        filled ??= { ...values };
        setColumn(filled, name, value);
      }
    }
    return filled === undefined ? row : StoredRow.of(filled, row.schema);
  };
}
