import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";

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
export async function writeDurably(path: string, position: number, bytes: Buffer): Promise<void> {
  await withFile(path, position === 0 ? "w" : "r+", async (file) => {
    for (let written = 0; written < bytes.length; ) {
      written += (await file.write(bytes, written, bytes.length - written, position + written)).bytesWritten;
    }
    await file.truncate(position + bytes.length);
    await file.datasync();
  });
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

async function withFile(path: string, flags: string, work: (file: FileHandle) => Promise<void>): Promise<void> {
  const file = await open(path, flags);
  try {
    await work(file);
  } finally {
    await file.close();
  }
}
