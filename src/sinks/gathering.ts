import { MAX_SINK_BATCH_BYTES } from "../limits.js";
import { sumOf } from "../values/collections.js";
import type { Read } from "./reader.js";
import type { Sink } from "./sink.js";

/** Says for how long a sink reads on, before it writes what it has. */
export class Gathering {
  private rows = 0;
  private bytes = 0;
  private isAtEnd = false;
  /** Set by the first read. */
  private deadlineMs: number | undefined;

  constructor(
    private readonly sink: Pick<Sink, "batchRows" | "batchWaitMs">,
    private readonly firstWaitMs: number,
  ) {}

  /** For the next read. */
  get waitMs(): number {
    return this.deadlineMs === undefined
      ? this.firstWaitMs
      : Math.max(0, Math.ceil(this.deadlineMs - performance.now()));
  }

  note({ events, hasMoved, isAtEnd }: Read): void {
    this.rows += events.length;
    this.bytes += sumOf(events, ({ key, value }) => key.length + (value?.length ?? 0));
    this.isAtEnd = isAtEnd;
    this.deadlineMs ??= performance.now() + (hasMoved ? this.sink.batchWaitMs : 0);
  }

  isComplete(isAwaited: boolean): boolean {
    const isFull = this.rows >= this.sink.batchRows || this.bytes >= MAX_SINK_BATCH_BYTES;
    return isFull || this.waitMs === 0 || (isAwaited && this.isAtEnd);
  }
}
