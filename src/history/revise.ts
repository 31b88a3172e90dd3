import { advance, emptySummary } from "./advance.js";
import { addBronzeRows, type BronzeRow, isFatal, markFatalDuplicates } from "./bronze.js";
import type { Draft } from "./draft.js";
import type { Entry } from "./entry.js";
import { sameSummary } from "./equality.js";
import {
  addSilverRows,
  bronzeTransitions,
  type SilverEvent,
  type SilverRow,
  type Stretch,
  silverEvents,
  type Transition,
} from "./events.js";
import { startOf } from "./places.js";
import { noteUnlessFound } from "./redelivery.js";
import type { Rules } from "./rules.js";
import {
  backwardsFrom,
  type Frame,
  frameAfter,
  frameAt,
  frameBefore,
  type Summary,
  type Timeline,
} from "./timeline.js";

/** What changed in the tables. */
export interface Difference {
  readonly bronze: readonly Transition<BronzeRow>[];
  /** One list per silver table. */
  readonly silver: readonly (readonly SilverEvent[])[];
}

/** The stretch of a timeline that some edits affect, as it was and as it is to be. */
interface Rework {
  readonly previous: Frame | undefined;
  readonly beforePlace: Summary;
  readonly before: Stretch;
  readonly after: Stretch;
  /** The index of the first edit that lies past it. */
  readonly nextEdit: number;
}

/** The rows that the reworked stretches settle. */
interface Rows {
  readonly bronze: BronzeRow[];
  readonly silver: readonly SilverRow[][];
}

/** Puts a draft's edits into its timeline, and returns what that changes in the tables. */
export function revise(rules: Rules, draft: Draft): Difference {
  const { timeline, edits } = draft;
  const oldRows: Rows = { bronze: [], silver: rules.silver.map(() => []) };
  const newRows: Rows = { bronze: [], silver: rules.silver.map(() => []) };
  for (let next = 0; next < edits.length; ) {
    const { previous, beforePlace, before, after, nextEdit } = rework(rules, draft, next);
    const isAppended = before.frames.length === 0 && before.reachesEnd;
    const fatals = earlierFatals(timeline, previous, isAppended ? after.frames : undefined);
    const hasFatals = fatals.length > 0 || after.frames.some(isFatal);
    const marked = hasFatals ? markFatalDuplicates([...fatals, ...after.frames]) : after.frames;
    store(draft, previous, marked, fatals);

    const pending = previous?.summary.latest;
    addBronzeRows(
      oldRows.bronze,
      pending,
      hasFatals ? [...fatals, ...before.frames] : before.frames,
      before.reachesEnd,
    );
    addBronzeRows(newRows.bronze, pending, marked, after.reachesEnd);
    rules.silver.forEach((table, index) => {
      addSilverRows(oldRows.silver[index] as SilverRow[], table, index, beforePlace, before);
      addSilverRows(newRows.silver[index] as SilverRow[], table, index, beforePlace, after);
    });
    next = nextEdit;
  }
  return {
    bronze: bronzeTransitions(oldRows.bronze, newRows.bronze),
    silver: oldRows.silver.map((rows, index) => silverEvents(rows, newRows.silver[index] as SilverRow[])),
  };
}

/** Every row that a timeline still holds, as if each had changed. For publishing them again with other columns. */
export function restate(rules: Rules, timeline: Timeline): Difference {
  const all = [...backwardsFrom(timeline, timeline.last)].reverse();
  const start = timeline.horizon?.summary ?? emptySummary(rules);
  const frames = timeline.horizon === undefined ? all : all.slice(1);
  const bronze = addBronzeRows([], start.latest, frames, true).map((row) => ({ before: row, after: row }));
  const silver = rules.silver.map((table, index) => {
    const rows = addSilverRows([], table, index, start, { tied: undefined, frames, reachesEnd: true });
    return rows.map((row): SilverEvent => ({ ...row, event: "amend" }));
  });
  return { bronze, silver };
}

/** Advances from an edit until the summary is what it was before, since nothing up to the next edit can differ. */
function rework(rules: Rules, { timeline, edits }: Draft, firstEdit: number): Rework {
  const first = edits[firstEdit] as Entry;
  const { before: previous, after } = timeline.split((frame) => frame.entry.order < first.order);
  const tied = previous?.entry.place === first.place ? previous : undefined;
  const beforeFirstPlace =
    (tied ? frameBefore(timeline, startOf(first.place)) : previous)?.summary ?? emptySummary(rules);

  const oldFrames: Frame[] = [];
  const newFrames: Frame[] = [];
  let upcoming = after;
  let current = skipVacancies(timeline, previous);
  let place = first.place;
  let beforePlace = beforeFirstPlace;
  let nextEdit = firstEdit;
  for (let entry: Entry | undefined = first; entry !== undefined; ) {
    nextEdit += entry === edits[nextEdit] ? 1 : 0;
    const old = upcoming?.entry.order === entry.order ? upcoming : undefined;
    if (old !== undefined) {
      oldFrames.push(old);
      upcoming = frameAfter(timeline, entry.order);
    }
    if (entry.place !== place) {
      place = entry.place;
      beforePlace = current?.summary ?? beforePlace;
    }
    const frame = advance(rules, current, entry, beforePlace);
    newFrames.push(frame);
    current = entry.kind === "vacant" ? current : frame;

    entry = earlierOf(edits[nextEdit], upcoming?.entry);
    const mayEnd = upcoming !== undefined && entry !== edits[nextEdit] && entry?.place !== place;
    if (mayEnd && old?.isValid && frame.isValid && sameSummary(old.summary, frame.summary)) {
      break;
    }
  }
  const reachesEnd = upcoming === undefined;
  return {
    previous,
    beforePlace: beforeFirstPlace,
    before: { tied, frames: oldFrames, reachesEnd },
    after: { tied, frames: newFrames, reachesEnd },
    nextEdit,
  };
}

function earlierOf(edit: Entry | undefined, stored: Entry | undefined): Entry | undefined {
  return edit !== undefined && (stored === undefined || edit.order <= stored.order) ? edit : stored;
}

function skipVacancies(timeline: Timeline, start: Frame | undefined): Frame | undefined {
  let frame = start;
  // The horizon's summary is all that is left of what came before it.
  while (frame?.entry.kind === "vacant" && frame.entry.order !== timeline.horizon?.entry.order) {
    frame = timeline.previous(frame);
  }
  return frame;
}

/**
 * The fatal records between the last valid one and the stretch, whose duplicate marks the stretch decides. Frames that
 * are only appended can affect just those with their content, and a note finds these however many others there are.
 */
function earlierFatals(
  timeline: Timeline,
  previous: Frame | undefined,
  appended: readonly Frame[] | undefined,
): Frame[] {
  if (previous === undefined || previous.isValid) {
    return [];
  }
  const fatals: Frame[] = [];
  if (appended === undefined) {
    for (const frame of backwardsFrom(timeline, previous)) {
      if (frame.isValid) {
        break;
      }
      fatals.push(frame);
    }
    return fatals.filter(isFatal).reverse();
  }
  const lastValidOrder = previous.summary.latest?.entry.order ?? "";
  for (const content of new Set(appended.map((frame) => frame.entry.content))) {
    const order = timeline.recall(fatalNote(content));
    const frame = order !== undefined && order > lastValidOrder ? frameAt(timeline, order) : undefined;
    if (frame !== undefined && isFatal(frame) && frame.entry.content === content) {
      fatals.push(frame);
    }
  }
  return fatals;
}

export function fatalNote(content: string): string {
  return `fatal ${content}`;
}

function store(draft: Draft, previous: Frame | undefined, marked: readonly Frame[], fatals: readonly Frame[]): void {
  const { timeline } = draft;
  marked.forEach((frame, index) => {
    if (frame !== fatals[index]) {
      timeline.put(frame);
    }
  });
  let before = previous;
  for (const frame of marked.slice(fatals.length)) {
    noteUnlessFound(draft, before, frame.entry);
    before = frame;
  }
  // Only the fatal records after the key's last valid one can be affected by an appended frame.
  const lastValidOrder = timeline.last?.summary.latest?.entry.order ?? "";
  for (const frame of marked) {
    if (isFatal(frame) && !frame.isFatalDuplicate && frame.entry.order > lastValidOrder) {
      timeline.note(fatalNote(frame.entry.content), frame.entry.order);
    }
  }
}
