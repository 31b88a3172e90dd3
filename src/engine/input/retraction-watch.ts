import type { FlowSource } from "../../flow/topology/plan.js";
import type { Fetched } from "../../log/log.js";
import { boundsOf } from "../../log/scan.js";
import type { SourcePosition } from "../task/checkpoint.js";
import { HaltError, type Work } from "../task/work.js";
import { tombstoneRetentionMs } from "../topics.js";

/** So many times within the retention, a task that has nothing to read commits that it has missed nothing. */
const RENEWALS_PER_RETENTION = 10;
const SHORTEST_RENEWAL_MS = 60_000;

/**
 * Stops a flow that reads another flow's table, if compaction may have dropped a retraction before it was read. As a
 * sink does, it keeps for each partition a time since which all that it has yet to read was written.
 */
export class RetractionWatch {
  private retentionMs: number | undefined;

  constructor(
    private readonly work: Work,
    private readonly settings: FlowSource,
  ) {}

  /** Call it before any of the fetched messages is taken. Throws `HaltError`. */
  async inspect(fetched: Fetched, position: SourcePosition, askedAtMs: number): Promise<void> {
    if (this.settings.once && position.offset >= (position.endOffset ?? 0)) {
      return;
    }
    const { log } = this.work.context;
    this.retentionMs ??= await tombstoneRetentionMs(log, fetched.topic);
    // A flow that has read nothing has no row to retract.
    const hasRead = position.highestTimestampMs > 0;
    const safeSinceMs = hasRead ? (position.safeSinceMs ?? position.highestTimestampMs) : askedAtMs;
    position.safeSinceMs = safeSinceMs;
    if (fetched.nextOffset > position.offset) {
      const horizonMs = Date.now() - this.retentionMs;
      if (hasRead && safeSinceMs < horizonMs && hasGapBefore(horizonMs, fetched, position.offset)) {
        throw this.missed(fetched);
      }
    } else if (askedAtMs - safeSinceMs > Math.max(SHORTEST_RENEWAL_MS, this.retentionMs / RENEWALS_PER_RETENTION)) {
      // An empty fetch may have ended without the broker's answer.
      if ((await boundsOf(log, fetched)).end <= position.offset) {
        position.safeSinceMs = askedAtMs;
        this.work.batch.hasMoved = true;
      }
    }
  }

  /** Call it once all of the fetched messages are taken, before the position moves past what followed them. */
  pass({ messages, nextOffset, endOffset }: Fetched, position: SourcePosition, askedAtMs: number): void {
    if (messages.length > 0 || nextOffset > position.offset) {
      const reachedAtMs = nextOffset >= endOffset ? askedAtMs : (messages.at(-1)?.timestampMs ?? 0);
      position.safeSinceMs = Math.max(position.safeSinceMs ?? 0, reachedAtMs);
    }
  }

  private missed({ topic, partition }: Fetched): HaltError {
    const { flow } = this.work.context.manifest;
    // A replay would find silver's overwritten events gone, and bronze still has every record.
    const remedy = this.settings.flow?.endsWith(".bronze")
      ? `Rebuild it with \`cupel replay TOPOLOGY ${flow} --in-place\`.`
      : `To keep its history, with any rows that should be gone, run \`cupel replay TOPOLOGY ${flow} --from bronze ` +
        `--in-place --skip-lost\`. To begin anew, without its earlier versions, run \`cupel drop TOPOLOGY ${flow} --yes\`.`;
    return new HaltError(
      `Removed rows may have been missed: ${flow} has lagged behind partition ${partition} of ${topic} for longer ` +
        `than that topic keeps retractions (delete.retention.ms). ${remedy}`,
    );
  }
}

/** True if an offset has no message, and none before it shows that it was written after that time. */
function hasGapBefore(horizonMs: number, { messages, nextOffset }: Fetched, from: number): boolean {
  let expected = from;
  for (const { offset, timestampMs } of messages) {
    if (offset > expected) {
      return true;
    }
    if (timestampMs >= horizonMs) {
      return false;
    }
    expected++;
  }
  return nextOffset > expected;
}
