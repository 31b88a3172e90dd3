import { type Finding, hasFatal, NO_FINDINGS } from "../values/finding.js";
import { copiesAfter, unmatchedDelete, withCopies } from "./copies.js";
import { DELETED, type Entry, isMarker, isRecord } from "./entry.js";
import { missedChange } from "./missed-changes.js";
import { logPosition } from "./redelivery.js";
import type { Rules } from "./rules.js";
import { advanceSilver, EMPTY_SILVER, type Prepared, prepareForSilver } from "./silver.js";
import type { Frame, Summary, ValidRecord } from "./timeline.js";

export function emptySummary(rules: Rules): Summary {
  return { latest: undefined, highestPosition: "", copies: 0, silver: rules.silver.map(() => EMPTY_SILVER) };
}

export function isAlive(summary: Summary): boolean {
  return summary.latest?.entry.kind === "upsert" || summary.copies > 0;
}

/**
 * The frame that an entry makes after the frame before it. A key's whole history is this function applied to its entries
 * in order, passing over vacancies. `beforePlace` is the summary from before the entry's place, which only a tie needs.
 */
export function advance(rules: Rules, previous: Frame | undefined, entry: Entry, beforePlace: Summary): Frame {
  const earlier = previous?.summary ?? emptySummary(rules);
  const sharesPlace = previous?.entry.place === entry.place;
  const record = isRecord(entry) ? entry : copyForMarker(entry, earlier, sharesPlace);
  const passedChecks = record !== undefined && !record.conflicted && !hasFatal(record.findings);

  const prepared = rules.silver.map((table, index) =>
    prepareForSilver(rules, table, earlier.silver[index] ?? EMPTY_SILVER, record, passedChecks, earlier.latest?.entry),
  );
  const failures = findingsOf(prepared, isFailure);
  const unmatched = rules.countsCopies && record !== undefined ? unmatchedDelete(earlier, record) : NO_FINDINGS;
  const rejections = unmatched.length > 0 ? unmatched : findingsOf(prepared, isRejection);
  const valid = passedChecks && failures.length === 0 ? validRecord(record, earlier, rejections) : undefined;

  const copies = rules.countsCopies && valid !== undefined ? copiesAfter(earlier, valid.entry) : earlier.copies;
  const missed = record && missedChange(rules, record, previous?.entry, earlier);
  const silver = prepared.map((input, index) => {
    const hasCopies = rules.countsCopies && input.table.keeps !== "records";
    const leavesCopy = hasCopies && copies > 0 && record?.kind === "delete";
    const before = beforePlace.silver[index] ?? EMPTY_SILVER;
    const table = advanceSilver(withWarning(input, missed), leavesCopy ? undefined : valid, sharesPlace, before);
    return hasCopies ? withCopies(table, copies) : table;
  });
  const position = isRecord(entry) && entry.placing === "arrival" ? logPosition(entry.origin) : "";
  const highestPosition = position > earlier.highestPosition ? position : earlier.highestPosition;
  const summary: Summary = { latest: valid ?? earlier.latest, highestPosition, copies, silver };
  return { entry, summary, isValid: valid !== undefined, failures, isFatalDuplicate: false };
}

/** A marker deletes a key that is alive, unless it stands for a load that did deliver the key. */
function copyForMarker(marker: Entry, earlier: Summary, sharesPlace: boolean): Entry | undefined {
  const wasDelivered = marker.kind === "absence" && sharesPlace;
  if (!isMarker(marker) || wasDelivered || earlier.latest === undefined || !isAlive(earlier)) {
    return undefined;
  }
  return { ...marker, row: earlier.latest.entry.row, content: DELETED };
}

function validRecord(record: Entry, earlier: Summary, rejections: readonly Finding[]): ValidRecord {
  const { latest } = earlier;
  const atFirstPlace = latest === undefined || (latest.atFirstPlace && latest.entry.place === record.place);
  const continuesRun = latest !== undefined && latest.entry.content === record.content;
  const ownTime = atFirstPlace ? (record.createdAt ?? record.time) : record.time;
  const modifiedAt = continuesRun ? latest.modifiedAt : ownTime;
  return { entry: record, modifiedAt, atFirstPlace, inserted: !isAlive(earlier), rejections };
}

function withWarning(prepared: Prepared, warning: Finding | undefined): Prepared {
  const { view } = prepared;
  const hasWarning = warning !== undefined && view?.kind === "shown";
  return hasWarning ? { ...prepared, view: { ...view, findings: [...view.findings, warning] } } : prepared;
}

function isFailure(kind: string): boolean {
  return kind === "failed";
}

function isRejection(kind: string, finding: Finding): boolean {
  return kind !== "failed" && finding.error_severity !== "warning";
}

function findingsOf(
  tables: readonly Prepared[],
  counts: (kind: string, finding: Finding) => boolean,
): readonly Finding[] {
  let findings = NO_FINDINGS;
  for (const { view } of tables) {
    if (view !== undefined && view.kind !== "outside" && view.findings.length > 0) {
      findings = [...findings, ...view.findings.filter((finding) => counts(view.kind, finding))];
    }
  }
  return findings;
}
