import { relative, resolve, sep } from "node:path";
import { openPath } from "../../formats/storage/open.js";
import type { StoragePath } from "../../formats/storage/storage.js";
import { Instant } from "../../values/instant.js";
import type { SourceSettings } from "../settings.js";
import type { FileSource, SeenFile, SourceFile } from "../source.js";
import { dateInName } from "./dated-names.js";
import { type Matches, matchingPaths, statIfPresent, stillHold } from "./matching-paths.js";
import { compareNaturally } from "./natural-order.js";

const SETTLING_MS = 1000;

/** Finds a source's files, wherever they are kept. */
export interface Listing extends Pick<FileSource, "list" | "poll" | "isUnchanged"> {
  storedAt(file: SourceFile): StoragePath;
}

/** Lists the files on a disk that a glob matches. */
export class FileListing implements Listing {
  /** When each file whose time lies in the future was first seen as it is now. */
  private firstSeenAtMs = new Map<string, number>();
  private matches: Matches = { paths: [] };

  constructor(
    private readonly baseDir: string,
    private readonly pattern: string,
    private readonly settings: Pick<SourceSettings, "dated_names" | "overwrites">,
  ) {}

  async list(): Promise<SourceFile[]> {
    this.matches = await matchingPaths(this.baseDir, this.pattern);
    return this.describe(this.matches.paths);
  }

  async poll(): Promise<SourceFile[]> {
    return (await stillHold(this.matches)) ? this.describe(this.matches.paths) : this.list();
  }

  async isUnchanged(file: SeenFile): Promise<boolean> {
    const stats = await statIfPresent(resolve(this.baseDir, file.path));
    return stats?.size === file.sizeBytes && Math.round(stats.mtimeMs) === file.modifiedAtMs;
  }

  storedAt({ path }: SourceFile): StoragePath {
    return openPath(resolve(this.baseDir, path));
  }

  private async describe(absolutePaths: readonly string[]): Promise<SourceFile[]> {
    const files: SourceFile[] = [];
    const firstSeenAtMs = new Map<string, number>();
    for (const absolutePath of absolutePaths) {
      const stats = await statIfPresent(absolutePath);
      if (stats?.isFile() !== true) {
        continue;
      }
      const path = relative(this.baseDir, absolutePath).split(sep).join("/");
      const modifiedAtMs = Math.round(stats.mtimeMs);
      const nowMs = Date.now();
      let quietSinceMs = modifiedAtMs;
      if (modifiedAtMs > nowMs) {
        // Another machine's clock set the time, so only watching tells whether the file still grows.
        const state = `${stats.size} ${modifiedAtMs} ${path}`;
        quietSinceMs = this.firstSeenAtMs.get(state) ?? nowMs;
        firstSeenAtMs.set(state, quietSinceMs);
      }
      const time = (this.settings.dated_names ? dateInName(path) : undefined) ?? new Instant(modifiedAtMs);
      const statusChangedAtMs = this.settings.overwrites === "load" ? stats.ctimeMs : undefined;
      const settled = nowMs - quietSinceMs >= SETTLING_MS;
      files.push({ path, sizeBytes: stats.size, modifiedAtMs, statusChangedAtMs, time, settled });
    }
    this.firstSeenAtMs = firstSeenAtMs;
    return files.sort((left, right) => compareNaturally(left.path, right.path));
  }
}
