import { type Finding, warningFinding } from "../values/finding.js";
import { type Entry, isRedelivery } from "./entry.js";
import type { Rules } from "./rules.js";
import type { Summary } from "./timeline.js";

export const MISSED_CHANGE = "missed_change";

const MESSAGE =
  "The update's before image differs from the record before it, so a change in between never arrived, and the " +
  "previous version may have ended earlier. Look for a gap in the connector's feed, and take a new snapshot.";

/**
 * A warning if an update does not go on from the entry before it, which is the row that the database held. The
 * summary after that entry has the columns that it left out.
 */
export function missedChange(
  rules: Rules,
  record: Entry,
  previous: Entry | undefined,
  summary: Summary | undefined,
): Finding | undefined {
  if (record.origin.imageHashes === undefined || previous?.kind !== "upsert" || isRedelivery(record)) {
    return undefined;
  }
  const filled = summary?.silver[0]?.sent;
  const columns = comesAfter(record, previous) ? rules.missedColumns(record, previous, filled) : [];
  return columns.length === 0 ? undefined : warningFinding(MISSED_CHANGE, MESSAGE, columns);
}

/** An older change is streamed again after a snapshot, and without positions a redelivery is known only by its time. */
function comesAfter({ origin }: Entry, { origin: earlier, original }: Entry): boolean {
  const [time, earlierTime] = [origin.committedAt ?? "", earlier.committedAt ?? ""];
  const isLater = origin.position === undefined && time !== "" ? time > earlierTime : time >= earlierTime;
  return isLater && origin.source === earlier.source && origin.arrival > (original ?? earlier.arrival);
}
