import { type Finding, fatalFinding, NO_FINDINGS } from "../values/finding.js";
import { type Entry, isRecord } from "./entry.js";
import type { Step, ValidRecord } from "./timeline.js";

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
  "Another record of this key has the same place and load but other content. Send the right one again, order them with sequence_by, or set on_tie: last.",
);

export function isFatal(step: Step): boolean {
  return !step.isValid && isRecord(step.entry);
}

/**
 * The bronze rows that a stretch of steps settles. A valid record is settled by the next valid one, so `pending`, the
 * last before the stretch, is among them, and the stretch's own last is only if the timeline ends there.
 */
export function bronzeRows(pending: ValidRecord | undefined, steps: readonly Step[], reachesEnd: boolean): BronzeRow[] {
  const rows: BronzeRow[] = [];
  let latest = pending;
  for (const step of steps) {
    if (step.isValid) {
      const next = step.summary.latest;
      if (latest !== undefined) {
        rows.push(validRow(latest, latest.entry.content === next?.entry.content, false));
      }
      latest = next;
    } else if (isFatal(step)) {
      rows.push(fatalRow(step));
    }
  }
  if (latest !== undefined && reachesEnd) {
    rows.push(validRow(latest, false, true));
  }
  return rows;
}

/** A fatal record is a duplicate if its content comes again before a valid record of other content does. */
export function markFatalDuplicates(steps: readonly Step[]): Step[] {
  const marked = [...steps];
  let laterContents = new Set<string>();
  for (let index = marked.length - 1; index >= 0; index--) {
    const step = marked[index] as Step;
    if (step.isValid) {
      laterContents = new Set([step.entry.content]);
    } else if (isFatal(step)) {
      const isFatalDuplicate = laterContents.has(step.entry.content);
      marked[index] = isFatalDuplicate === step.isFatalDuplicate ? step : { ...step, isFatalDuplicate };
      laterContents.add(step.entry.content);
    }
  }
  return marked;
}

function validRow(record: ValidRecord, isDuplicate: boolean, isLatest: boolean): BronzeRow {
  const { entry, rejections, modifiedAt, inserted } = record;
  return { entry, findings: entry.findings, rejections, modifiedAt, isDuplicate, isLatest, inserted };
}

function fatalRow({ entry, failures, isFatalDuplicate }: Step): BronzeRow {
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
