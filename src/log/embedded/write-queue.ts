import { RECORD_COUNT_AT } from "../batches/layout.js";
import { OffsetOutOfRangeError, type Position } from "../log.js";
import { type Change, type Contents, partitionKey } from "./contents.js";
import type { Storage } from "./storage.js";

interface Write {
  readonly changes: readonly Change[];
  resolve(ends: Position[]): void;
  reject(error: unknown): void;
}

/** Puts writes in one order. Those that wait together are stored together, and share one flush to disk. */
export class WriteQueue {
  private last: Promise<unknown> = Promise.resolve();
  private gathering: Write[] | undefined;

  constructor(private readonly storage: Storage) {}

  /** For changes to topics that exist. Returns the new end of each partition appended to. */
  submit(changes: readonly Change[]): Promise<Position[]> {
    return new Promise((resolve, reject) => {
      if (this.gathering === undefined) {
        const writes: Write[] = [];
        this.alone(() => this.flush(writes)).catch((error: unknown) => {
          for (const write of writes) {
            write.reject(error);
          }
        });
        this.gathering = writes;
      }
      this.gathering.push({ changes, resolve, reject });
    });
  }

  /** Runs after all that was submitted before, and before all that is submitted later. */
  alone<Result>(work: () => Promise<Result>): Promise<Result> {
    this.gathering = undefined;
    const result = this.last.then(work);
    this.last = result.catch(() => undefined);
    return result;
  }

  private async flush(writes: readonly Write[]): Promise<void> {
    if (this.gathering === writes) {
      this.gathering = undefined;
    }
    const contents = this.storage.contents();
    const ends = new Map<string, Position>();
    const accepted: { write: Write; ends: Position[] }[] = [];
    for (const write of writes) {
      try {
        check(contents, write.changes);
        accepted.push({ write, ends: advance(contents, ends, write.changes) });
      } catch (error) {
        write.reject(error);
      }
    }
    await this.storage.write(accepted.flatMap(({ write }) => write.changes));
    for (const each of accepted) {
      each.write.resolve(each.ends);
    }
  }
}

/** Nothing may reach the journal that cannot be applied. */
function check(contents: Contents, changes: readonly Change[]): void {
  for (const change of changes) {
    if (change.kind === "append") {
      contents.partition(change.to);
    } else if (change.kind === "trim" && change.position.offset > contents.partition(change.position).end) {
      throw new OffsetOutOfRangeError(change.position);
    }
  }
}

function advance(contents: Contents, ends: Map<string, Position>, changes: readonly Change[]): Position[] {
  const own = new Map<string, Position>();
  for (const change of changes) {
    if (change.kind === "append") {
      const key = partitionKey(change.to);
      const before = ends.get(key)?.offset ?? contents.partition(change.to).end;
      const end = { ...change.to, offset: before + change.batch.readInt32BE(RECORD_COUNT_AT) };
      ends.set(key, end);
      own.set(key, end);
    }
  }
  return [...own.values()];
}
