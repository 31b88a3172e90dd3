import { advance, emptySummary } from "./advance.js";
import { type BronzeRow, bronzeRows, isFatal, markFatalDuplicates } from "./bronze.js";
import type { Entry } from "./entry.js";
import { sameSummary } from "./equality.js";
import { bronzeTransitions, type SilverEvent, silverEvents, silverRows, type Transition } from "./events.js";
import { noteIfOutOfPosition } from "./redelivery.js";
import type { Rules } from "./rules.js";
import {
  backwardsFrom,
  type Frame,
  frameAfter,
  frameAt,
  frameBefore,
  type SilverSummary,
  type Summary,
  type Timeline,
} from "./timeline.js";

/** What changed in the tables. */
export interface Difference {
  readonly bronze: readonly Transition<BronzeRow>[];
  /** One list per silver table. */
  readonly silver: readonly (readonly SilverEvent[])[];
}

export const NO_DIFFERENCE: Difference = { bronze: [], silver: [] };

/** The stretch of a timeline that some edits affect, as it was and as it is to be. */
interface Rework {
  readonly previous: Frame | undefined;
  readonly tied: Frame | undefined;
  readonly beforePlace: Summary;
  readonly oldFrames: Frame[];
  readonly newFrames: Frame[];
  readonly reachesEnd: boolean;
}

/** Puts entries into a timeline, each replacing any of its order, and returns what that changes in the tables. */
export function revise(rules: Rules, timeline: Timeline, edits: readonly Entry[]): Difference {
  if (edits.length === 0) {
    return NO_DIFFERENCE;
  }
  const sorted = edits.length === 1 ? edits : edits.toSorted((left, right) => (left.order < right.order ? -1 : 1));
  const { previous, tied, beforePlace, oldFrames, newFrames, reachesEnd } = rework(rules, timeline, sorted);

  const isAppended = oldFrames.length === 0 && reachesEnd;
  const fatals = earlierFatals(timeline, previous, isAppended ? newFrames : undefined);
  const hasFatals = fatals.length > 0 || newFrames.some(isFatal);
  const marked = hasFatals ? markFatalDuplicates([...fatals, ...newFrames]) : newFrames;
  store(timeline, previous, marked, fatals);

  const pending = previous?.summary.latest;
  const bronze = bronzeTransitions(
    bronzeRows(pending, hasFatals ? [...fatals, ...oldFrames] : oldFrames, reachesEnd),
    bronzeRows(pending, marked, reachesEnd),
  );
  const silver = rules.silver.map((table, index) => {
    const start = beforePlace.silver[index] as SilverSummary;
    return silverEvents(
      silverRows(table, index, start, { tied, frames: oldFrames, reachesEnd }),
      silverRows(table, index, start, { tied, frames: newFrames, reachesEnd }),
    );
  });
  return { bronze, silver };
}

/** Every row that a timeline still holds, as if each had changed. For publishing them again with other columns. */
export function restate(rules: Rules, timeline: Timeline): Difference {
  const all = [...backwardsFrom(timeline, timeline.last)].reverse();
  const start = timeline.horizon?.summary ?? emptySummary(rules);
  const frames = timeline.horizon === undefined ? all : all.slice(1);
  const bronze = bronzeRows(start.latest, frames, true).map((row) => ({ before: row, after: row }));
  const silver = rules.silver.map((table, index) => {
    const rows = silverRows(table, index, start.silver[index] as SilverSummary, {
      tied: undefined,
      frames,
      reachesEnd: true,
    });
    return rows.map((row): SilverEvent => ({ ...row, event: "amend" }));
  });
  return { bronze, silver };
}

/** Advances from the first edit until the summary is what it was before, since nothing after that can differ. */
function rework(rules: Rules, timeline: Timeline, edits: readonly Entry[]): Rework {
  const first = edits[0] as Entry;
  const { before: previous, after } = timeline.split((frame) => frame.entry.order < first.order);
  const tied = previous?.entry.place === first.place ? previous : undefined;
  const beforeFirstPlace = (tied ? frameBefore(timeline, `${first.place} `) : previous)?.summary ?? emptySummary(rules);

  const oldFrames: Frame[] = [];
  const newFrames: Frame[] = [];
  let upcoming = after;
  let current = previous;
  let beforePlace = beforeFirstPlace;
  let edited = 0;
  while (edited < edits.length || upcoming !== undefined) {
    const edit = edits[edited];
    const isEdit = edit !== undefined && (upcoming === undefined || edit.order <= upcoming.entry.order);
    const entry = isEdit ? edit : (upcoming as Frame).entry;
    const old = upcoming?.entry.order === entry.order ? upcoming : undefined;
    edited += isEdit ? 1 : 0;
    if (old !== undefined) {
      oldFrames.push(old);
      upcoming = frameAfter(timeline, entry.order);
    }
    if (current !== undefined && current.entry.place !== entry.place) {
      beforePlace = current.summary;
    }
    current = advance(rules, current, entry, beforePlace);
    newFrames.push(current);

    const endsPlace = upcoming !== undefined && upcoming.entry.place !== entry.place;
    const isValidBothWays = old?.isValid === true && current.isValid;
    if (edited === edits.length && endsPlace && isValidBothWays && sameSummary(old.summary, current.summary)) {
      break;
    }
  }
  return { previous, tied, beforePlace: beforeFirstPlace, oldFrames, newFrames, reachesEnd: upcoming === undefined };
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

function store(
  timeline: Timeline,
  previous: Frame | undefined,
  marked: readonly Frame[],
  fatals: readonly Frame[],
): void {
  marked.forEach((frame, index) => {
    if (frame !== fatals[index]) {
      timeline.put(frame);
    }
  });
  let before = previous;
  for (const frame of marked.slice(fatals.length)) {
    noteIfOutOfPosition(timeline, before, frame.entry);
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
