import { type Backoff, backoffMs, sleep } from "../waiting.js";
import type { Log, TopicPartition } from "./log.js";

const BACKOFF: Backoff = { firstMs: 5, longestMs: 500 };

/** A commit returns a moment before readers can see it. Waits until they see all that has been written so far. */
export async function untilStable(
  log: Log,
  partitions: readonly TopicPartition[],
  signal?: AbortSignal,
): Promise<void> {
  let bounds = await log.bounds(partitions);
  const written = bounds.map((partition) => partition.written);
  for (let tries = 0; bounds.some(({ end }, index) => end < (written[index] ?? 0)) && !signal?.aborted; tries++) {
    await sleep(backoffMs(tries, BACKOFF), signal);
    bounds = await log.bounds(partitions);
  }
}
