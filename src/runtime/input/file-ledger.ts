import type { SourceFile } from "../../sources/source.js";
import { FILE_PREFIX } from "../../state/keys.js";

/** What the state knows of a file. */
export interface LedgerEntry {
  readonly number: number;
  readonly timeMs: number;
  /** False for a file that a replay has still to read, under the number and time that it had before. */
  readonly isLoaded: boolean;
  /** Undefined where only bronze remembered the file. */
  readonly seenAs: (Pick<SourceFile, "sizeBytes" | "modifiedAtMs"> & { readonly digest: string }) | undefined;
}

export function ledgerKey(source: number, path: string): string {
  return `${FILE_PREFIX}${source} ${path}`;
}

export function isAsSeen(file: SourceFile, seen: Pick<SourceFile, "sizeBytes" | "modifiedAtMs">): boolean {
  return file.sizeBytes === seen.sizeBytes && file.modifiedAtMs === seen.modifiedAtMs;
}
