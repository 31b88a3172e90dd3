type Finish = (woken: boolean) => void;

/** Fetches that wait for messages. Each is woken only by its own partitions. */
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
