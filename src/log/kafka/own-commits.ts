import type { Position, TopicPartition } from "../log.js";
import { keyOf } from "./collections.js";

/** Markers take milliseconds. A longer delay means that another producer's open transaction holds readers back. */
const MARKER_PATIENCE_MS = 1_000;

/** Kafka confirms a commit a moment before readers can see it. This lets a log's reads wait for its own writes. */
export class OwnCommits {
  private readonly latest: Map<string, { offset: number; untilMs: number }> = new Map();

  add(ends: readonly Position[]): void {
    const untilMs = performance.now() + MARKER_PATIENCE_MS;
    for (const end of ends) {
      this.latest.set(keyOf(end), { offset: end.offset, untilMs });
    }
  }

  /** Returns a test of whether a last stable offset still hides what has been committed by now. */
  hiddenBy(partition: TopicPartition): (lastStableOffset: number) => boolean {
    const commit = this.latest.get(keyOf(partition));
    return (lastStableOffset) =>
      commit !== undefined && lastStableOffset < commit.offset && performance.now() < commit.untilMs;
  }

  forget(topic: string): void {
    for (const key of this.latest.keys()) {
      if (key.startsWith(`${topic}/`)) {
        this.latest.delete(key);
      }
    }
  }
}
