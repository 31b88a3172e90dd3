import type { Rules, SilverRules } from "../../../history/rules.js";
import { areEqual, EMPTY, isGreater, lengthOf, type Span } from "../bytes/scratch.js";
import {
  DELETED_CONTENT,
  type FlatEntry,
  type FlatFrame,
  type FlatRow,
  type FlatTable,
  type FlatVersion,
  type FlatView,
} from "./flat.js";
import { ARRIVAL_PLACING } from "./placement.js";

const EMPTY_TABLE: FlatTable = { open: undefined, boundary: EMPTY, content: EMPTY, placeTaken: false, sent: undefined };

/** What `advance` has worked out before it comes to the tables. */
type Valid = Pick<FlatFrame, "entry" | "modifiedAt"> & { readonly sharesPlace: boolean; readonly stamp: Span };

/** The history's `advance`, for a valid record that `placeAtEnd` has placed. A delete has no views. */
export function advance(
  rules: Rules,
  previous: FlatFrame | undefined,
  entry: FlatEntry,
  views: readonly FlatView[],
): FlatFrame {
  const sharesPlace = previous !== undefined && areEqual(previous.entry.place, entry.place);
  const atFirstPlace = previous === undefined || (previous.atFirstPlace && sharesPlace);
  const ownTime = atFirstPlace && lengthOf(entry.createdAt) > 0 ? entry.createdAt : entry.time;
  const continuesRun = previous !== undefined && areEqual(previous.entry.content, entry.content);
  const modifiedAt = continuesRun ? previous.modifiedAt : ownTime;
  const valid: Valid = { entry, modifiedAt, sharesPlace, stamp: lengthOf(entry.stamp) > 0 ? entry.stamp : ownTime };
  const sent = rules.fillPlaceholders === undefined || entry.isDelete ? undefined : entry.row;
  const tables: FlatTable[] = new Array(rules.silver.length);
  for (let index = 0; index < rules.silver.length; index++) {
    const earlier = previous?.tables[index] ?? EMPTY_TABLE;
    const view = entry.isDelete ? undefined : views[index];
    tables[index] = advanceTable(rules.silver[index] as SilverRules, earlier, valid, view, sent);
  }
  const raisesPosition = entry.placing === ARRIVAL_PLACING && lengthOf(entry.origin.logPosition) > 0;
  const highestPosition = raisesPosition ? entry.origin.logPosition : (previous?.highestPosition ?? EMPTY);
  const inserted = previous === undefined || previous.entry.isDelete;
  return { entry, highestPosition, modifiedAt, atFirstPlace, inserted, tables };
}

function advanceTable(
  table: SilverRules,
  earlier: FlatTable,
  valid: Valid,
  view: FlatView | undefined,
  sent: FlatRow | undefined,
): FlatTable {
  const { isDelete, content } = valid.entry;
  if (isDelete ? table.deletes === "ignore" : view === "skipped") {
    const { open, boundary } = earlier;
    const placeTaken = valid.sharesPlace && earlier.placeTaken;
    return { open, boundary, content: earlier.content, placeTaken, sent: isDelete ? earlier.sent : sent };
  }
  if (areEqual(content, earlier.content)) {
    return { open: earlier.open, boundary: earlier.boundary, content, placeTaken: true, sent };
  }
  const open = nextVersion(table, earlier, valid, view);
  const crossesBoundary = open?.place !== earlier.open?.place;
  return {
    open,
    boundary: crossesBoundary ? boundaryAt(valid, earlier) : earlier.boundary,
    content,
    placeTaken: true,
    sent,
  };
}

function nextVersion(
  table: SilverRules,
  earlier: FlatTable,
  valid: Valid,
  view: FlatView | undefined,
): FlatVersion | undefined {
  const { open } = earlier;
  const { entry, modifiedAt } = valid;
  if (entry.isDelete) {
    const marks = table.deletes === "mark" && open !== undefined;
    return marks ? newVersion(valid, earlier, open.row, DELETED_CONTENT) : undefined;
  }
  if (typeof view !== "object") {
    return undefined;
  }
  const { row, tracked } = view;
  if (open === undefined || !areEqual(open.tracked, tracked)) {
    return newVersion(valid, earlier, row, tracked);
  }
  const { place, from, isFirst, inserted, raised } = open;
  return { entry, place, from, tracked, modifiedAt, row, isFirst, inserted, raised };
}

function newVersion(valid: Valid, earlier: FlatTable, row: FlatRow, tracked: Span): FlatVersion {
  const { entry, modifiedAt, stamp } = valid;
  const from = boundaryAt(valid, earlier);
  return {
    entry,
    place: entry.place,
    from,
    tracked,
    modifiedAt,
    row,
    isFirst: lengthOf(earlier.boundary) === 0,
    inserted: earlier.open === undefined || areEqual(earlier.open.tracked, DELETED_CONTENT),
    raised: from !== stamp,
  };
}

function boundaryAt({ stamp }: Valid, { boundary }: FlatTable): Span {
  return isGreater(boundary, stamp) ? boundary : stamp;
}
