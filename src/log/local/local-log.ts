import { resolve } from "node:path";
import { EmbeddedLog } from "../embedded/embedded-log.js";
import type { Log } from "../log.js";
import { type FileSizes, FileStorage } from "./file-storage.js";
import { publishMembers } from "./members-file.js";
import { ReadOnlyLog } from "./read-only-log.js";

export type Access = "read" | "write";

const SIZES: FileSizes = { journalBytes: 8 * 1024 * 1024, segmentBytes: 16 * 1024 * 1024 };

/** The log in `<dataDir>/log`. One process writes it, and any number read it meanwhile. */
export async function openLocalLog(dataDir: string, access: Access, sizes: FileSizes = SIZES): Promise<Log> {
  const folder = resolve(dataDir, "log");
  if (access === "read") {
    return new ReadOnlyLog(folder);
  }
  const storage = await FileStorage.open(folder, sizes);
  publishMembers(folder, new Map());
  return new EmbeddedLog(storage, { onMembers: (groups) => publishMembers(folder, groups) });
}
