/** An error whose message names the cause and the remedy, so it is shown without a stack trace. */
export class CupelError extends Error {
  override readonly name: string = "CupelError";
}

/** The command or the topology is wrong. Commands exit with 2. */
export class UsageError extends CupelError {
  override readonly name: string = "UsageError";
}

/** One message or line cannot be read. It goes to quarantine and the flow goes on. */
export class BadInputError extends CupelError {
  override readonly name: string = "BadInputError";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A service did not answer, or a commit's outcome is unknown. Recovery: wait, then take the task over anew. */
export class RetriableError extends CupelError {
  override readonly name: string = "RetriableError";
}

/** Another producer took the transactional id. Recovery: ask the group who owns the task. */
export class FencedError extends CupelError {
  override readonly name: string = "FencedError";
}

/** The local store cannot be trusted. Recovery: wipe it and restore from the changelog. */
export class CorruptedError extends CupelError {
  override readonly name: string = "CorruptedError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For a `catch` that can deal with one kind of error only. */
export function rethrowUnless<Kind>(error: unknown, kind: new (...args: never[]) => Kind): asserts error is Kind {
  if (!(error instanceof kind)) {
    throw error;
  }
}

/** Runs a decoder, for which bad input is a result like any other. */
export function outcomeOf<Result>(decode: () => Result): Result | BadInputError {
  try {
    return decode();
  } catch (error) {
    rethrowUnless(error, BadInputError);
    return error;
  }
}

/** For conditions that only a bug can break. */
export function assert(condition: unknown, message: string): asserts condition {
  if (!condition) {
    throw new Error(`Assertion failed: ${message}`);
  }
}

export function newerFormat(what: string, format: unknown): CupelError {
  return new CupelError(`${what} has format ${format}, which a newer Cupel wrote. Upgrade this one.`);
}
