import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CupelError } from "../../errors.js";
import { codeOf } from "./faults.js";

/** A second attempt from this process must not reach the file: closing it would drop the first one's lock. */
const held: Set<string> = new Set();

/**
 * Takes the folder for one writer, and returns the function that lets go. Node has no file locks, so this opens an
 * empty LevelDB for its lock. The operating system ends it with the process, and it also holds between containers.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const { Level } = await import("level");
  const path = join(await realpath(folder), "lock");
  if (held.has(path)) {
    throw inUse(folder);
  }
  held.add(path);
  const database = new Level(path);
  try {
    await database.open();
  } catch (error) {
    held.delete(path);
    const cause = (error as Error).cause ?? error;
    throw codeOf(cause) === "LEVEL_LOCKED" ? inUse(folder) : cause;
  }
  return async (): Promise<void> => {
    await database.close();
    held.delete(path);
  };
}

function inUse(folder: string): CupelError {
  return new CupelError(
    `The data directory ${dirname(folder)} is in use by another Cupel process. ` +
      "Stop that process, or choose another data directory.",
  );
}
