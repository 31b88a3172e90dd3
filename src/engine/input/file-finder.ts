import type { FileSource, SourceFile } from "../../sources/source.js";
import { ONCE_PREFIX } from "../state/keys.js";
import type { Work } from "../task/work.js";
import { isAsSeen, type LoadedFileEntry, lastLoadedFile, loadedFileKey, type NumberedFile } from "./loaded-files.js";

export interface FoundFile {
  readonly source: number;
  readonly file: SourceFile;
  /** What a replay knows of it. */
  readonly known: LoadedFileEntry | undefined;
}

export interface Listing {
  /** In the order in which they load. */
  readonly ready: FoundFile[];
  /** True if a file that is still being written holds up those after it. */
  readonly isHeldUp: boolean;
}

/** After this, a file that keeps changing no longer holds up the others. */
const PATIENCE_MS = 5000;

/** Finds the files that a flow has not loaded yet, and notices loaded ones that have changed. */
export class FileFinder {
  private readonly unsettledSinceMs = new Map<string, number>();
  /** Loaded files that have been checked in this form, which spares a read of the state at every listing. */
  private readonly checked = new Map<string, SourceFile>();
  /** By source, for those that are a series. */
  private readonly lastLoaded = new Map<number, NumberedFile | undefined>();

  constructor(
    private readonly work: Work,
    private readonly onChanged: (found: FoundFile, loaded: LoadedFileEntry) => void,
  ) {}

  async list(): Promise<Listing> {
    const { compiled } = this.work.context;
    const ready: FoundFile[] = [];
    let isHeldUp = false;
    for (const [source, { files }] of compiled.sources.entries()) {
      const listed = files === undefined ? [] : await this.candidates(source, files);
      if (files !== undefined && listed.length === 0 && this.lastLoaded.get(source) === undefined) {
        compiled.warnOnce(`No file matches ${compiled.flow.sources[source]?.files} yet.`);
      }
      let lastNumber = this.lastLoaded.get(source)?.number ?? 0;
      for (const file of compiled.flow.sources[source]?.once ? this.foundAtFirst(source, listed) : listed) {
        const found = await this.unlessLoaded(source, file, files as FileSource);
        if (found !== undefined && !file.settled) {
          isHeldUp ||= this.isWorthWaitingFor(found);
        } else if (found !== undefined && !isHeldUp) {
          // A series loads in its own order, so a number from before a replay counts only if it keeps that order.
          const number = found.known?.number ?? 0;
          const keepsNumber = files?.listAfter === undefined || number > lastNumber;
          lastNumber = keepsNumber ? number : Number.POSITIVE_INFINITY;
          ready.push(keepsNumber ? found : { ...found, known: undefined });
        }
      }
    }
    const rank = ({ known }: FoundFile): number => known?.number ?? Number.MAX_SAFE_INTEGER;
    return { ready: ready.sort((left, right) => rank(left) - rank(right)), isHeldUp };
  }

  noteLoaded(source: number, file: NumberedFile): void {
    if (this.work.context.compiled.sources[source]?.files?.listAfter !== undefined) {
      this.lastLoaded.set(source, file);
    }
  }

  /** The files of the first listing that had any. After a replay, those that the state knows. */
  private foundAtFirst(source: number, listed: readonly SourceFile[]): SourceFile[] {
    const { state } = this.work;
    let paths = state.getJson<string[]>(ONCE_PREFIX + source);
    if (paths === undefined && listed.length > 0) {
      const known = listed.filter(({ path }) => state.get(loadedFileKey(source, path)) !== undefined);
      paths = (known.length > 0 ? known : listed).map(({ path }) => path);
      state.putJson(ONCE_PREFIX + source, paths);
    }
    const wanted = new Set(paths);
    return listed.filter(({ path }) => wanted.has(path));
  }

  private async candidates(source: number, files: FileSource): Promise<SourceFile[]> {
    if (files.listAfter === undefined) {
      return files.list();
    }
    if (!this.lastLoaded.has(source)) {
      this.lastLoaded.set(source, await lastLoadedFile(this.work.state, source));
    }
    return files.listAfter(this.lastLoaded.get(source));
  }

  private async unlessLoaded(source: number, file: SourceFile, files: FileSource): Promise<FoundFile | undefined> {
    const key = loadedFileKey(source, file.path);
    const checked = this.checked.get(key);
    if (checked !== undefined && isAsSeen(file, checked)) {
      return undefined;
    }
    const known = this.work.state.getJson<LoadedFileEntry>(key);
    const found: FoundFile = { source, file, known };
    if (known?.isLoaded !== true) {
      return found;
    }
    const { seenAs } = known;
    if (seenAs !== undefined && !isAsSeen(file, seenAs)) {
      if (!file.settled) {
        return found;
      }
      const digest = await files.digest(file);
      const { sizeBytes, modifiedAtMs } = file;
      const hasChanged = digest !== seenAs.digest;
      const loadedDigest = known.loadedDigest ?? (hasChanged ? seenAs.digest : undefined);
      this.work.state.putJson(key, { ...known, seenAs: { sizeBytes, modifiedAtMs, digest }, loadedDigest });
      if (hasChanged && digest !== loadedDigest) {
        this.onChanged(found, known);
      }
    }
    this.checked.set(key, file);
    return undefined;
  }

  private isWorthWaitingFor({ source, file }: FoundFile): boolean {
    const key = loadedFileKey(source, file.path);
    const sinceMs = this.unsettledSinceMs.get(key) ?? Date.now();
    this.unsettledSinceMs.set(key, sinceMs);
    if (Date.now() - sinceMs < PATIENCE_MS) {
      return true;
    }
    this.work.context.compiled.warnOnce(
      `${file.path} is still being written. It is loaded once it has stopped changing.`,
    );
    return false;
  }
}
