import { vi } from "vitest";
import { START_MS } from "./rig.js";

const MAX_TIMERS = 500_000;

export function delay(durationMs: number) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

/** Runs the work on a clock that jumps from timer to timer, so that it never waits and always goes the same way. */
export async function onSimulatedClock<Result>(work: () => Promise<Result>) {
  vi.useFakeTimers({ now: START_MS + 86_400_000, toFake: ["setTimeout", "clearTimeout", "setImmediate", "Date"] });
  try {
    let isSettled = false;
    const settled = work().finally(() => {
      isSettled = true;
    });
    settled.catch(() => {});
    for (let timers = 0; !isSettled; timers++) {
      if (timers > MAX_TIMERS) {
        throw new Error("It does not come to an end.");
      }
      await vi.advanceTimersToNextTimerAsync();
    }
    return await settled;
  } finally {
    vi.clearAllTimers();
    vi.useRealTimers();
  }
}
