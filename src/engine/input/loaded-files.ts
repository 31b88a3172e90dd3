import type { LoadedFile, SourceFile } from "../../sources/source.js";
import { FILE_PREFIX } from "../state/keys.js";
import type { Overlay } from "../state/overlay.js";

const KEYS_PER_READ = 1000;

/** What the state knows of a file. */
export interface LoadedFileEntry {
  readonly number: number;
  readonly timeMs: number;
  /** False for a file that a replay has still to read, under the number and time that it had before. */
  readonly isLoaded: boolean;
  /** Undefined where only bronze remembered the file. */
  readonly seenAs: (Pick<SourceFile, "sizeBytes" | "modifiedAtMs"> & { readonly digest: string }) | undefined;
  /** Set once the file has changed, since `seenAs` then describes what took its place. */
  readonly loadedDigest?: string | undefined;
}

export function loadedFileKey(source: number, path: string): string {
  return `${FILE_PREFIX}${source} ${path}`;
}

export function isAsSeen(file: SourceFile, seen: Pick<SourceFile, "sizeBytes" | "modifiedAtMs">): boolean {
  return file.sizeBytes === seen.sizeBytes && file.modifiedAtMs === seen.modifiedAtMs;
}

export type NumberedFile = LoadedFile & { readonly number: number };

/** As of the last commit. */
export async function lastLoadedFile(state: Overlay, source: number): Promise<NumberedFile | undefined> {
  const prefix = loadedFileKey(source, "");
  let last: NumberedFile | undefined;
  let keys: string[] = [];
  do {
    keys = await state.store.keys(prefix, keys.at(-1), KEYS_PER_READ);
    for (const key of keys) {
      const entry = state.getJson<LoadedFileEntry>(key);
      if (entry?.isLoaded === true && entry.number > (last?.number ?? 0)) {
        last = { path: key.slice(prefix.length), digest: entry.seenAs?.digest, number: entry.number };
      }
    }
  } while (keys.length === KEYS_PER_READ);
  return last;
}
