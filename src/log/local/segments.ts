import { randomUUID } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { CupelError } from "../../errors.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import { firstIndex } from "../../values/search.js";
import {
  batchBytes,
  HEADER_BYTES,
  MAGIC,
  MAGIC_AT,
  MAX_TIMESTAMP_AT,
  offsetAfter,
  readInt64,
} from "../batches/layout.js";
import { matchesChecksum } from "../batches/reader.js";
import { type Partition, readTail, type Segment } from "../embedded/contents.js";
import { StaleContentsError } from "../embedded/storage.js";
import { codeOf, damageMessage, explained } from "./faults.js";
import { readAt, writeDurably } from "./files.js";

const INDEX_STEP_BYTES: number = 64 * 1024;
const MAX_INDEXED_SEGMENTS = 2048;

/** Every batch before `position` ends at or before `offset`. */
interface IndexEntry {
  readonly offset: number;
  readonly position: number;
}

/**
 * The files that hold batches. Their names are random, so no topic name reaches a path. Reads are synchronous and
 * mostly served by the page cache: no file stays open, however many partitions are read at once.
 */
export class Segments {
  /** Learnt while reading, so there are no index files to keep sound. */
  private readonly indexes: BoundedCache<IndexEntry[]> = new BoundedCache(MAX_INDEXED_SEGMENTS);

  constructor(readonly folder: string) {}

  read(partition: Partition, offset: number, maxBytes: number): Buffer {
    const segment = partition.segments[firstIndex(partition.segments, ({ nextOffset }) => nextOffset > offset)];
    if (segment === undefined) {
      return readTail(partition, offset, maxBytes);
    }
    const path = join(this.folder, segment.id);
    try {
      const descriptor = openSync(path, "r");
      try {
        return this.readSegment(descriptor, segment, offset, maxBytes);
      } finally {
        closeSync(descriptor);
      }
    } catch (error) {
      const missing = codeOf(error) === "ENOENT";
      throw missing ? new StaleContentsError(damageMessage(path, "is missing")) : explained(error, this.folder);
    }
  }

  /** Adds the batches durably, to the last segment until that has `segmentBytes`, and returns the new list. */
  async append(segments: readonly Segment[], batches: readonly Buffer[], segmentBytes: number): Promise<Segment[]> {
    const result = [...segments];
    for (let next = 0; next < batches.length; ) {
      const open = (result.at(-1)?.byteLength ?? segmentBytes) < segmentBytes ? result.pop() : undefined;
      const first = next;
      let segment = open ?? { id: randomUUID(), byteLength: 0, nextOffset: 0, maxTimestampMs: -1 };
      for (let batch = batches[next]; batch && segment.byteLength < segmentBytes; batch = batches[++next]) {
        segment = extended(segment, batch);
      }
      await writeDurably(
        join(this.folder, segment.id),
        open?.byteLength ?? 0,
        Buffer.concat(batches.slice(first, next)),
      );
      result.push(segment);
    }
    return result;
  }

  private readSegment(descriptor: number, segment: Segment, offset: number, maxBytes: number): Buffer {
    const index = this.indexes.get(segment.id, () => []);
    let position = index[firstIndex(index, (entry) => entry.offset > offset) - 1]?.position ?? 0;
    let wantedBytes = Math.ceil(maxBytes) + INDEX_STEP_BYTES;
    for (;;) {
      const length = Math.min(wantedBytes, segment.byteLength - position);
      const bytes = readAt(descriptor, position, length);
      if (length < HEADER_BYTES || bytes.length < length) {
        throw this.damaged(segment, position);
      }
      let start = 0;
      let end = 0;
      while (end + HEADER_BYTES <= bytes.length && (end === start || end - start < maxBytes)) {
        const size = batchBytes(bytes, end);
        const nextOffset = offsetAfter(bytes, end);
        if (size < HEADER_BYTES || position + end + size > segment.byteLength || nextOffset > segment.nextOffset) {
          throw this.damaged(segment, position + end);
        }
        if (end + size > bytes.length) {
          wantedBytes = Math.max(wantedBytes, size);
          break;
        }
        if (!isSound(bytes.subarray(end, end + size))) {
          throw this.damaged(segment, position + end);
        }
        end += size;
        start = nextOffset <= offset ? end : start;
        if (position + end >= (index.at(-1)?.position ?? 0) + INDEX_STEP_BYTES) {
          index.push({ offset: nextOffset, position: position + end });
        }
      }
      if (end > start) {
        return bytes.subarray(start, end);
      }
      position += end;
    }
  }

  private damaged(segment: Segment, position: number): CupelError {
    return new CupelError(damageMessage(join(this.folder, segment.id), `has no sound batch from byte ${position} on`));
  }
}

/** The reader of batches checks them too, but does not know their file. */
function isSound(batch: Buffer): boolean {
  return batch[MAGIC_AT] === MAGIC && matchesChecksum(batch);
}

function extended(segment: Segment, batch: Buffer): Segment {
  return {
    id: segment.id,
    byteLength: segment.byteLength + batch.length,
    nextOffset: offsetAfter(batch, 0),
    maxTimestampMs: Math.max(segment.maxTimestampMs, readInt64(batch, MAX_TIMESTAMP_AT)),
  };
}
