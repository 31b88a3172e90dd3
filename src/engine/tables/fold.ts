import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import { sortableInteger } from "../../values/sortable.js";
import { flagsOf, originTextOf, type Published, schemaIdOf } from "../read-back.js";
import { SEPARATOR } from "./cells.js";
import type { TableEvent } from "./event.js";
import { type Entry, Sorter } from "./sorter.js";

type Events = AsyncIterable<readonly TableEvent[]>;

/** What compaction leaves of a table's events: the last row of each message key, found in bounded memory. */
export async function* foldEvents(events: Events, memoryBytes?: number): AsyncGenerator<Published[]> {
  for await (const chunk of foldSideBySide([events], memoryBytes)) {
    yield chunk.flat() as Published[];
  }
}

/** For each message key, every table's row, or undefined where it has none. A business key's rows come together. */
export async function* foldSideBySide(
  tables: readonly Events[],
  memoryBytes: number = MAX_SORT_MEMORY_BYTES,
): AsyncGenerator<(Published | undefined)[][]> {
  const sorter = new Sorter(memoryBytes);
  try {
    for (const [side, table] of tables.entries()) {
      for await (const events of table) {
        await sorter.add(events.map((event) => toEntry(event, side)));
      }
    }
    let sides: (Published | undefined)[] = [];
    let currentKey: string | undefined;
    for await (const entries of sorter.sorted()) {
      const finished: (typeof sides)[] = [];
      for (const [sortKey, stored] of entries) {
        const [openKey = "", side, position = ""] = sortKey.split(SEPARATOR);
        if (openKey !== currentKey) {
          finished.push(sides);
          sides = [];
          currentKey = openKey;
        }
        const birth = sides[Number(side)]?.birth ?? position;
        sides[Number(side)] = stored === "" ? undefined : toPublished(`${openKey}}`, birth, stored);
      }
      yield finished.filter((rows) => rows.some(Boolean));
    }
    yield sides.some(Boolean) ? [sides] : [];
  } finally {
    await sorter.close();
  }
}

function toEntry({ key, value, partition, offset, message }: TableEvent, side: number): Entry {
  const origin = originTextOf(message);
  const stored = value === null ? [] : [value, flagsOf(message), schemaIdOf(message), origin, partition, offset];
  // Without its closing brace, a business key sorts just before the message keys that extend it.
  const sortKey = [key.slice(0, -1), side, sortableInteger(offset) + sortableInteger(partition)];
  return [sortKey.join(SEPARATOR), stored.join(SEPARATOR)];
}

function toPublished(key: string, birth: string, stored: string): Published {
  const [value = "", flags = "", schemaId = "", origin = "", partition, offset] = stored.split(SEPARATOR);
  return { key, value, flags, schemaId, origin, partition: Number(partition), offset: Number(offset), birth };
}
