import { type Entry, isSnapshotRow, isUpdate, type Origin } from "../../history/entry.js";
import type { SentRow, SilverRules } from "../../history/rules.js";
import { StoredRow } from "../../values/stored-row.js";
import { column, type Row, setColumn } from "../../values/value.js";
import type { Flow, SilverTable } from "../topology/plan.js";

const NO_COLUMNS: readonly string[] = [];

/** Stands for the columns that a partial update left out, where no earlier record says which those are. */
const ALL_OTHERS = "*";

export function partialSourcesOf({ sources }: Flow): number[] | undefined {
  const indexes = sources.flatMap(({ partial_updates }, index) => (partial_updates ? [index] : []));
  return indexes.length === 0 ? undefined : indexes;
}

/** An insert and a snapshot's row are whole in every feed. */
export function mayBePartial(change: Pick<Origin, "inserts" | "code">): boolean {
  return isUpdate(change) || !(change.inserts || isSnapshotRow(change));
}

export function isPartial(origin: Origin, partialSources: readonly number[] | undefined): boolean {
  return partialSources?.includes(origin.source) === true && mayBePartial(origin);
}

/** Fills placeholders, and then the columns that the update left out. */
export function fillPartial(entry: Entry, earlier: SentRow | undefined): SentRow {
  const { row, unknown } = fillPlaceholders(entry, earlier);
  if (earlier === undefined) {
    return { row, unknown: isUpdate(entry.origin) ? [...unknown, ALL_OTHERS] : unknown };
  }
  const values = row.values();
  const stillUnknown = earlier.unknown.filter((name) => !Object.hasOwn(values, name));
  const filled = StoredRow.of({ ...earlier.row.values(), ...values }, row.schema);
  return { row: filled, unknown: [...unknown, ...stillUnknown] };
}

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
