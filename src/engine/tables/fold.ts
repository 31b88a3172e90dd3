import { FLAGS_HEADER } from "../../flow/headers.js";
import { sortableInteger } from "../../values/sortable.js";
import { SEPARATOR } from "./cells.js";
import type { TableEvent } from "./events.js";
import { type Entry, Sorter } from "./sorter.js";

export interface LiveRow {
  /** The message key and the row, as JSON text. */
  readonly key: string;
  readonly value: string;
  readonly flags: string;
  /** Where the row was first published, as sortable text. */
  readonly birth: string;
}

/** What compaction leaves of the events: the last value of each message key, in no useful order. */
export async function* foldEvents(
  events: AsyncIterable<readonly TableEvent[]>,
  memoryBytes: number,
): AsyncGenerator<LiveRow[]> {
  const sorter = new Sorter(memoryBytes);
  try {
    for await (const chunk of events) {
      await sorter.add(chunk.map(toEntry));
    }
    let pending: LiveRow | undefined;
    for await (const entries of sorter.sorted()) {
      const rows: LiveRow[] = [];
      for (const [sortKey, stored] of entries) {
        const [key = "", position = ""] = sortKey.split(SEPARATOR);
        const [flags = "", value] = stored.split(SEPARATOR);
        if (pending !== undefined && pending.key !== key) {
          rows.push(pending);
          pending = undefined;
        }
        pending = value === undefined ? undefined : { key, value, flags, birth: pending?.birth ?? position };
      }
      yield rows;
    }
    yield pending === undefined ? [] : [pending];
  } finally {
    await sorter.close();
  }
}

function toEntry({ key, value, partition, offset, message }: TableEvent): Entry {
  const flags = message.header(FLAGS_HEADER)?.toString() ?? "";
  const position = sortableInteger(offset) + sortableInteger(partition);
  return [key + SEPARATOR + position, value === null ? "" : flags + SEPARATOR + value];
}
