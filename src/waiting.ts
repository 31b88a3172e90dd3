import { messageOf, RetriableError, rethrowUnless } from "./errors.js";
import type { Logger } from "./logger.js";

/** Pauses that double. */
export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

const OUTAGE_BACKOFF: Backoff = { firstMs: 50, longestMs: 5000 };
const OUTAGE_WARNING_INTERVAL_MS = 10_000;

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

/** Undefined once the time is up. The work goes on. */
export function within<Result>(timeoutMs: number, work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timeoutMs, undefined).unref();
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export function backoffMs(failures: number, { firstMs, longestMs }: Backoff = OUTAGE_BACKOFF): number {
  return Math.min(longestMs, firstMs * 2 ** failures);
}

/** Between half the time and all of it, so that rivals who have collided do not collide again. */
export function jittered(durationMs: number): number {
  return (durationMs * (1 + Math.random())) / 2;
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
      rethrowUnless(error, RetriableError);
      logger.debug({ failures }, `Trying again: ${messageOf(error)}`);
      await sleep(backoffMs(failures), signal);
    }
  }
  return undefined;
}

type Finish = (woken: boolean) => void;

/** Lets callers sleep until something has happened, to one of their keys or to all. */
export class Waiters {
  private readonly all: Set<Finish> = new Set();
  private readonly byKey: Map<string, Set<Finish>> = new Map();

  /** Resolves with true when it is worth looking again, and with false when the wait is over. */
  wait(keys: readonly string[], waitMs: number, signal?: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (woken: boolean): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        this.all.delete(finish);
        for (const key of keys) {
          const waiting = this.byKey.get(key);
          if (waiting?.delete(finish) && waiting.size === 0) {
            this.byKey.delete(key);
          }
        }
        resolve(woken);
      };
      const giveUp = (): void => finish(false);
      const timer = setTimeout(giveUp, waitMs);
      signal?.addEventListener("abort", giveUp);
      this.all.add(finish);
      for (const key of keys) {
        this.byKey.set(key, (this.byKey.get(key) ?? new Set<Finish>()).add(finish));
      }
    });
  }

  wake(key: string): void {
    finishEach(this.byKey.get(key) ?? [], true);
  }

  wakeAll(): void {
    finishEach(this.all, true);
  }

  endAll(): void {
    finishEach(this.all, false);
  }
}

function finishEach(waiting: Iterable<Finish>, woken: boolean): void {
  for (const finish of waiting) {
    finish(woken);
  }
}
