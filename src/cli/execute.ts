import { CupelError, UsageError } from "../errors.js";
import type { Logger } from "../logger.js";
import type { CommonOptions, Handler, Invocation } from "./invocation.js";
import { createLogger } from "./logging.js";

const LINGER_MS = 2000;

/** Runs one command, and turns its outcome into a message and an exit code. */
export async function execute(
  load: () => Promise<{ default: Handler<never> }>,
  args: readonly (string | undefined)[],
  options: CommonOptions,
): Promise<void> {
  const logger = await createLogger(options);
  process.on("uncaughtException", (error) => process.exit(reportFailure(error, logger)));
  try {
    const { default: handler } = await load();
    await handler({ args, options, logger } as Invocation<never>);
  } catch (error) {
    process.exitCode = reportFailure(error, logger);
  }
  // A client library's retry timer must not keep a finished command alive.
  setTimeout(exitOnceFlushed, LINGER_MS).unref();
}

function exitOnceFlushed(): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit()));
}

function reportFailure(error: unknown, logger: Logger): number {
  if (error instanceof CupelError || isSystemError(error)) {
    for (const line of error.name === "TopologyError" ? error.message.split("\n") : [error.message]) {
      logger.error({}, line);
    }
    return error instanceof UsageError ? 2 : 1;
  }
  logger.error(
    {},
    `This is a bug in Cupel. Please report it.\n${error instanceof Error ? error.stack : String(error)}`,
  );
  return 1;
}

/** The operating system's refusals, such as a folder that cannot be written, name their own cause. */
function isSystemError(error: unknown): error is Error {
  return error instanceof Error && "syscall" in error;
}
