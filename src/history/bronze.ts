import { type Finding, fatalFinding, NO_FINDINGS } from "../values/finding.js";
import { type Entry, isRecord } from "./entry.js";
import type { Frame, ValidRecord } from "./timeline.js";

export interface BronzeRow {
  readonly entry: Entry;
  readonly findings: readonly Finding[];
  readonly rejections: readonly Finding[];
  readonly modifiedAt: string;
  readonly isDuplicate: boolean;
  readonly isLatest: boolean;
  readonly inserted: boolean;
}

const CONFLICT: Finding = fatalFinding(
  "conflicting_versions",
  "Another record of this key has the same place and load but other content. Send the right one in a new load or with a later sequence, or add a fatal rule that the wrong one fails and run `cupel requeue`. To let the last one win, set on_tie: last and replay the flow.",
);

export function isFatal(frame: Frame): boolean {
  return !frame.isValid && isRecord(frame.entry);
}

/**
 * Adds the bronze rows that a stretch of frames settles. A valid record is settled by the next valid one, so `pending`, the
 * last before the stretch, is among them, and the stretch's own last is only if the timeline ends there.
 */
export function addBronzeRows(
  rows: BronzeRow[],
  pending: ValidRecord | undefined,
  frames: readonly Frame[],
  reachesEnd: boolean,
): BronzeRow[] {
  let latest = pending;
  for (const frame of frames) {
    if (frame.isValid) {
      const next = frame.summary.latest;
      if (latest !== undefined) {
        rows.push(validRow(latest, latest.entry.content === next?.entry.content, false));
      }
      latest = next;
    } else if (isFatal(frame)) {
      rows.push(fatalRow(frame));
    }
  }
  if (latest !== undefined && reachesEnd) {
    rows.push(validRow(latest, false, true));
  }
  return rows;
}

/** A fatal record is a duplicate if its content comes again before a valid record of other content does. */
export function markFatalDuplicates(frames: readonly Frame[]): Frame[] {
  const marked = [...frames];
  let laterContents = new Set<string>();
  for (let index = marked.length - 1; index >= 0; index--) {
    const frame = marked[index] as Frame;
    if (frame.isValid) {
      laterContents = new Set([frame.entry.content]);
    } else if (isFatal(frame)) {
      const isFatalDuplicate = laterContents.has(frame.entry.content);
      marked[index] = isFatalDuplicate === frame.isFatalDuplicate ? frame : { ...frame, isFatalDuplicate };
      laterContents.add(frame.entry.content);
    }
  }
  return marked;
}

function validRow(record: ValidRecord, isDuplicate: boolean, isLatest: boolean): BronzeRow {
  const { entry, rejections, modifiedAt, inserted } = record;
  return { entry, findings: entry.findings, rejections, modifiedAt, isDuplicate, isLatest, inserted };
}

function fatalRow({ entry, failures, isFatalDuplicate }: Frame): BronzeRow {
  return {
    entry,
    findings: [...entry.findings, ...failures, ...(entry.conflicted ? [CONFLICT] : [])],
    rejections: NO_FINDINGS,
    modifiedAt: entry.time,
    isDuplicate: isFatalDuplicate,
    isLatest: false,
    inserted: entry.origin.inserts,
  };
}
