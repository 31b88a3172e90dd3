import { messageOf, RetriableError } from "../errors.js";
import type { Log, TopicPartition } from "../log/log.js";
import type { Logger } from "../logger.js";

const FIRST_BACKOFF_MS = 50;
const OUTAGE_WARNING_INTERVAL_MS = 10_000;
const LONGEST_BACKOFF_MS = 5000;

/** Ends early, without an error, when the signal aborts. */
export function sleep(durationMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : durationMs);
    signal?.addEventListener("abort", wake);
  });
}

/** Lets sockets, heartbeats and other tasks have their turn during a long computation. */
export function yieldToEvents(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

export function backoffMs(failures: number): number {
  return Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** Math.min(failures, 10));
}

export function outageReporter(logger: Logger): (message: string) => void {
  let warnedAtMs = Number.NEGATIVE_INFINITY;
  return (message) => {
    const isDue = Date.now() - warnedAtMs >= OUTAGE_WARNING_INTERVAL_MS;
    warnedAtMs = isDue ? Date.now() : warnedAtMs;
    logger[isDue ? "warn" : "debug"]({}, `${message} Nothing is lost: tasks wait, and go on from their last commit.`);
  };
}

/** Tries again for as long as a service is away. Undefined if the signal aborts first. */
export async function patiently<Result>(
  action: () => Promise<Result>,
  logger: Logger,
  signal: AbortSignal,
): Promise<Result | undefined> {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof RetriableError)) {
        throw error;
      }
      logger.debug({ failures }, `Trying again: ${messageOf(error)}`);
      await sleep(backoffMs(failures), signal);
    }
  }
  return undefined;
}

/** A commit returns a moment before readers can see it. Waits until they see all that has been written so far. */
export async function untilStable(
  log: Log,
  partitions: readonly TopicPartition[],
  signal?: AbortSignal,
): Promise<void> {
  let bounds = await log.bounds(partitions);
  const written = bounds.map((partition) => partition.written);
  for (let tries = 0; bounds.some(({ end }, index) => end < (written[index] ?? 0)) && !signal?.aborted; tries++) {
    await sleep(Math.min(500, 5 * 2 ** tries), signal);
    bounds = await log.bounds(partitions);
  }
}
