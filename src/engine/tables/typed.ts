import type { EventName } from "../../flow/headers.js";
import type { Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { parseJson } from "../../values/json-reader.js";
import { reviveRow } from "../../values/revive.js";
import type { Field } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import { cellJoiner } from "./cells.js";
import { type ReadOptions, readEvents } from "./events.js";
import { openTable, type TableOptions } from "./read-table.js";
import type { Table } from "./resolve.js";
import { structureOf } from "./structure.js";

export interface RowEvent {
  readonly event: EventName;
  /** The business key, and the id of the record or version. */
  readonly key: Row;
  /** Null if the row no longer exists. */
  readonly row: Row | null;
  readonly partition: number;
  readonly offset: number;
}

/** Rows in which columns of a known type hold `Decimal`, `Instant`, `CalendarDate` and bytes. */
export async function* typedRows(
  log: Log,
  topology: Topology,
  table: Table,
  options: TableOptions,
): AsyncGenerator<Row> {
  const { columns, fields, chunks } = await openTable(log, topology, table, options);
  const join = cellJoiner(columns);
  for await (const chunk of chunks) {
    yield* chunk.map((cells) => typedRow(join(cells), fields));
  }
}

export async function* typedEvents(
  log: Log,
  topology: Topology,
  table: Table,
  options: ReadOptions,
): AsyncGenerator<RowEvent> {
  const { fields } = await structureOf(log, topology, table);
  for await (const chunk of readEvents(log, topology, table, options)) {
    for (const { event, key, value, partition, offset } of chunk) {
      yield {
        event,
        key: typedRow(key, fields),
        row: value === null ? null : typedRow(value, fields),
        partition,
        offset,
      };
    }
  }
}

function typedRow(json: string, fields: readonly Field[]): Row {
  return reviveRow(parseJson(json) as Row, fields);
}
