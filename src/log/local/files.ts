import { randomUUID } from "node:crypto";
import { readSync, rmSync } from "node:fs";
import { type FileHandle, link, mkdir, open, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "./faults.js";

/** What a crash can leave behind. Readers of a Delta table ignore such names. */
export const DRAFT_NAME: RegExp = /^\.cupel-[\da-f-]{36}\.tmp$/;

type Contents = string | Uint8Array | AsyncIterable<Uint8Array>;

/** Shorter than `length` only where the file ends. */
export function readAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const count = readSync(descriptor, bytes, filled, length - filled, position + filled);
    if (count === 0) {
      break;
    }
    filled += count;
  }
  return bytes.subarray(0, filled);
}

/** Makes the file end with `bytes` at `position`, and returns once that is on the disk. */
export function writeDurably(path: string, position: number, bytes: Uint8Array): Promise<void> {
  return withFile(path, position === 0 ? "w" : "r+", (file) => finishWith(file, position, bytes));
}

/** The file appears whole or not at all. False if the name is taken: of two writers, exactly one succeeds. */
export async function putIfAbsent(path: string, contents: Contents): Promise<boolean> {
  try {
    await publish(path, contents, link);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") {
      return false;
    }
    throw error;
  }
}

/**
 * Readers, and whoever comes after a crash, find the old contents or the new. The file keeps its permissions. A
 * file's only writer can name the draft, so that crashes leave at most one behind.
 */
export async function replaceFile(path: string, contents: Contents, draft?: string): Promise<void> {
  if (draft !== undefined) {
    await rm(draft, { force: true });
  }
  await publish(path, contents, rename, draft);
}

/**
 * As `replaceFile`, for a writer such as DuckDB that makes the draft itself, and syncs it if need be. The file stays as
 * it was if `write` gives false. Neither the draft nor the writer's `sideFiles` are left behind.
 */
export async function replaceWithDraft(
  path: string,
  draft: string,
  write: () => Promise<boolean>,
  sideFiles: readonly string[] = [],
): Promise<void> {
  const cleanUp = (): void => [draft, ...sideFiles].forEach(removeIfPossible);
  // An interrupt ends the process without unwinding.
  process.on("exit", cleanUp);
  try {
    if (await write()) {
      await rename(draft, path);
    }
  } finally {
    process.off("exit", cleanUp);
    cleanUp();
  }
}

export function syncFile(path: string): Promise<void> {
  return withFile(path, "r+", (file) => file.datasync());
}

/** Makes new names in the folder survive a power loss. Windows cannot open a folder for that. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform !== "win32") {
    await withFile(path, "r", (folder) => folder.sync());
  }
}

async function publish(
  path: string,
  contents: Contents,
  giveName: typeof rename,
  draft: string = join(dirname(path), `.cupel-${randomUUID()}.tmp`),
): Promise<void> {
  const present = await stat(path).catch(() => undefined);
  try {
    await writeNew(draft, contents, present?.mode);
    await giveName(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(dirname(path));
}

function removeIfPossible(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // It would hide why the write has failed.
  }
}

async function writeNew(path: string, contents: Contents, mode?: number): Promise<void> {
  await createFolder(dirname(path));
  const bytes = typeof contents === "string" ? Buffer.from(contents) : contents;
  const fill = (file: FileHandle): Promise<void> =>
    bytes instanceof Uint8Array ? finishWith(file, 0, bytes) : writeFile(file, bytes).then(() => file.datasync());
  await withFile(path, "wx", fill, mode);
}

async function createFolder(path: string): Promise<void> {
  const outermost = await mkdir(path, { recursive: true });
  for (let folder = path; outermost !== undefined && folder.length >= outermost.length; folder = dirname(folder)) {
    await syncFolder(dirname(folder));
  }
}

async function finishWith(file: FileHandle, position: number, bytes: Uint8Array): Promise<void> {
  for (let written = 0; written < bytes.length; ) {
    written += (await file.write(bytes, written, bytes.length - written, position + written)).bytesWritten;
  }
  await file.truncate(position + bytes.length);
  await file.datasync();
}

async function withFile(
  path: string,
  flags: string,
  work: (file: FileHandle) => Promise<void>,
  mode?: number,
): Promise<void> {
  const file = await open(path, flags, mode);
  try {
    await work(file);
  } finally {
    await file.close();
  }
}
