import { NULL_CELL } from "../../engine/tables/cells.js";
import type { TableEvent } from "../../engine/tables/events.js";
import { printRows } from "./print.js";

export type EventFormat = "table" | "jsonl";

export function printEvents(events: AsyncIterable<readonly TableEvent[]>, format: EventFormat): AsyncIterable<string> {
  async function* chunks(): AsyncGenerator<string[][]> {
    for await (const chunk of events) {
      yield chunk.map(({ event, key, value }) => [JSON.stringify(event), key, value ?? NULL_CELL]);
    }
  }
  return printRows({ columns: ["event", "key", "row"], chunks: chunks() }, format);
}
