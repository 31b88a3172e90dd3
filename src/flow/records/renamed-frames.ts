import { DELETED, type Entry } from "../../history/entry.js";
import type { Frame, SilverSummary } from "../../history/timeline.js";
import { StoredRow } from "../../values/stored-row.js";
import type { CompiledFlow } from "../compile.js";
import type { TableView } from "./table-view.js";

/**
 * A frame with its columns under their first names, and the hashes that follow from that. It is for a horizon, which
 * cannot be made again from its records.
 */
export function frameUnderFirstNames(frame: Frame, { renames, shapes, views }: CompiledFlow): Frame {
  const { first } = renames;
  const hashes = new Map<string, string>();
  const contentOf = (row: StoredRow): string => shapes.serialise(row.values(), row.schema).hash;
  const renameRow = (row: StoredRow): StoredRow => {
    const renamed = StoredRow.of(first.row(row.values()), first.schema(row.schema));
    hashes.set(contentOf(row), contentOf(renamed));
    return renamed;
  };
  const renameEntry = (entry: Entry): Entry => {
    const row = renameRow(entry.row);
    return { ...entry, row, content: entry.content === DELETED ? DELETED : contentOf(row) };
  };
  const renameTable = (summary: SilverSummary, index: number): SilverSummary => {
    const sent = summary.sent && { row: renameRow(summary.sent.row), unknown: first.names(summary.sent.unknown) };
    const filled = summary.filled && renameRow(summary.filled);
    let { open } = summary;
    if (open !== undefined) {
      const row = renameRow(open.row);
      const tracked = open.tracked === DELETED ? DELETED : (views[index] as TableView).trackedHash(row);
      open = { ...open, row, tracked, entry: renameEntry(open.entry) };
    }
    return { ...summary, sent, filled, open, content: hashes.get(summary.content) ?? summary.content };
  };
  const { summary } = frame;
  const entry = renameEntry(frame.entry);
  const latest = summary.latest && { ...summary.latest, entry: renameEntry(summary.latest.entry) };
  return { ...frame, entry, summary: { ...summary, latest, silver: summary.silver.map(renameTable) } };
}
