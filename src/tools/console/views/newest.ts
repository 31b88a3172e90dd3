import { cellText, splitCells } from "../../../engine/tables/cells.js";
import { MAX_CONSOLE_KEY_ROWS } from "../../../limits.js";
import type { IndexedRow } from "../index/rows.js";

interface Ordered {
  /** Sortable text. */
  readonly order: string;
}

export function byOrder(left: Ordered, right: Ordered): number {
  return Number(left.order > right.order) - Number(left.order < right.order);
}

/** Summaries of the rows that sort last, oldest first, in bounded memory. */
export async function newestOf<Item extends Ordered>(
  rows: AsyncIterable<[address: string, row: IndexedRow]>,
  summarise: (address: string, row: IndexedRow) => Item,
  limit: number = MAX_CONSOLE_KEY_ROWS,
): Promise<{ items: Item[]; isCut: boolean }> {
  let items: Item[] = [];
  let count = 0;
  for await (const [address, row] of rows) {
    count++;
    if (items.push(summarise(address, row)) >= 2 * limit) {
      items = items.sort(byOrder).slice(-limit);
    }
  }
  return { items: items.sort(byOrder).slice(-limit), isCut: count > limit };
}

/** The record's or the version's id in a message key. Empty where there is none. */
export function idIn({ messageKey }: IndexedRow, name: string): string {
  return cellText(splitCells(messageKey).get(name) ?? "");
}
