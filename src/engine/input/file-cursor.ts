import type { FlowSource } from "../../flow/topology/plan.js";
import { arrivalWithin, loadPlace, partitionArrival } from "../../history/places.js";
import { COPYING_MS, FUTURE_LOAD_MS } from "../../limits.js";
import { dateInName } from "../../sources/files/dated-names.js";
import { type Habits, habitsAfter } from "../../sources/files/habits.js";
import { areOfOneSeries, isEarlierInSeries } from "../../sources/files/related-names.js";
import { filesAreLoads } from "../../sources/settings.js";
import type { FileSource, SourceFile } from "../../sources/source.js";
import { type FileCursor, noteDoubt } from "../task/checkpoint.js";
import type { Work } from "../task/work.js";
import type { FileFinder, FoundFile } from "./file-finder.js";
import type { KnownFiles } from "./known-files.js";
import { isAsSeen, type LoadedFileEntry, statusOf } from "./loaded-files.js";
import { endMatters } from "./loads.js";

const MAX_RECALLED_FILES = 20;

/** Gives a file its number, time and place. It changes nothing, since the file may yet prove unreadable. */
export async function cursorFor(work: Work, finder: FileFinder, found: FoundFile): Promise<FileCursor> {
  const { checkpoint } = work;
  const { file, known, earlier } = found;
  const { source } = finder;
  const { settings } = finder.known.contents;
  const { digest, content } = await finder.known.contents.identify(file);
  const loadedAs = known?.loadedAs ?? file.path;
  // A file can be renamed for the sake of a replay under `dated_names`.
  const path = settings.dated_names && dateInName(loadedAs) === undefined ? file.path : loadedAs;
  const number = known?.number ?? checkpoint.lastFileNumber + 1;
  const dateMs = settings.dated_names ? dateInName(path)?.epochMillis : undefined;
  const timeMs = Math.floor(dateMs ?? known?.timeMs ?? timeOfNew(work, file));
  const isGrown = known !== undefined && earlier !== undefined;
  const arrivedAtMs = isGrown
    ? (known.arrivedAtMs ?? highestTimeUpTo(finder.known, number))
    : Math.max(checkpoint.highestFileTimesMs[source] ?? 0, timeMs);
  const arrival = arrivalWithin(partitionArrival(arrivedAtMs, source, 0), number);
  const place = loadPlace(settings.dated_names ? timeMs : arrivedAtMs, arrival);
  const isLoad = filesAreLoads(settings) && file.isNoLoad !== true;
  return {
    ...statusOf(file),
    source,
    path,
    movedTo: path === file.path ? undefined : file.path,
    number,
    digest,
    content,
    earlier,
    timeMs,
    arrivedAtMs,
    arrival,
    load: isLoad ? { id: String(number), place } : undefined,
    inherited: isGrown ? known.inherited : ((await habitsSoFar(finder)) ?? known?.inherited),
    highestTimesMs: isGrown ? known.highestTimesMs : undefined,
    line: 0,
    rows: 0,
    hasUnreadableKey: false,
  };
}

export function entryOf(cursor: FileCursor, isLoaded: boolean): LoadedFileEntry {
  const { number, timeMs, digest, content, arrivedAtMs, highestTimesMs, inherited, shown } = cursor;
  const loadedAs = cursor.movedTo === undefined ? undefined : cursor.path;
  const seenAs = { ...statusOf(cursor), digest };
  return { number, timeMs, isLoaded, seenAs, content, loadedAs, arrivedAtMs, highestTimesMs, inherited, shown };
}

/** Says so if a load, which will stand last, seems to belong before the last one. */
export async function warnIfStale(
  work: Work,
  { known }: FileFinder,
  file: SourceFile,
  cursor: FileCursor,
): Promise<void> {
  const { logger, manifest } = work.context;
  const { settings } = known.contents;
  const { last } = known;
  if (last === undefined || settings.files === undefined || cursor.load === undefined || cursor.earlier !== undefined) {
    return;
  }
  const warn = (message: string): void =>
    logger.warn({ flow: manifest.flow, file: file.path }, `${manifest.flow}: ${file.path} ${message}`);
  const lastName = last.entry.loadedAs ?? last.path;
  if (settings.dated_names) {
    if (last.entry.timeMs > Math.max(Date.now() + FUTURE_LOAD_MS, cursor.timeMs)) {
      warn(
        `stands before ${lastName}, which is dated in the future and so still wins. Remove that file, and replay the flow beside.`,
      );
    }
    return;
  }
  const isOlder = cursor.timeMs < last.entry.timeMs - COPYING_MS || isEarlierInSeries(cursor.path, lastName);
  // Files of other names may well hold other keys, unless each is a whole table.
  const isRival =
    endMatters(work, cursor.source) || (areOfOneSeries(cursor.path, lastName) && lastRowWins(work, settings));
  if (isOlder && isRival) {
    noteDoubt(work.checkpoint, cursor.source, "seems older than the one before, and wins. See `dated_names`");
    warn(
      `seems older than ${lastName}, by its name or its modification time, but loads after it and so wins. If that is ` +
        "wrong, put each extract's date in its name, year first, set `dated_names: true`, and replay the flow.",
    );
    return;
  }
  const twin = cursor.content?.sizeBytes === 0 ? undefined : await known.twinOf(file);
  const twinName = twin?.entry.loadedAs ?? twin?.path ?? cursor.path;
  const isNextDelivery = twinName === cursor.path || areOfOneSeries(cursor.path, twinName);
  if (!isNextDelivery && twin?.entry.number !== last.entry.number) {
    noteDoubt(work.checkpoint, cursor.source, "has the content of an earlier load, and wins");
    warn(
      `has the content of ${twinName}, and loads as a new delivery. If it is only a copy, deliver the newest data again.`,
    );
  }
}

function lastRowWins({ context }: Work, { envelope }: FlowSource): boolean {
  const { key, sequence_by, change_type } = context.compiled.flow;
  return envelope === "none" && key !== undefined && sequence_by === undefined && change_type === undefined;
}

/** A time in the future would become that of all later versions. */
function timeOfNew({ context }: Work, { path, time }: SourceFile): number {
  const nowMs = Date.now();
  if (time.epochMillis <= nowMs + FUTURE_LOAD_MS) {
    return time.epochMillis;
  }
  context.compiled.warnOnce(
    `The modification time of ${path} is in the future, so its load gets the present time. Check the sender's clock, or set \`dated_names\`.`,
  );
  return nowMs;
}

function highestTimeUpTo(known: KnownFiles, number: number): number {
  const entries = known.all().filter(({ entry }) => entry.isLoaded && entry.number <= number);
  return entries.reduce((highest, { entry }) => Math.max(highest, entry.timeMs), 0);
}

/** Undefined before the first load. */
async function habitsSoFar({ known, present }: FileFinder): Promise<Habits | undefined> {
  const { files, settings } = known.contents;
  const { inherited = {}, shown } = known.last?.entry ?? {};
  if (known.last === undefined || settings.files === undefined) {
    return undefined;
  }
  if (shown !== undefined) {
    return habitsAfter(inherited, shown);
  }
  // Format 1 kept none, so the newest loaded files that are still there are asked.
  const loaded = known.all().sort((left, right) => left.entry.number - right.entry.number);
  const stillThere = loaded.flatMap(({ path, entry }) => {
    const file = present.get(path);
    return file !== undefined && entry.isLoaded && isAsSeen(file, entry.seenAs) ? [file] : [];
  });
  let habits: Habits = {};
  for (const file of stillThere.slice(-MAX_RECALLED_FILES)) {
    habits = habitsAfter(habits, await habitsShownBy(files, file));
  }
  return habits;
}

async function habitsShownBy(files: FileSource, file: SourceFile): Promise<Habits> {
  let habits: Habits = {};
  const onShown = (shown: Habits): void => {
    habits = shown;
  };
  const chunks = files.read(file, { isQuiet: true, onShown })[Symbol.asyncIterator]();
  // A file that today's settings cannot read shows nothing.
  await chunks.next().catch(() => {});
  await chunks.return?.();
  return habits;
}
