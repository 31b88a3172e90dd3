import { UsageError } from "../../errors.js";
import type { ColumnSet } from "../../flow/columns/column-set.js";
import { tableColumns } from "../../flow/columns/layout.js";
import { DELETED_FLAG, LATEST_FLAG } from "../../flow/headers.js";
import type { Topology } from "../../flow/topology/plan.js";
import { suggestion } from "../../flow/topology/problems.js";
import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import type { Log } from "../../log/log.js";
import type { Field } from "../../values/schema.js";
import { Control } from "../control/control.js";
import { requireSecretForSearch } from "../protection.js";
import type { Published } from "../read-back.js";
import { asOfFilter } from "./as-of.js";
import { type Cell, splitCells } from "./cells.js";
import { changeColumns, changesIn, versionAt, versionsAtEnds } from "./changes.js";
import { ColumnSlots } from "./column-slots.js";
import { readEvents, type TableEvent } from "./events.js";
import { foldEvents } from "./fold.js";
import { businessKeyOf, type KeySearch, keySearches } from "./key-filter.js";
import { partitionsOfKey } from "./key-partitions.js";
import type { Table } from "./resolve.js";
import { keyOrderOf, timeOrderIn } from "./row-order.js";
import { type Entry, Sorter } from "./sorter.js";
import { passesColumnsThrough, type Structure, structureIn } from "./structure.js";

export interface TableOptions {
  /** Only rows that are latest and not deleted. */
  readonly current?: boolean | undefined;
  /** Only the versions that this time, or sequence value, belongs to. */
  readonly asOf?: string | undefined;
  /** `FROM..TO`: one row for each key that was inserted, updated or deleted between these times or sequence values. */
  readonly changed?: string | undefined;
  /** Only this key: `42`, `42,NO`, `id=42,region=NO` or a JSON object. */
  readonly key?: string | undefined;
  /** Only these columns, in this order. */
  readonly columns?: readonly string[] | undefined;
}

export interface TableContents {
  readonly columns: readonly string[];
  /** The types that are known, of source columns and system columns. */
  readonly fields: readonly Field[];
  /** Rows in key and time order, each with one cell per column. Read it to its end, or call `close`. */
  readonly chunks: AsyncIterable<Cell[][]>;
  close(): Promise<void>;
}

/** The key under which a row is sorted, or undefined to leave it out. */
type Selection = (row: Published, cells: ReadonlyMap<string, Cell>) => string | undefined;

/** One pass over a table, with the columns and the rows that it has found so far. */
interface Reading {
  readonly log: Log;
  readonly topology: Topology;
  readonly control: Control;
  readonly table: Table;
  readonly seen: ColumnSlots;
  readonly sorter: Sorter;
}

/** Folds a table's committed events into its rows, in bounded memory. */
export async function openTable(
  log: Log,
  topology: Topology,
  table: Table,
  options: TableOptions = {},
  memoryBytes: number = MAX_SORT_MEMORY_BYTES,
): Promise<TableContents> {
  const control = await Control.read(log, topology.name);
  const structure = structureIn(control, table);
  const selectionOf = options.changed === undefined ? rowSelection : changeSelection;
  const select = selectionOf(table, structure.columnSet, options);
  const reading: Reading = { log, topology, control, table, seen: new ColumnSlots(), sorter: new Sorter(memoryBytes) };
  try {
    const searches = options.key === undefined ? [undefined] : keySearches(options.key, table.flow, structure.namedKey);
    const folds = searches.map((search) => foldEvents(eventsOf(reading, search), memoryBytes));
    const hasRows = await sortRows(reading, firstWithRows(folds), select);
    if (!hasRows && options.key !== undefined) {
      requireSecretForSearch(control, table.flow);
    }
    return contentsOf(reading, structure, options);
  } catch (error) {
    await reading.sorter.close();
    throw error;
  }
}

async function* eventsOf(
  { log, topology, control, table, seen }: Reading,
  search: KeySearch | undefined,
): AsyncGenerator<TableEvent[]> {
  // This strategy replaces rows, yet the columns of the rows that are gone stay in the table.
  const keepsOldColumns = table.silver?.strategy === "truncate" && !passesColumnsThrough(table);
  const partitions = search && !keepsOldColumns ? await partitionsOfKey(log, control, table, search) : undefined;
  for await (const chunk of readEvents(log, topology, table, { partitions })) {
    for (const { value } of keepsOldColumns ? chunk : []) {
      seen.pack(splitCells(value ?? "{}"));
    }
    yield search === undefined ? chunk : chunk.filter((event) => search.fits(businessKeyOf(event.key)));
  }
}

/** Gives the selected rows to the sorter. True if there were any rows, selected or not. */
async function sortRows(
  { seen, sorter }: Reading,
  chunks: AsyncIterable<Published[]>,
  select: Selection,
): Promise<boolean> {
  let hasRows = false;
  for await (const rows of chunks) {
    hasRows = true;
    const entries: Entry[] = [];
    for (const row of rows) {
      const cells = splitCells(row.value);
      const packed = seen.pack(cells);
      const sortKey = select(row, cells);
      if (sortKey !== undefined) {
        entries.push([sortKey, packed]);
      }
    }
    await sorter.add(entries);
  }
  return hasRows;
}

function contentsOf({ table, seen, sorter }: Reading, structure: Structure, options: TableOptions): TableContents {
  const { columnSet, fields } = structure;
  const columns = chooseColumns(structure.columns(seen.names), options.columns, seen.names.length > 0);
  const unpack = seen.unpacker(columns);
  const close = (): Promise<void> => sorter.close();
  if (options.changed === undefined) {
    return { columns, fields, chunks: sorted(sorter, ([, packed]) => unpack(packed)), close };
  }
  const versions = sorted(sorter, ([sortKey, packed]) => versionAt(sortKey, unpack(packed)));
  const system = tableColumns(columnSet, table.kind, table.silver?.strategy).map(({ name }) => name);
  const leading = changeColumns(columns, fields);
  return {
    columns: [...leading.map(({ name }) => name), ...columns],
    fields: [...leading, ...fields],
    chunks: changesIn(versions, columns, system),
    close,
  };
}

function rowSelection(table: Table, columnSet: ColumnSet, { current, asOf }: TableOptions): Selection {
  const isAtTime = asOf === undefined ? () => true : asOfFilter(asOf, table, columnSet);
  const timeOrderOf = timeOrderIn(table, columnSet);
  return (row, cells) => {
    const isWanted = (!current || isCurrent(row)) && isAtTime(cells);
    return isWanted ? `${keyOrderOf(row.key)} ${timeOrderOf(cells)} ${row.birth}` : undefined;
  };
}

function changeSelection(table: Table, columnSet: ColumnSet, { changed = "", current, asOf }: TableOptions): Selection {
  if (current || asOf !== undefined) {
    throw new UsageError("--changed names its own two times, so it does not go with --current or --as-of.");
  }
  return versionsAtEnds(changed, table, columnSet);
}

/** The later ones are not read once one has had rows. */
async function* firstWithRows(folds: readonly AsyncIterable<Published[]>[]): AsyncGenerator<Published[]> {
  let hasRows = false;
  for (const fold of folds) {
    for await (const rows of fold) {
      if (rows.length > 0) {
        hasRows = true;
        yield rows;
      }
    }
    if (hasRows) {
      return;
    }
  }
}

function isCurrent({ flags }: Published): boolean {
  return flags.includes(LATEST_FLAG) && !flags.includes(DELETED_FLAG);
}

function chooseColumns(all: string[], chosen: readonly string[] | undefined, hasRows: boolean): readonly string[] {
  const unknown = chosen?.find((name) => !all.includes(name));
  if (unknown !== undefined && hasRows) {
    throw new UsageError(`The table has no column "${unknown}". ${suggestion(unknown, all)}`);
  }
  return chosen ?? all;
}

async function* sorted<Item>(sorter: Sorter, read: (entry: Entry) => Item): AsyncGenerator<Item[]> {
  try {
    for await (const entries of sorter.sorted()) {
      yield entries.map(read);
    }
  } finally {
    await sorter.close();
  }
}
