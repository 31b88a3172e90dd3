import { tmpdir } from "node:os";
import { CupelError, messageOf } from "../../errors.js";

/** Throws what a store in the temporary folder has refused, as an error that names the folder and the remedy. */
export function blameTemporaryFolder(error: unknown): never {
  const cause = messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
  const isFull = /no space left|quota exceeded|file too large/i.test(cause);
  throw new CupelError(
    `The temporary folder ${tmpdir()} ${isFull ? "is full" : `cannot be used (${cause})`}. ` +
      "Set TMPDIR to a folder with room for the table, and run the command again: nothing is lost.",
    { cause: error },
  );
}
