import type { BronzeRow } from "./bronze.js";
import { sameBronzeRow, sameVersion } from "./equality.js";
import type { SilverRules } from "./rules.js";
import type { Frame, SilverSummary, Summary, Version } from "./timeline.js";

/** A row that appeared, changed or vanished. */
export interface Transition<Row> {
  readonly before: Row | undefined;
  readonly after: Row | undefined;
}

export interface SilverRow {
  /** Identifies the row within its key and table. */
  readonly id: string;
  readonly version: Version;
  /** Undefined while it is open. */
  readonly until: string | undefined;
}

export interface SilverEvent extends SilverRow {
  readonly event: "open" | "close" | "amend" | "retract";
}

/** A stretch of a timeline that ends where a place does. */
export interface Stretch {
  /** The frame before the stretch, if it shares its place with the stretch's start. */
  readonly tied: Frame | undefined;
  readonly frames: readonly Frame[];
  readonly reachesEnd: boolean;
}

const ONLY_ROW = "";

export function bronzeTransitions(before: readonly BronzeRow[], after: readonly BronzeRow[]): Transition<BronzeRow>[] {
  return transitions(before, after, (row) => row.entry.origin.recordId, sameBronzeRow);
}

/** Adds the rows of one table that a stretch settles, given the summary from before the stretch's first place. */
export function addSilverRows(
  rows: SilverRow[],
  table: SilverRules,
  index: number,
  start: Summary,
  stretch: Stretch,
): SilverRow[] {
  const frames = stretch.tied === undefined ? stretch.frames : [stretch.tied, ...stretch.frames];
  let open = start.silver[index]?.open;
  frames.forEach((frame, position) => {
    const summary = frame.summary.silver[index] as SilverSummary;
    if (table.keeps === "records") {
      if (summary.open !== undefined) {
        rows.push({ id: frame.entry.origin.recordId, version: summary.open, until: undefined });
      }
    } else if (frames[position + 1]?.entry.place !== frame.entry.place) {
      if (table.keeps === "versions" && open !== undefined && open.place !== summary.open?.place) {
        rows.push({ id: open.place, version: open, until: summary.boundary });
      }
      open = summary.open;
    }
  });
  if (table.keeps !== "records" && open !== undefined && stretch.reachesEnd) {
    rows.push({ id: table.keeps === "open" ? ONLY_ROW : open.place, version: open, until: undefined });
  }
  return rows;
}

/** The events that turn one set of rows into another. The open version comes last, so there are never two. */
export function silverEvents(before: readonly SilverRow[], after: readonly SilverRow[]): SilverEvent[] {
  return transitions(before, after, (row) => row.id, sameSilverRow).map(eventOf);
}

function eventOf({ before, after }: Transition<SilverRow>): SilverEvent {
  const { id, version, until } = (after ?? before) as SilverRow;
  if (after === undefined) {
    return { event: "retract", id, version, until };
  }
  const wasOpen = before !== undefined && before.until === undefined;
  if (until !== undefined) {
    return { event: wasOpen ? "close" : "amend", id, version, until };
  }
  // Where only the open version is kept, successive versions share one row.
  const isReplaced = id === ONLY_ROW && before?.version.place !== version.place;
  return { event: wasOpen && !isReplaced ? "amend" : "open", id, version, until };
}

function sameSilverRow(left: SilverRow, right: SilverRow): boolean {
  return left.until === right.until && sameVersion(left.version, right.version);
}

/** The rows that vanished, then those that changed or appeared, in their order. */
function transitions<Row>(
  before: readonly Row[],
  after: readonly Row[],
  idOf: (row: Row) => string,
  same: (left: Row, right: Row) => boolean,
): Transition<Row>[] {
  const findBefore = finder(before, idOf);
  const findAfter = finder(after, idOf);
  const result: Transition<Row>[] = [];
  for (const row of before) {
    if (findAfter(idOf(row)) === undefined) {
      result.push({ before: row, after: undefined });
    }
  }
  for (const row of after) {
    const earlier = findBefore(idOf(row));
    if (earlier === undefined || !same(earlier, row)) {
      result.push({ before: earlier, after: row });
    }
  }
  return result;
}

function finder<Row>(rows: readonly Row[], idOf: (row: Row) => string): (id: string) => Row | undefined {
  // Nearly always there are one or two rows, and a map would cost more than the rest of the record's work.
  if (rows.length <= 8) {
    return (id) => rows.find((row) => idOf(row) === id);
  }
  const byId = new Map(rows.map((row) => [idOf(row), row]));
  return (id) => byId.get(id);
}
