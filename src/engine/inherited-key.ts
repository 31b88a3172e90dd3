import { FATAL_FLAG } from "../flow/headers.js";
import type { Topology } from "../flow/topology/plan.js";
import type { Log } from "../log/log.js";
import type { KeySighting } from "./control/key-in-use.js";
import { flagsOf, originOf } from "./read-back.js";
import { readUnfilteredEvents, type TableEvent } from "./tables/events.js";
import { foldEvents } from "./tables/fold.js";
import { businessKeyOf } from "./tables/key-filter.js";
import type { Table } from "./tables/resolve.js";

type Rows = readonly { readonly key: string }[];

/** The keys in the bronze of a flow that the first release began, which did not note them. The oldest comes first. */
export async function inheritedKeys(log: Log, topology: Topology, bronze: Table): Promise<KeySighting[]> {
  let source: number | undefined;
  async function* validEvents(): AsyncGenerator<TableEvent[]> {
    for await (const chunk of readUnfilteredEvents(log, topology, bronze)) {
      const events = chunk.filter(({ value, message }) => value === null || !flagsOf(message).includes(FATAL_FLAG));
      const first = events.find(({ value }) => value !== null);
      source ??= first && originOf(first.message).source;
      yield events;
    }
  }
  let shapes = await shapesIn(validEvents());
  if (shapes.length > 1) {
    // Some may be of rows that a replay has retracted. Finding that out is slow, and rarely needed.
    const remaining = (await shapesIn(foldEvents(validEvents()))).map((shape) => JSON.stringify(shape));
    shapes = shapes.filter((shape) => remaining.includes(JSON.stringify(shape)));
  }
  const oldest = shapes.find(({ columns }) => columns.length > 0);
  return shapes.map(({ columns, numbers }) => {
    const mixed = columns.filter((name) => numbers.includes(name) !== oldest?.numbers.includes(name));
    return { columns, numbers, mixed, source: source ?? 0, isInherited: true };
  });
}

async function shapesIn(chunks: AsyncIterable<Rows>): Promise<Pick<KeySighting, "columns" | "numbers">[]> {
  const shapes = new Map<string, Pick<KeySighting, "columns" | "numbers">>();
  for await (const rows of chunks) {
    for (const { key } of rows) {
      const cells = businessKeyOf(key);
      const columns = [...cells.keys()];
      const shape = { columns, numbers: columns.filter((name) => /^[-\d]/.test(cells.get(name) ?? "")) };
      shapes.set(JSON.stringify(shape), shape);
    }
  }
  return [...shapes.values()];
}
