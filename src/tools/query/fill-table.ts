import type { Control } from "../../engine/control/control.js";
import { describeTableIn } from "../../engine/control/describe.js";
import { type Published, schemaIdOf } from "../../engine/read-back.js";
import type { TableEvent } from "../../engine/tables/events.js";
import { foldEvents } from "../../engine/tables/fold.js";
import { businessKeyOf } from "../../engine/tables/key-filter.js";
import type { Table } from "../../engine/tables/resolve.js";
import { knownColumns, structureIn } from "../../engine/tables/structure.js";
import type { SystemColumn } from "../../flow/columns/column-set.js";
import { tableColumns } from "../../flow/columns/layout.js";
import { Renames } from "../../flow/renames.js";
import { distinctNames } from "../../sql/query-text.js";
import { parseDdl } from "../../values/ddl.js";
import { parseJson } from "../../values/json-reader.js";
import { reviveRow } from "../../values/revive.js";
import type { DataType, Field } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { Database } from "./database.js";
import { type LoadedRows, RowLoader } from "./row-loader.js";

/** Quarantine has these whether or not a message has failed to decode yet. */
const RAW_FIELDS: readonly Field[] = parseDdl(
  "origin_topic STRING, origin_partition INT, origin_offset BIGINT, origin_file STRING, origin_line BIGINT, " +
    "raw_preview STRING, raw_is_kept BOOLEAN, raw_key STRING, raw_value STRING, raw_context STRING",
);

export interface LoadedTable extends LoadedRows {
  /** As SQL sees them. The first is stored as `c0`. */
  readonly columns: readonly string[];
  readonly key: readonly string[];
  readonly system: readonly SystemColumn[];
}

export interface FilledTable extends LoadedTable {
  /** Of the schemas that the events named. A later one has the last word on a column's type. */
  readonly schemaIds: readonly string[];
}

export type KeyedRow = Pick<Published, "key" | "value" | "flags">;

/** What earlier events have left. Its rows are looked at once the later events have been read. */
interface Earlier {
  readonly schemaIds: readonly string[];
  readonly rows: ReadonlyMap<string, KeyedRow>;
}

/** Puts the rows that these events leave into a new table of the database, with types that hold them all. */
export async function fillTable(
  database: Database,
  control: Control,
  table: Table,
  events: AsyncIterable<TableEvent[]>,
  earlier: Earlier = { schemaIds: [], rows: new Map() },
): Promise<FilledTable> {
  const { flow } = table;
  const structure = structureIn(control, table);
  const system = tableColumns(structure.columnSet, table.kind, table.silver?.strategy);
  const sourceFields = flow.sources.flatMap(({ schema }) => (schema === undefined ? [] : parseDdl(schema)));
  const rawFields = table.kind === "quarantine" ? RAW_FIELDS : [];
  const schemaIds = new Set(earlier.schemaIds);
  const types = new Map<string, DataType>();
  const loader = new RowLoader(database, (name) => types.get(name));
  let key = flow.key;

  async function add(rows: readonly KeyedRow[]): Promise<void> {
    const fields = [...types].map(([name, type]) => ({ name, type }));
    key ??= rows[0] && [...businessKeyOf(rows[0].key).keys()].map(new Renames(flow.renames).current.name);
    await loader.add(
      rows.map(({ key, value, flags }) => ({
        row: reviveRow(parseJson(value) as Row, fields),
        json: value,
        flags,
        key,
      })),
    );
  }

  // The fold reads all events before it gives a row, so the types are settled by then.
  async function* withTypesNoted(): AsyncGenerator<TableEvent[]> {
    for await (const chunk of events) {
      noteSchemas(schemaIds, chunk);
      yield chunk;
    }
    declare(types, [...rawFields, ...sourceFields, ...structure.fields]);
    for (const id of schemaIds) {
      await control.requireSchema(id);
      declare(types, control.schemas.schemaOf(id).fields);
    }
    declare(types, [...system, ...sequenceBounds(system, flow.sequence_by, types)]);
    await add([...earlier.rows.values()]);
  }

  for await (const rows of foldEvents(withTypesNoted())) {
    await add(rows);
  }

  const expected = [...expectedColumns(control, table, sourceFields), ...rawFields.map(({ name }) => name)];
  const names = structure.columns([...loader.columns, ...expected]);
  const loaded = await loader.finish(names);
  const systemNames = system.map(({ name }) => name);
  return { ...loaded, columns: distinctNames(names, systemNames), key: key ?? [], system, schemaIds: [...schemaIds] };
}

/** Keeps the ids in the order of their last use. */
function noteSchemas(schemaIds: Set<string>, events: readonly TableEvent[]): void {
  for (const id of new Set(events.map(({ message }) => schemaIdOf(message)))) {
    schemaIds.delete(id);
    schemaIds.add(id);
  }
}

/** Those that no row need have, since a query must bind on an empty table too. */
function expectedColumns(control: Control, table: Table, sourceFields: readonly Field[]): string[] {
  const description = describeTableIn(control, table.flow, table.layer);
  const withSources = description && { ...description, fields: [...sourceFields, ...description.fields] };
  return [...(table.flow.key ?? []), ...knownColumns(table, withSources)];
}

function declare(types: Map<string, DataType>, fields: readonly Field[]): void {
  for (const { name, type } of fields.filter((field) => field.type.kind !== "any")) {
    types.set(name, type);
  }
}

/** Bounds of validity that hold sequence values have the types of the sequence's columns. */
function sequenceBounds(
  system: readonly SystemColumn[],
  sequenceBy: readonly string[] | undefined,
  types: ReadonlyMap<string, DataType>,
): Field[] {
  const type = sequenceBy?.length === 1 ? types.get(sequenceBy[0] ?? "") : undefined;
  const bounds = system.filter(({ role, type }) => role.startsWith("valid_") && type.kind === "any");
  return type === undefined ? [] : bounds.map(({ name }) => ({ name, type }));
}
