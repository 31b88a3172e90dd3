const SEGMENT_BYTES = 1024 * 1024;
const LARGEST_VALUE_LENGTH = 16 * 1024;
const MAX_UTF8_BYTES_PER_UNIT = 3;
/** A value's room and its length, as two 16-bit numbers. */
const HEADER_BYTES = 4;
/** A key's next value is about as long as its last, and then takes its place. */
const SLACK_BYTES = 40;

/** Where each of one task's cached values lies. */
export type CacheIndex = Map<string, number>;

interface Segment {
  readonly bytes: Buffer;
  /** Who wrote here, to be told when the segment is reused. */
  readonly indexes: CacheIndex[];
  readonly keys: string[];
}

/**
 * Recently written values, for all of an instance's tasks, in a ring of fixed size. They are kept as bytes: as
 * strings, their constant replacement would make the garbage collector double the heap.
 */
export class ValueCache {
  private readonly segments: Segment[] = [];
  private readonly segmentCount: number;
  private current = -1;
  private usedBytes: number = SEGMENT_BYTES;

  constructor(budgetBytes: number) {
    this.segmentCount = Math.max(1, Math.floor(budgetBytes / SEGMENT_BYTES));
  }

  get(index: CacheIndex, key: string): string | undefined {
    const location = index.get(key);
    if (location === undefined) {
      return undefined;
    }
    const bytes = this.bytesAt(location);
    const start = (location % SEGMENT_BYTES) + HEADER_BYTES;
    return bytes.toString("utf8", start, start + bytes.readUInt16LE(start - 2));
  }

  set(index: CacheIndex, key: string, value: string | null): void {
    if (value === null || value.length > LARGEST_VALUE_LENGTH) {
      index.delete(key);
      return;
    }
    const location = index.get(key);
    if (location === undefined || !this.overwrite(location, value)) {
      this.append(index, key, value);
    }
  }

  private overwrite(location: number, value: string): boolean {
    const bytes = this.bytesAt(location);
    const start = (location % SEGMENT_BYTES) + HEADER_BYTES;
    const room = bytes.readUInt16LE(start - HEADER_BYTES);
    const length = value.length < room ? bytes.write(value, start, room) : room;
    bytes.writeUInt16LE(length, start - 2);
    // A write that ends within one character of the limit may have been cut short.
    return length + 4 <= room;
  }

  private append(index: CacheIndex, key: string, value: string): void {
    if (this.usedBytes + HEADER_BYTES + value.length * MAX_UTF8_BYTES_PER_UNIT + SLACK_BYTES > SEGMENT_BYTES) {
      this.advance();
    }
    const { bytes, indexes, keys } = this.segments[this.current] as Segment;
    const start = this.usedBytes + HEADER_BYTES;
    const length = bytes.write(value, start);
    bytes.writeUInt16LE(length + SLACK_BYTES, start - HEADER_BYTES);
    bytes.writeUInt16LE(length, start - 2);
    index.set(key, this.current * SEGMENT_BYTES + this.usedBytes);
    indexes.push(index);
    keys.push(key);
    this.usedBytes = start + length + SLACK_BYTES;
  }

  private advance(): void {
    this.current = (this.current + 1) % this.segmentCount;
    this.usedBytes = 0;
    const oldest = this.segments[this.current];
    oldest?.keys.forEach((key, position) => {
      const index = oldest.indexes[position] as CacheIndex;
      if (Math.floor((index.get(key) ?? -1) / SEGMENT_BYTES) === this.current) {
        index.delete(key);
      }
    });
    this.segments[this.current] = {
      bytes: oldest?.bytes ?? Buffer.allocUnsafeSlow(SEGMENT_BYTES),
      indexes: [],
      keys: [],
    };
  }

  private bytesAt(location: number): Buffer {
    return (this.segments[Math.floor(location / SEGMENT_BYTES)] as Segment).bytes;
  }
}
