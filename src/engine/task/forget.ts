import { GONE_FLAG } from "../../flow/headers.js";
import { keyInMessageKey, taskOfKey } from "../../flow/keys.js";
import { showsOneLoad } from "../../flow/records/revisions.js";
import { backwardsFrom } from "../../history/timeline.js";
import { untilStable } from "../../log/until-stable.js";
import { UNKNOWN_SCHEMA } from "../../values/schema.js";
import { StoredTimeline } from "../state/stored-timeline.js";
import { readUnfilteredEvents } from "../tables/events.js";
import { foldEvents } from "../tables/fold.js";
import { type Table, tablesOf } from "../tables/resolve.js";
import type { Publisher } from "./publisher.js";
import type { Work } from "./work.js";

/**
 * Erases a key from this task's state and partitions. The rows are looked for in the topics, since the state may have
 * been pruned. Any task may have quarantined one of the key's messages.
 */
export async function forgetKey(work: Work, publisher: Publisher, key: string): Promise<void> {
  const { context, partition } = work;
  const { flow } = context.compiled;
  const isOwner = taskOfKey(key, context.manifest.tasks) === partition;
  await work.flush();
  // The erasure is there by now, and keeps out the key's records that are still on their way.
  await context.control.refresh();

  for (const table of tablesOf(flow).filter(({ kind }) => isOwner || kind === "quarantine")) {
    const output = table.silver === undefined ? publisher.bronze : publisher.silver[flow.silver.indexOf(table.silver)];
    for (const rowKey of await rowsOfKey(work, table, key)) {
      if (table.kind === "quarantine" || output === undefined) {
        publisher.quarantine.retract(rowKey);
      } else {
        const flags = table.kind === "silver" ? GONE_FLAG : "";
        work.batch.write(output, {
          event: "retract",
          flags,
          key: rowKey,
          value: null,
          schema: UNKNOWN_SCHEMA,
          origin: undefined,
        });
      }
    }
  }
  const timeline = new StoredTimeline(work.nodes, key);
  for (const [index, table] of flow.silver.entries()) {
    for (const { entry } of showsOneLoad(table) ? backwardsFrom(timeline, timeline.last) : []) {
      publisher.staging.discard(index, entry.origin);
    }
  }
  timeline.erase();
}

async function rowsOfKey({ context, partition }: Work, table: Table, key: string): Promise<string[]> {
  const { log, topology } = context;
  await untilStable(log, [{ topic: table.topic, partition }]);
  const lead = key.slice(0, -1);
  const isWanted = (rowKey: string): boolean => rowKey.startsWith(lead) && keyInMessageKey(rowKey) === key;
  const rowKeys: string[] = [];
  for await (const rows of foldEvents(
    readUnfilteredEvents(log, topology, table, { partitions: [partition], isWanted }),
  )) {
    rowKeys.push(...rows.map((row) => row.key));
  }
  return rowKeys;
}
