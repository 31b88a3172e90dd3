import { hasFatal } from "../values/finding.js";
import { type Entry, isRecord } from "./entry.js";
import type { Rules } from "./rules.js";
import { backwardsFrom, type Frame, forwardsFrom, frameAfter, frameBefore, type Timeline } from "./timeline.js";

/** The edits for a record under `on_tie: conflict`: the record, and the rivals that it makes fatal. */
export function withConflicts(rules: Rules, timeline: Timeline, record: Entry): [Entry, ...Entry[]] {
  const isPastLastPlace = record.place > (timeline.last?.entry.place ?? "");
  if (rules.onTie === "last" || isPastLastPlace || hasFatal(record.findings)) {
    return [record];
  }
  // Rivals either all agree or are all conflicted already, so one of them speaks for all.
  const [rival] = rivalsOf(rules, timeline, record);
  if (rival === undefined || (rival.content === record.content && !rival.conflicted)) {
    return [record];
  }
  const others = rival.conflicted ? [] : [...rivalsOf(rules, timeline, record)];
  return [conflicted(record), ...others.map(conflicted)];
}

/** A rival that moves within its place takes its new conflict along. */
export function withConflictOf(edits: readonly Entry[], moved: Entry): Entry {
  const before = edits.find(({ origin, place }) => origin.recordId === moved.origin.recordId && place === moved.place);
  return before?.conflicted && isRecord(moved) ? conflicted(moved) : moved;
}

function conflicted(entry: Entry): Entry {
  return { ...entry, conflicted: true };
}

/** The otherwise valid records with this one's place and load. */
function* rivalsOf(rules: Rules, timeline: Timeline, record: Entry): Generator<Entry> {
  yield* rivalsAmong(rules, backwardsFrom(timeline, frameBefore(timeline, record.order)), record);
  yield* rivalsAmong(rules, forwardsFrom(timeline, frameAfter(timeline, record.order)), record);
}

function* rivalsAmong(rules: Rules, neighbours: Iterable<Frame>, record: Entry): Generator<Entry> {
  for (const { entry } of neighbours) {
    const sameLoad = entry.origin.load?.place === record.origin.load?.place;
    if (entry.place !== record.place || (isRecord(entry) && !sameLoad && !rules.loadsInterleave)) {
      return;
    }
    if (sameLoad && isRecord(entry) && !hasFatal(entry.findings)) {
      yield entry;
    }
  }
}
