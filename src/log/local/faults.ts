import { CupelError, messageOf } from "../../errors.js";

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function damageMessage(path: string, fault: string): string {
  return (
    `The local log is damaged: ${path} ${fault}. ` +
    "Restore the data directory from a backup, or delete it and load the sources again."
  );
}

/** Turns what the operating system refused into advice. Other errors pass as they are. */
export function explained(error: unknown, folder: string): unknown {
  const code = codeOf(error);
  if (code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG" || /No space left/.test(messageOf(error))) {
    return new CupelError(
      `The disk that holds ${folder} is full. Free some space, or move the data directory to a larger disk, ` +
        "and run again. Nothing that was committed is lost.",
      { cause: error },
    );
  }
  if (error instanceof Error && ("syscall" in error || code === "LEVEL_IO_ERROR")) {
    return new CupelError(
      `The local log in ${folder} cannot be used: ${error.message}. ` +
        "Check the folder's permissions and its disk, or choose another data directory.",
      { cause: error },
    );
  }
  return error;
}
