import { groupBy } from "../../values/collections.js";
import type { TopicPartition } from "../log.js";
import type { ByTopic } from "./apis.js";

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

/** The nesting that most requests have. */
export function byTopic<Item extends TopicPartition, Entry>(
  items: readonly Item[],
  entryFor: (item: Item) => Entry,
): ByTopic<Entry>[] {
  const groups = groupBy(items, (item) => item.topic);
  return [...groups].map(([topic, ofTopic]) => ({ topic, partitions: ofTopic.map(entryFor) }));
}

/** Like `Promise.all`, but nothing is still running when it fails. */
export async function allEnded<Value>(promises: readonly Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Turns the calls of one turn of the event loop into a single `run`, whose result they all get. */
export function coalesce<Item, Result>(run: (items: Item[]) => Promise<Result>): (items: Item[]) => Promise<Result> {
  let next: { lists: Item[][]; result: Promise<Result> } | undefined;
  return (items) => {
    if (next === undefined) {
      const lists: Item[][] = [];
      const result = new Promise((resolve) => setImmediate(resolve)).then(() => {
        next = undefined;
        return run(lists.flat());
      });
      next = { lists, result };
    }
    next.lists.push(items);
    return next.result;
  };
}
