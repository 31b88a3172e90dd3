import { randomUUID } from "node:crypto";
import { link, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { syncFolder } from "../../log/local/files.js";
import { hasCode } from "./log-folder.js";

/** What a crash can leave behind. Readers of a Delta table ignore such names. */
export const DRAFT_NAME: RegExp = /^\.cupel-[\da-f-]{36}\.tmp$/;

type Contents = string | Uint8Array;

/** Returns once the file and its name are on the disk. Fails if the name is taken. */
export async function createFile(path: string, contents: Contents): Promise<void> {
  await writeNew(path, contents);
  await syncFolder(dirname(path));
}

/** The file appears whole or not at all. False if the name is taken: of two writers, exactly one succeeds. */
export async function putIfAbsent(path: string, contents: Contents): Promise<boolean> {
  try {
    await publish(path, contents, link);
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) {
      return false;
    }
    throw error;
  }
}

export function replaceFile(path: string, contents: Contents): Promise<void> {
  return publish(path, contents, rename);
}

async function publish(path: string, contents: Contents, name: typeof rename): Promise<void> {
  const draft = join(dirname(path), `.cupel-${randomUUID()}.tmp`);
  try {
    await writeNew(draft, contents);
    await name(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(dirname(path));
}

async function writeNew(path: string, contents: Contents): Promise<void> {
  await createFolder(dirname(path));
  const file = await open(path, "wx");
  try {
    await file.writeFile(contents);
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function createFolder(path: string): Promise<void> {
  const outermost = await mkdir(path, { recursive: true });
  for (let folder = path; outermost !== undefined && folder.length >= outermost.length; folder = dirname(folder)) {
    await syncFolder(dirname(folder));
  }
}
