import { BadInputError, CupelError, RetriableError } from "../../errors.js";
import type { Coordinates } from "../../flow/records/delivery.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import { arrivalAtEndOf, arrivalWithin, loadPlace, NO_ARRIVAL, partitionArrival } from "../../history/places.js";
import { lineId, positionName } from "../../sources/addresses.js";
import { filesAreLoads, replacesColumns } from "../../sources/settings.js";
import type { FileItem, FileSource, SourceFile } from "../../sources/source.js";
import { yieldToEvents } from "../../waiting.js";
import type { FileCursor } from "../task/checkpoint.js";
import type { Intake } from "../task/intake.js";
import { HaltError, isBatchFull, type Work } from "../task/work.js";
import { FileFinder, type FoundFile } from "./file-finder.js";
import { isAsSeen, type LoadedFileEntry, loadedFileKey } from "./loaded-files.js";
import { endLoad, hidesKey } from "./loads.js";

const HELD_UP_SCAN_INTERVAL_MS = 200;
const ITEMS_PER_TURN = 512;

/** Loads a flow's files. Only the first task does, so each file is loaded once however many instances see it. */
export class FileReader {
  private readonly isActive: boolean;
  private readonly finder: FileFinder;
  private queue: FoundFile[] = [];
  private nextScanAtMs = 0;
  /** True if the queue is all that was there when a scan was last asked for. */
  private queueAnswersScan = false;
  private chunks: AsyncIterator<readonly FileItem[]> | undefined;
  private items: readonly FileItem[] = [];

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
  ) {
    const { compiled, readsSources } = work.context;
    this.isActive = work.partition === 0 && readsSources && compiled.sources.some(({ files }) => files !== undefined);
    this.finder = new FileFinder(work, (found, loaded) => this.reportChanged(found, loaded));
  }

  requestScan(): void {
    this.work.checkpoint.isScanning = true;
    this.nextScanAtMs = 0;
    this.queueAnswersScan = false;
  }

  untilScanMs(): number {
    return this.isActive ? Math.max(0, this.nextScanAtMs - Date.now()) : Number.POSITIVE_INFINITY;
  }

  /** Reads some more, if there is anything to read. */
  async readChunk(): Promise<boolean> {
    if (!this.isActive) {
      return false;
    }
    const cursor = this.work.checkpoint.file;
    if (cursor === undefined) {
      return this.beginNextFile();
    }
    if (this.chunks === undefined && !(await this.reopen(cursor))) {
      return true;
    }
    if (this.items.length === 0) {
      const next = await (this.chunks as AsyncIterator<readonly FileItem[]>).next();
      if (next.done) {
        await this.finish(cursor);
        return true;
      }
      this.items = next.value.filter(({ line }) => line > cursor.line);
    }
    await this.takeItems(cursor);
    return true;
  }

  async close(): Promise<void> {
    const { chunks } = this;
    this.chunks = undefined;
    this.items = [];
    await chunks?.return?.();
  }

  private async beginNextFile(): Promise<boolean> {
    const { checkpoint, context } = this.work;
    if (this.queue.length === 0 && this.untilScanMs() === 0) {
      const { ready, isHeldUp } = await this.finder.list().catch(halt);
      this.queue = ready;
      this.queueAnswersScan = !isHeldUp;
      this.nextScanAtMs = Date.now() + (isHeldUp ? HELD_UP_SCAN_INTERVAL_MS : context.topology.runtime.file_poll_ms);
    }
    const found = this.queue.shift();
    if (found !== undefined) {
      await this.begin(found);
    } else if (checkpoint.isScanning && this.queueAnswersScan) {
      checkpoint.isScanning = false;
      this.work.batch.hasMoved = true;
    }
    return found !== undefined;
  }

  private async begin({ source, file, known }: FoundFile): Promise<void> {
    const { checkpoint, context } = this.work;
    const files = this.filesOf(source);
    // The listing may be long ago.
    if (!(await files.isUnchanged(file))) {
      this.queue = [];
      this.nextScanAtMs = 0;
      return;
    }
    const digest = await files.digest(file);
    this.chunks = files.read(file, this.earlierColumns(source))[Symbol.asyncIterator]();
    const first = await this.chunks.next().catch(halt);
    this.items = first.done ? [] : first.value;

    const number = known?.number ?? checkpoint.lastFileNumber + 1;
    const timeMs = known?.timeMs ?? Math.floor(file.time.epochMillis);
    const arrivedAtMs = this.highestTimeMs(String(source), timeMs);
    const arrival = arrivalWithin(partitionArrival(arrivedAtMs, source, 0), number);
    const settings = context.compiled.flow.sources[source] as FlowSource;
    const place = loadPlace(settings.dated_names ? timeMs : arrivedAtMs, arrival);
    const isLoad = filesAreLoads(settings) && file.isNoLoad !== true;
    const load = isLoad ? { id: String(number), place } : undefined;
    const { path, sizeBytes, modifiedAtMs } = file;
    const seen = { source, path, number, sizeBytes, modifiedAtMs, digest, timeMs, arrival, load };
    checkpoint.lastFileNumber = Math.max(checkpoint.lastFileNumber, number);
    checkpoint.file = { ...seen, line: 0, rows: 0, hasUnreadableKey: false };
    this.work.batch.hasMoved = true;
  }

  /** After a take-over. False if the file is no longer the one that was begun. */
  private async reopen(cursor: FileCursor): Promise<boolean> {
    const files = this.filesOf(cursor.source);
    const file = await findFile(files, cursor.path);
    if (file === undefined) {
      throw new HaltError(
        `${cursor.path} was loaded up to line ${cursor.line} and is now gone. Put it back where every instance can read it, and run again.`,
      );
    }
    if (!isAsSeen(file, cursor) && (await files.digest(file)) !== cursor.digest) {
      await this.finish(cursor);
      return false;
    }
    this.chunks = files.read(file, this.earlierColumns(cursor.source))[Symbol.asyncIterator]();
    return true;
  }

  private async takeItems(cursor: FileCursor): Promise<void> {
    const { intake, work } = this;
    let taken = 0;
    for (const item of this.items) {
      const input = intake.examine(this.coordinatesOf(cursor, item), item.outcome, () => item.raw());
      intake.dispatch(input);
      cursor.line = item.line;
      cursor.rows += input.accepted.length;
      cursor.hasUnreadableKey ||= hidesKey(input);
      work.batch.hasMoved = true;
      if (++taken === ITEMS_PER_TURN || isBatchFull(work)) {
        break;
      }
    }
    this.items = this.items.slice(taken);
    await yieldToEvents();
  }

  /**
   * The columns that a header may be matched to. Only files load in a fixed order: beside a topic, a header's reading
   * would depend on which came first. Reshaped rows have other columns than their files.
   */
  private earlierColumns(source: number): string[] {
    const { sources, flow } = this.work.context.compiled;
    const settings = flow.sources[source];
    const isSettled = sources.every(({ files }) => files !== undefined);
    return isSettled && settings !== undefined && !replacesColumns(settings)
      ? [...this.work.columns.list.fields.keys()]
      : [];
  }

  private coordinatesOf(
    { source, number, path, timeMs, arrival, load }: FileCursor,
    { line, dumped }: FileItem,
  ): Coordinates {
    const recordId = lineId(source, number, line);
    if (dumped === undefined) {
      return {
        source,
        recordId,
        arrival: arrivalWithin(arrival, line),
        receivedAtMs: timeMs,
        load,
        fileName: path,
        line,
      };
    }
    const highestMs = this.highestTimeMs(positionName(source, dumped.partition), dumped.timestampMs);
    const inTopic = arrivalWithin(arrivalWithin(partitionArrival(highestMs, source, dumped.partition), number), line);
    return { source, recordId, arrival: inTopic, receivedAtMs: dumped.timestampMs, load, fileName: path, line };
  }

  private highestTimeMs(name: string, timeMs: number): number {
    const { highestFileTimesMs } = this.work.checkpoint;
    highestFileTimesMs[name] = Math.max(highestFileTimesMs[name] ?? 0, timeMs);
    return highestFileTimesMs[name];
  }

  private async finish(cursor: FileCursor): Promise<void> {
    const { state, checkpoint, context } = this.work;
    const { source, path, number, timeMs, sizeBytes, modifiedAtMs, digest, load, rows } = cursor;
    await this.close();
    const hasChanged = await this.hasChanged(cursor);
    const entry: LoadedFileEntry = { number, timeMs, isLoaded: true, seenAs: { sizeBytes, modifiedAtMs, digest } };
    state.putJson(loadedFileKey(source, path), entry);
    this.finder.noteLoaded(source, { path, digest, number });
    checkpoint.file = undefined;
    context.logger.debug({ flow: context.manifest.flow, file: path, rows }, `Loaded ${path}.`);
    if (load !== undefined) {
      const at = {
        source,
        recordId: lineId(source, number, "end"),
        arrival: arrivalAtEndOf(cursor.arrival),
        receivedAtMs: timeMs,
      };
      const unreadable = cursor.hasUnreadableKey ? "the key of one of its lines cannot be read" : undefined;
      const flaw = hasChanged ? "it changed while it was read" : unreadable;
      endLoad(this.work, this.intake, { at: { ...at, load, fileName: path, line: undefined }, name: path, rows, flaw });
    }
  }

  private async hasChanged(cursor: FileCursor): Promise<boolean> {
    const files = this.filesOf(cursor.source);
    if (await files.isUnchanged(cursor)) {
      return false;
    }
    const file = await findFile(files, cursor.path);
    return file === undefined || (await files.digest(file)) !== cursor.digest;
  }

  private reportChanged({ source, file }: FoundFile, { number, timeMs }: LoadedFileEntry): void {
    const { logger, manifest } = this.work.context;
    const message = `${file.path} changed after it was loaded, and is not loaded again. Deliver the change under a new name.`;
    logger.warn({ flow: manifest.flow, file: file.path }, `${manifest.flow}: ${message}`);
    const recordId = lineId(source, number, `changed${Math.floor(file.modifiedAtMs)}`);
    const at = {
      source,
      recordId,
      arrival: NO_ARRIVAL,
      receivedAtMs: timeMs,
      load: undefined,
      fileName: file.path,
      line: undefined,
    };
    this.intake.dispatch(this.intake.examine(at, new BadInputError("file_changed", message), () => undefined));
  }

  private filesOf(source: number): FileSource {
    return this.work.context.compiled.sources[source]?.files as FileSource;
  }
}

async function findFile(files: FileSource, path: string): Promise<SourceFile | undefined> {
  return files.find === undefined ? (await files.list()).find((file) => file.path === path) : files.find(path);
}

/** Between two files, so what was loaded before can be committed. */
function halt(error: unknown): never {
  throw error instanceof CupelError && !(error instanceof RetriableError) ? new HaltError(error.message) : error;
}
