import { readdirSync } from "node:fs";
import { constants, getPriority, setPriority } from "node:os";
import { setFlagsFromString } from "node:v8";

const BACKGROUND_NICENESS = 10;
const RUN_HEAP_GROWTH_PERCENT = 45;

/** By default the heap may grow to four times what is alive. Where little is alive, collecting early is cheap. */
export function limitHeapGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/** For a run, whose state lies outside the heap. */
export function collectEarly(): void {
  limitHeapGrowth(RUN_HEAP_GROWTH_PERCENT);
  // The engine would see that a fetch's messages outlive one collection, and keep them and their buffers until a full one.
  setFlagsFromString("--no-allocation-site-pretenuring");
}

/**
 * The main thread sets the rate, and on few cores it waits a fifth of its time for those that compress and compact.
 * Linux has a priority for each thread, and the threads that these start inherit theirs.
 */
export function favourMainThread(): void {
  try {
    const priority = Math.min(getPriority() + BACKGROUND_NICENESS, constants.priority.PRIORITY_LOW);
    const others = readdirSync("/proc/self/task")
      .map(Number)
      .filter((thread) => thread !== process.pid);
    for (const thread of others) {
      setPriority(thread, priority);
    }
  } catch {
    // Other systems list no threads there, and a sandbox may refuse.
  }
}
