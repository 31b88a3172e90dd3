import { COPYING_MS } from "../../limits.js";
import { areOfOneSeries, haveOtherDates, liesBesideOrBelow, plainName } from "../../sources/files/related-names.js";
import type { SourceFile } from "../../sources/source.js";
import { type FileContents, holds, type Identity } from "./file-contents.js";
import {
  displacedKey,
  isAsSeen,
  isDisplaced,
  type LoadedFileEntry,
  loadedFileKey,
  pathInKey,
  statusOf,
  upgraded,
} from "./loaded-files.js";

/** By state key: a task's state, or what a command has read of it. */
export interface Entries {
  get(key: string): LoadedFileEntry | undefined;
  set(key: string, entry: LoadedFileEntry): void;
  delete(key: string): void;
}

/** The files that a source matches now, by path. */
export type Present = ReadonlyMap<string, SourceFile>;

export interface KnownFile {
  readonly key: string;
  /** Where it was last seen. */
  readonly path: string;
  readonly entry: LoadedFileEntry;
}

/** A file that turns out to hold an earlier load. */
export interface Recognition {
  readonly original: KnownFile;
  readonly isMoved: boolean;
}

/** Bounds the search among many files that are alike. */
const MAX_KEYS_PER_CLUE = 8;

/** The loads of one source, which are known again wherever their files go. */
export class KnownFiles {
  /** The load with the highest number. */
  last: KnownFile | undefined;
  /** State keys, newest first, by a digest, a name or a time. Some may be out of date. */
  private readonly byClue = new Map<string, string[]>();
  private readonly keys = new Set<string>();

  constructor(
    private readonly source: number,
    readonly contents: FileContents,
    private readonly entries: Entries,
    keys: Iterable<string>,
  ) {
    const prefix = loadedFileKey(source, "");
    const own = [...keys].filter((key) => key.startsWith(prefix)).flatMap((key) => this.at(key) ?? []);
    for (const known of own.sort((left, right) => left.entry.number - right.entry.number)) {
      this.index(known);
    }
  }

  get(path: string): LoadedFileEntry | undefined {
    return this.at(loadedFileKey(this.source, path))?.entry;
  }

  /** Without the copies. */
  all(): KnownFile[] {
    return [...this.keys].flatMap((key) => this.at(key) ?? []).filter(({ entry }) => !entry.isCopy);
  }

  /** Another load that had this path is still remembered, since a replay needs it. */
  put(path: string, entry: LoadedFileEntry): void {
    const key = loadedFileKey(this.source, path);
    const earlier = this.get(path);
    if (earlier !== undefined && !earlier.isCopy && earlier.number !== entry.number) {
      this.store({ key: displacedKey(key, earlier), path, entry: earlier });
    }
    this.store({ key, path, entry });
  }

  /** Notes it if the file is a load under another path: the load's file from now on if that has gone, or else a copy. */
  async recognise(file: SourceFile, present: Present): Promise<Recognition | undefined> {
    const own = this.get(file.path);
    const isSeries = this.contents.files.listAfter !== undefined;
    if (isSeries || this.keys.size === 0 || (own !== undefined && !own.isCopy && (await this.isIn(file, own)))) {
      return undefined;
    }
    const identity = await this.contents.identify(file);
    for (const original of this.candidates(file, identity)) {
      const { key, path, entry } = original;
      const isGone = (): Promise<boolean> => this.isGone(original, present);
      if (await this.isSameLoad(file, identity, original, isGone)) {
        const isMoved = await isGone();
        const content = isUnpacked(file, original) ? identity.content : entry.content;
        const isWhole = !content || holds(identity, content);
        // A file that has also grown must not pass for one that has been dealt with.
        const seenAs = isWhole ? { ...statusOf(file), digest: identity.digest } : entry.seenAs;
        const loadedAs = entry.loadedAs ?? path;
        if (isMoved) {
          this.entries.delete(key);
          this.keys.delete(key);
        }
        this.put(file.path, {
          ...entry,
          seenAs,
          loadedAs,
          changedFromMs: undefined,
          isCopy: isMoved ? undefined : true,
        });
        return { original, isMoved };
      }
    }
    return undefined;
  }

  /** An earlier load with the file's content, which the file is not taken for. */
  async twinOf(file: SourceFile): Promise<KnownFile | undefined> {
    const identity = await this.contents.identify(file);
    const loads = this.lookUp(contentClue(identity.content.digest));
    return loads.find(({ entry }) => entry.isLoaded && entry.content && holds(identity, entry.content));
  }

  /** Content alone cannot tell, since a table can return to what it held before. Names and times decide. */
  private async isSameLoad(
    file: SourceFile,
    identity: Identity,
    original: KnownFile,
    isGone: () => Promise<boolean>,
  ): Promise<boolean> {
    const { path, entry } = original;
    const name = entry.loadedAs ?? path;
    const own = this.get(file.path);
    const isNextInSeries = areOfOneSeries(file.path, name);
    const isNamedAlike = plainName(file.path) === plainName(name) && !isNextInSeries;
    const isNoNewer = file.modifiedAtMs <= modifiedAtMsOf(entry);
    const hasOtherDate = this.contents.settings.dated_names && haveOtherDates(file.path, name);
    const isOverwrite = own !== undefined && file.path === name;
    if (isOverwrite || (hasOtherDate && (isNextInSeries || !isNoNewer || !(await isGone())))) {
      return false;
    }
    if (!entry.content) {
      return isNamedAlike && (await this.contents.relate(file, entry)) !== "changed";
    }
    if (!holds(identity, entry.content)) {
      const isArchived = isNamedAlike && file.path !== name && liesBesideOrBelow(file.path, name) && (await isGone());
      return (
        isArchived &&
        (isUnpacked(file, original) || this.contents.isCompletion(await this.contents.relate(file, entry)))
      );
    }
    const last = this.last ?? original;
    const isStale = file.modifiedAtMs < modifiedAtMsOf(last.entry) - COPYING_MS;
    if ((own?.isCopy && own.number === entry.number) || (isNoNewer && (isStale || (await isGone())))) {
      return true;
    }
    if (isNextInSeries || file.path === name) {
      return false;
    }
    if (file.modifiedAtMs === modifiedAtMsOf(entry) || (isNamedAlike && liesBesideOrBelow(file.path, name))) {
      return true;
    }
    const leavesSeries = areOfOneSeries(name, last.entry.loadedAs ?? last.path);
    return (isNamedAlike || leavesSeries) && isGone();
  }

  /** Those that share the most with the file come first. */
  private candidates(file: SourceFile, { digest, content }: Identity): KnownFile[] {
    const clues = [nameClue(file.path), timeClue(file.modifiedAtMs), contentClue(content.digest), contentClue(digest)];
    const found = new Map(clues.flatMap((clue) => this.lookUp(clue)).map((known) => [known.key, known]));
    found.delete(loadedFileKey(this.source, file.path));
    const likeness = ({ path, entry }: KnownFile): number =>
      Number(plainName(entry.loadedAs ?? path) === plainName(file.path)) +
      Number(modifiedAtMsOf(entry) === file.modifiedAtMs);
    return [...found.values()].sort((left, right) => likeness(right) - likeness(left));
  }

  private lookUp(clue: string): KnownFile[] {
    const found = (this.byClue.get(clue) ?? []).flatMap((key) => this.at(key) ?? []);
    return found.filter(({ entry }) => !entry.isCopy && !entry.isUnfinished);
  }

  private async isGone({ key, path, entry }: KnownFile, present: Present): Promise<boolean> {
    const file = isDisplaced(key) ? undefined : present.get(path);
    return file === undefined || !(await this.isIn(file, entry));
  }

  /** True if the file is the load's own, as it was or grown. */
  private async isIn(file: SourceFile, entry: LoadedFileEntry): Promise<boolean> {
    if (isAsSeen(file, entry.seenAs) && entry.changedFromMs === undefined) {
      return true;
    }
    const relation = await this.contents.relate(file, entry);
    return relation === "same" || relation === "unknown" || this.contents.isCompletion(relation);
  }

  private at(key: string): KnownFile | undefined {
    const entry = this.entries.get(key);
    return entry && { key, path: pathInKey(key), entry: upgraded(entry) };
  }

  private store(known: KnownFile): void {
    this.entries.set(known.key, known.entry);
    this.index(known);
  }

  private index(known: KnownFile): void {
    const { key, path, entry } = known;
    if (entry.isCopy) {
      return;
    }
    this.keys.add(key);
    if (entry.isLoaded && entry.number >= (this.last?.entry.number ?? 0)) {
      this.last = known;
    }
    const clues = [nameClue(entry.loadedAs ?? path), timeClue(modifiedAtMsOf(entry))];
    for (const clue of entry.content ? [...clues, contentClue(entry.content.digest)] : clues) {
      const others = this.byClue.get(clue)?.filter((other) => other !== key) ?? [];
      this.byClue.set(clue, [key, ...others].slice(0, MAX_KEYS_PER_CLUE));
    }
  }
}

/** That of the loaded file, and not of what may have taken its place. */
function modifiedAtMsOf({ changedFromMs, seenAs, timeMs }: LoadedFileEntry): number {
  return changedFromMs ?? seenAs?.modifiedAtMs ?? timeMs;
}

/** Format 1 lacks the content of a compressed file, but unpacking one keeps its time to the second. */
function isUnpacked(file: SourceFile, { path, entry }: KnownFile): boolean {
  const lacksContent = entry.isUnconfirmed === true && /\.gz$/i.test(path) && !/\.gz$/i.test(file.path);
  return lacksContent && Math.abs(file.modifiedAtMs - modifiedAtMsOf(entry)) < 1000;
}

function nameClue(path: string): string {
  return `n${plainName(path)}`;
}

function timeClue(timeMs: number): string {
  return `t${Math.floor(timeMs / 1000)}`;
}

function contentClue(digest: string): string {
  return `c${digest.slice(0, 12)}`;
}
