import { ORIGIN_HEADER } from "../../flow/headers.js";
import { keyInMessageKey } from "../../flow/keys.js";
import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import { sortableInteger } from "../../values/sortable.js";
import type { Cluster } from "../deploy.js";
import { flagsOf, type Published, schemaIdOf } from "../read-back.js";
import { readUnfilteredEvents, type TableEvent } from "../tables/events.js";
import type { Table } from "../tables/resolve.js";
import { type Entry, Sorter } from "../tables/sorter.js";

// JSON text has no bare control characters.
const SEPARATOR = "\x01";

/**
 * Folds several tables side by side, in bounded memory. For each message key it gives every table's row, or undefined
 * where that table has none. The rows of one business key come together.
 */
export async function* publishedRows(
  { log, topology }: Cluster,
  tables: readonly Table[],
  partitions?: readonly number[],
): AsyncGenerator<(Published | undefined)[]> {
  const sorter = new Sorter(MAX_SORT_MEMORY_BYTES);
  try {
    for (const [side, table] of tables.entries()) {
      for await (const events of readUnfilteredEvents(log, topology, table, { partitions })) {
        await sorter.add(events.map((event) => toEntry(event, side)));
      }
    }
    let rows: (Published | undefined)[] = [];
    let currentKey: string | undefined;
    for await (const entries of sorter.sorted()) {
      for (const [sortKey, stored] of entries) {
        const [, key = "", side] = sortKey.split(SEPARATOR);
        if (key !== currentKey && rows.some(Boolean)) {
          yield rows;
        }
        rows = key === currentKey ? rows : [];
        currentKey = key;
        rows[Number(side)] = toPublished(key, stored);
      }
    }
    if (rows.some(Boolean)) {
      yield rows;
    }
  } finally {
    await sorter.close();
  }
}

function toEntry({ key, value, partition, offset, message }: TableEvent, side: number): Entry {
  const origin = message.header(ORIGIN_HEADER)?.toString() ?? "";
  const stored = value === null ? [] : [value, flagsOf(message), schemaIdOf(message), origin, partition, offset];
  const sortKey = [keyInMessageKey(key), key, side, sortableInteger(offset) + sortableInteger(partition)];
  return [sortKey.join(SEPARATOR), stored.join(SEPARATOR)];
}

function toPublished(key: string, stored: string): Published | undefined {
  const [value = "", flags = "", schemaId = "", origin = "", partition, offset] = stored.split(SEPARATOR);
  return stored === ""
    ? undefined
    : { key, value, flags, schemaId, origin, partition: Number(partition), offset: Number(offset) };
}
