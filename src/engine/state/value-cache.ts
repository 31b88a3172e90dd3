import { ByteWriter, copyWords, moveBytes } from "../../values/byte-writer.js";
import { HashIndex } from "./hash-index.js";
import { hashOfKey, type Key, KeyBytes } from "./key-bytes.js";
import { ModelCodec, SPARE_BYTES } from "./model-codec.js";

const SEGMENT_BITS = 18;
const SEGMENT_BYTES: number = 2 ** SEGMENT_BITS;
const LARGEST_ENTRY_BYTES = 32 * 1024;
/** A key's next value is about as long as its last, and takes its place if it is within this much of the room. */
const SLACK_BYTES = 24;
/** Sizes are multiples of this, so that one entry often fits the hole that another has left. */
const GRAIN_BYTES = 16;
/** A segment is compacted once its live entries take no more than this. */
const SPARSE_BYTES: number = 0.85 * SEGMENT_BYTES;
const CACHE_LINE_BYTES = 64;
/** About a usual entry. */
const WARMED_BYTES: number = 5 * CACHE_LINE_BYTES;

// An entry is a header, the key and the value.
const OWNER_AT = 0;
const SIZE_AT = 4;
const KEY_LENGTH_AT = 6;
const VALUE_LENGTH_AT = 8;
const MARKED_LENGTH_AT = 10;
const MARK_AT = 12;
const HEADER_BYTES = 16;

export const NOT_CACHED = -1;
export const NO_MARK = 0;

/** Has keys of its own in the cache. Those of one that has gone are pushed out in time. */
export interface Owner {
  readonly id: number;
  /** Made with its first value. */
  codec: ModelCodec | undefined;
  /** Gets the marked beginning of a value that is pushed out. It must not use the cache. */
  readonly onEvicted: ((key: string, marked: string) => void) | undefined;
}

class Segment {
  readonly bytes: Buffer = Buffer.allocUnsafeSlow(SEGMENT_BYTES + SPARE_BYTES);
  readonly view: DataView = new DataView(this.bytes.buffer);
  usedBytes = 0;
  liveBytes = 0;

  constructor(readonly location: number) {}
}

/**
 * Recently written values, for all of an instance's tasks, within a budget. They are kept packed, in segments that
 * are filled in turn: as strings, their constant replacement would make the garbage collector double the heap.
 */
export class ValueCache {
  /** Counts the times that it dropped values to stay within its budget. */
  evictions = 0;
  /** An entry's location is its segment's plus its position there. */
  private readonly index = new HashIndex();
  private readonly segments: Segment[] = [];
  private current: Segment | undefined;
  /** The locations of removed entries, by their size. Filling them spares most compactions. */
  private readonly holes: number[][] = Array.from({ length: LARGEST_ENTRY_BYTES / GRAIN_BYTES + 1 }, () => []);
  private ownerCount = 0;
  private readonly owners = new Map<number, Owner>();
  /** The last key that came as a string. A record asks for its key several times. */
  private readonly spelling = new ByteWriter();
  private spelt = { text: "", key: new KeyBytes(this.spelling, 0, 0) };
  private readonly scratch = new ByteWriter();
  private readonly evicted = new ByteWriter();

  constructor(private readonly budgetBytes: number) {}

  newOwner(onEvicted?: Owner["onEvicted"]): Owner {
    const owner = { id: this.ownerCount++, codec: undefined, onEvicted };
    this.owners.set(owner.id, owner);
    return owner;
  }

  /** Its values are then pushed out without a word. */
  release(owner: Owner): void {
    this.owners.delete(owner.id);
  }

  /** The number that the value was set with, or `NOT_CACHED`. */
  markOf(owner: Owner, key: Key): number {
    const slot = this.find(owner, this.bytesOf(key));
    if (slot < 0) {
      return NOT_CACHED;
    }
    const location = this.index.numberAt(slot);
    return this.segmentAt(location).view.getInt32(positionOf(location) + MARK_AT);
  }

  /** The key must be in the cache. */
  unmark(owner: Owner, key: Key): void {
    const location = this.index.numberAt(this.find(owner, this.bytesOf(key)));
    this.segmentAt(location).view.setInt32(positionOf(location) + MARK_AT, NO_MARK);
  }

  /**
   * Brings the keys' entries into the processor's cache. Reads that follow each other closely wait for the memory
   * together, while those of one look-up wait in turn. The result only keeps the reads from being optimised away.
   */
  warm(owner: Owner, keys: readonly Key[]): number {
    const locations: number[] = new Array(keys.length);
    for (let index = 0; index < keys.length; index++) {
      locations[index] = this.index.guess(hashFor(owner.id, this.bytesOf(keys[index] as Key).hash));
    }
    let sum = 0;
    for (const location of locations) {
      if (location >= 0) {
        const { bytes } = this.segmentAt(location);
        for (let distance = 0; distance < WARMED_BYTES; distance += CACHE_LINE_BYTES) {
          sum += bytes[positionOf(location + distance)] as number;
        }
      }
    }
    return sum;
  }

  has(owner: Owner, key: Key): boolean {
    return this.find(owner, this.bytesOf(key)) >= 0;
  }

  get(owner: Owner, key: Key): string | undefined {
    this.scratch.reset();
    return this.appendTo(this.scratch, owner, key) ? this.scratch.toString() : undefined;
  }

  /** False if the cache lacks the key. */
  appendTo(target: ByteWriter, owner: Owner, key: Key): boolean {
    const slot = this.find(owner, this.bytesOf(key));
    if (slot < 0) {
      return false;
    }
    const location = this.index.numberAt(slot);
    const { view } = this.segmentAt(location);
    const at = positionOf(location);
    const start = valueStartOf(view, at);
    owner.codec?.unpack(view, start, start + view.getUint16(at + VALUE_LENGTH_AT), target);
    return true;
  }

  /**
   * The value is what the writer holds from `start` on. A mark says that only the cache has its first `markedLength`
   * bytes. False if the value is too large to be kept.
   */
  set(
    owner: Owner,
    key: Key,
    unpacked: ByteWriter,
    start: number = 0,
    mark: number = NO_MARK,
    markedLength: number = 0,
  ): boolean {
    if (unpacked.length - start > LARGEST_ENTRY_BYTES) {
      this.delete(owner, key);
      return false;
    }
    const value = this.scratch;
    value.reset();
    owner.codec ??= new ModelCodec();
    owner.codec.pack(unpacked, value, start);
    const location = this.roomFor(owner, this.bytesOf(key), value.length);
    if (location === undefined) {
      return false;
    }
    const { view } = this.segmentAt(location);
    const at = positionOf(location);
    view.setUint16(at + VALUE_LENGTH_AT, value.length);
    view.setUint16(at + MARKED_LENGTH_AT, markedLength);
    view.setInt32(at + MARK_AT, mark);
    copyWords(value.words, 0, value.length, view, valueStartOf(view, at));
    return true;
  }

  delete(owner: Owner, key: Key): void {
    const slot = this.find(owner, this.bytesOf(key));
    if (slot >= 0) {
      this.remove(slot);
    }
  }

  private bytesOf(key: Key): KeyBytes {
    if (typeof key !== "string") {
      return key;
    }
    if (key !== this.spelt.text) {
      this.spelling.reset();
      this.spelling.utf8(key);
      this.spelt = { text: key, key: new KeyBytes(this.spelling, 0, this.spelling.length) };
    }
    return this.spelt.key;
  }

  /** The key's slot in the index, or -1. */
  private find(owner: Owner, key: KeyBytes): number {
    const hash = hashFor(owner.id, key.hash);
    let slot = this.index.find(hash);
    while (slot >= 0 && !this.holds(this.index.numberAt(slot), owner, key)) {
      slot = this.index.find(hash, slot);
    }
    return slot;
  }

  private holds(location: number, owner: Owner, { source, start, end }: KeyBytes): boolean {
    const { view } = this.segmentAt(location);
    const at = positionOf(location);
    const distance = at + HEADER_BYTES - start;
    let matches = view.getUint16(at + KEY_LENGTH_AT) === end - start && view.getInt32(at + OWNER_AT) === owner.id;
    let next = start;
    for (; matches && next + 4 <= end; next += 4) {
      matches = view.getInt32(next + distance, true) === source.words.getInt32(next, true);
    }
    for (; matches && next < end; next++) {
      matches = view.getUint8(next + distance) === source.words.getUint8(next);
    }
    return matches;
  }

  /** The location of an entry for the key. It stays where it is if it fits there. */
  private roomFor(owner: Owner, key: KeyBytes, valueBytes: number): number | undefined {
    const neededBytes = HEADER_BYTES + key.end - key.start + valueBytes;
    const slot = this.find(owner, key);
    if (slot >= 0) {
      const location = this.index.numberAt(slot);
      const spareBytes = this.sizeAt(location) - neededBytes;
      if (spareBytes >= 0 && spareBytes <= SLACK_BYTES) {
        return location;
      }
      this.remove(slot);
    }
    const size = (neededBytes + GRAIN_BYTES - 1) & -GRAIN_BYTES;
    return neededBytes <= LARGEST_ENTRY_BYTES ? this.add(owner, key, size) : undefined;
  }

  private add(owner: Owner, { source, start, end, hash }: KeyBytes, size: number): number {
    const location = this.holesOf(size).pop() ?? this.takeUnused(size);
    const segment = this.segmentAt(location);
    const at = positionOf(location);
    segment.view.setInt32(at + OWNER_AT, owner.id);
    segment.view.setUint16(at + SIZE_AT, size);
    segment.view.setUint16(at + KEY_LENGTH_AT, end - start);
    copyWords(source.words, start, end, segment.view, at + HEADER_BYTES);
    segment.liveBytes += size;
    this.index.add(hashFor(owner.id, hash), location);
    return location;
  }

  private holesOf(size: number): number[] {
    return this.holes[size / GRAIN_BYTES] as number[];
  }

  private takeUnused(size: number): number {
    if (this.current === undefined || this.current.usedBytes + size > SEGMENT_BYTES) {
      this.current = this.segmentWithRoom();
    }
    this.current.usedBytes += size;
    return this.current.location + this.current.usedBytes - size;
  }

  private remove(slot: number): void {
    const location = this.index.numberAt(slot);
    const size = this.sizeAt(location);
    this.holesOf(size).push(location);
    this.segmentAt(location).liveBytes -= size;
    this.index.remove(slot);
  }

  /** Wins back the room of replaced values before it takes more memory, and drops values only at the budget. */
  private segmentWithRoom(): Segment {
    const { segments } = this;
    const fewestBytes = Math.min(...segments.map(({ liveBytes }) => liveBytes));
    if (fewestBytes <= SPARSE_BYTES) {
      return this.sweep(segments.find(({ liveBytes }) => liveBytes === fewestBytes) as Segment, true);
    }
    if (segments.length === 0 || (segments.length + 1) * SEGMENT_BYTES + this.index.byteLength <= this.budgetBytes) {
      const added = new Segment(segments.length * SEGMENT_BYTES);
      segments.push(added);
      return added;
    }
    return this.sweep(segments[this.evictions++ % segments.length] as Segment, false);
  }

  /** Moves the segment's live entries to its start, or drops them. */
  private sweep(segment: Segment, keepsEntries: boolean): Segment {
    const { bytes, view, usedBytes, location } = segment;
    let keptBytes = 0;
    for (const [index, holes] of this.holes.entries()) {
      if (holes.length > 0) {
        this.holes[index] = holes.filter((hole) => this.segmentAt(hole) !== segment);
      }
    }
    for (let at = 0; at < usedBytes; ) {
      const size = view.getUint16(at + SIZE_AT);
      const keyHash = hashOfKey(bytes, at + HEADER_BYTES, valueStartOf(view, at));
      const slot = this.slotOf(hashFor(view.getInt32(at + OWNER_AT), keyHash), location + at);
      if (slot >= 0 && keepsEntries) {
        moveBytes(bytes, keptBytes, at, at + size);
        this.index.replace(slot, location + keptBytes);
        keptBytes += size;
      } else if (slot >= 0) {
        this.index.remove(slot);
        this.handBack(segment, at);
      }
      at += size;
    }
    segment.usedBytes = keptBytes;
    segment.liveBytes = keptBytes;
    return segment;
  }

  private handBack({ bytes, view }: Segment, at: number): void {
    if (view.getInt32(at + MARK_AT) === NO_MARK) {
      return;
    }
    const valueStart = valueStartOf(view, at);
    const key = bytes.toString(undefined, at + HEADER_BYTES, valueStart);
    const owner = this.owners.get(view.getInt32(at + OWNER_AT));
    const { evicted } = this;
    evicted.reset();
    owner?.codec?.unpack(view, valueStart, valueStart + view.getUint16(at + VALUE_LENGTH_AT), evicted);
    owner?.onEvicted?.(key, evicted.bytes.toString(undefined, 0, view.getUint16(at + MARKED_LENGTH_AT)));
  }

  /** -1 for an entry that has been replaced. */
  private slotOf(hash: number, location: number): number {
    let slot = this.index.find(hash);
    while (slot >= 0 && this.index.numberAt(slot) !== location) {
      slot = this.index.find(hash, slot);
    }
    return slot;
  }

  private sizeAt(location: number): number {
    return this.segmentAt(location).view.getUint16(positionOf(location) + SIZE_AT);
  }

  private segmentAt(location: number): Segment {
    return this.segments[location >>> SEGMENT_BITS] as Segment;
  }
}

function positionOf(location: number): number {
  return location & (SEGMENT_BYTES - 1);
}

function valueStartOf(view: DataView, at: number): number {
  return at + HEADER_BYTES + view.getUint16(at + KEY_LENGTH_AT);
}

/** With the high bits folded into the low ones, which the index uses. */
function hashFor(ownerId: number, keyHash: number): number {
  const hash = Math.imul((keyHash ^ (keyHash >>> 15)) + ownerId, 0x2c1b3c6d);
  return hash ^ (hash >>> 16);
}
