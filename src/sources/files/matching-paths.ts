import { type Dirent, readdir as readdirWithCallback, type Stats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { resolve, sep } from "node:path";
import { type GlobOptions, glob } from "tinyglobby";
import { CupelError, messageOf } from "../../errors.js";

const ABSENT: ReadonlySet<unknown> = new Set(["ENOENT", "ENOTDIR", "EINVAL", "ENAMETOOLONG", "ELOOP"]);
/** What editors, browsers, copying tools and Spark call a file that is unfinished or holds no data. */
export const TEMPORARY_NAME: RegExp =
  /(?:^|\/)(?:[.~][^/]*|_SUCCESS|_(?:committed|started)_\d+|Thumbs\.db|desktop\.ini)$|(?:^|\/)_(?:temporary|delta_log|spark_metadata)\/|(?:\.(?:te?mp|part|partial|filepart|crdownload|download|inprogress|swp|crc|_COPYING_)|~)$/i;

export interface Matches {
  /** Absolute. Not all need be files. */
  readonly paths: readonly string[];
  /** What each folder held that was searched. Undefined where more than that decides what matches. */
  readonly folders?: ReadonlyMap<string, string> | undefined;
}

export async function matchingPaths(baseDir: string, pattern: string): Promise<Matches> {
  // What exists under its very name is no pattern, so `exports (2)/*.csv` needs no escapes.
  const parts = pattern.split(sep === "/" ? "/" : /[\\/]/);
  let root = resolve(baseDir, pattern.startsWith("/") ? "/" : ".");
  while (parts[0] !== undefined && (await statIfPresent(resolve(root, `${parts[0] || "."}/`))) !== undefined) {
    root = resolve(root, `${parts.shift() || "."}/`);
  }
  if ((await statIfPresent(root))?.isDirectory() !== true) {
    return { paths: parts.length === 0 ? [root] : [] };
  }
  let folders: Map<string, string> | undefined = new Map();
  const noting = (folder: string, _options: object, done: (error: Error | null, entries: Dirent[]) => void): void =>
    readdirWithCallback(folder, { withFileTypes: true }, (error, entries) => {
      const isPlain = error === null && !entries.some((entry) => entry.isSymbolicLink());
      folders = isPlain ? folders?.set(folder, contentsOf(entries)) : undefined;
      done(error, entries);
    });
  const options = { cwd: root, expandDirectories: false, fs: { readdir: noting } } as GlobOptions;
  const found = await glob(withAnyCaseExtension(parts.join("/") || "**"), options);
  const paths = found.filter((path) => !TEMPORARY_NAME.test(path)).map((path) => resolve(root, path));
  return { paths, folders: paths.length > 0 ? folders : undefined };
}

/** True if a new search would find the same. That would take several times as long, and be most of an idle flow's work. */
export async function stillHold({ folders }: Matches): Promise<boolean> {
  for (const [folder, contents] of folders ?? []) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => undefined);
    if (entries === undefined || contentsOf(entries) !== contents) {
      return false;
    }
  }
  return folders !== undefined;
}

function contentsOf(entries: readonly Dirent[]): string {
  return entries.map((entry) => `${entry.isFile()} ${entry.name}`).join("/");
}

export function withAnyCaseExtension(pattern: string): string {
  const eitherCase = (letter: string): string => `[${letter.toLowerCase()}${letter.toUpperCase()}]`;
  return pattern.replace(/\.[a-z]+(?:\.gz)?$/i, (extension) => extension.replace(/[a-z]/gi, eitherCase));
}

export async function statIfPresent(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path);
  } catch (error) {
    if (ABSENT.has((error as NodeJS.ErrnoException).code)) {
      return undefined;
    }
    throw new CupelError(`Cannot look at ${path}: ${messageOf(error)}. Check its permissions.`);
  }
}
