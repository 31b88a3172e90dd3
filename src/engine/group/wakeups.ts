/** Lets callers sleep until something has happened. */
export class Wakeups {
  private readonly waiters = new Set<() => void>();

  /** Resolves at the next `wakeAll`, and otherwise after the time given. */
  next(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, timeoutMs);
      this.waiters.add(wake);
    });
  }

  wakeAll(): void {
    for (const wake of this.waiters) {
      wake();
    }
  }
}
