import { memoize } from "../../values/bounded-cache.js";
import type { Message } from "../log.js";
import * as layout from "./layout.js";

const MAX_VARINT_BYTES = 5;
const MAX_VARLONG_BYTES = 10;

function malformed(): never {
  throw new layout.BadBatchError("its records are malformed");
}

type BufferConstructor = new (memory: ArrayBufferLike, byteOffset: number, length: number) => Buffer;

/** What `subarray` makes its views with. It first asks for the buffer's memory, which takes as long again. */
const BufferView = (Buffer as unknown as Record<symbol, BufferConstructor>)[Symbol.species] as BufferConstructor;

/** Reads the fields of records, and never past `end`. */
class Cursor {
  private readonly memory: ArrayBufferLike;
  private readonly byteOffset: number;

  constructor(
    readonly bytes: Buffer,
    public at: number,
    public end: number,
  ) {
    this.memory = bytes.buffer;
    this.byteOffset = bytes.byteOffset;
  }

  /** Null for a size of -1. */
  viewBefore(end: number, size: number): Buffer | null {
    return size < 0 ? null : new BufferView(this.memory, this.byteOffset + end - size, size);
  }

  varint(): number {
    let value = 0;
    for (let index = 0; index < MAX_VARINT_BYTES && this.at < this.end; index++) {
      const byte = this.bytes[this.at++] ?? 0;
      value |= (byte & 0x7f) << (7 * index);
      if (byte < 0x80) {
        return (value >>> 1) ^ -(value & 1);
      }
    }
    return malformed();
  }

  varlong(): number {
    let value = 0;
    let weight = 1;
    for (let index = 0; index < MAX_VARLONG_BYTES && this.at < this.end; index++) {
      const byte = this.bytes[this.at++] ?? 0;
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) {
        return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
      }
      weight *= 0x80;
    }
    return malformed();
  }

  /** Steps over a field and returns its size, which is -1 for null. */
  skipField(): number {
    const size = this.varint();
    if (size < -1 || size > this.end - this.at) {
      malformed();
    }
    this.at += Math.max(size, 0);
    return size;
  }

  field(): Buffer | null {
    const size = this.skipField();
    return this.viewBefore(this.at, size);
  }
}

/** A message that knows where its record lies. It makes views on demand, as thousands wait and a view is large. */
export class BatchRecord implements Message {
  private readonly keyEnd: number;
  private readonly keySize: number;
  private readonly valueEnd: number;
  private readonly valueSize: number;
  private readonly end: number;

  /** The cursor is at the key. All records of a batch share it, and move it for a moment to read a header. */
  constructor(
    readonly offset: number,
    readonly timestampMs: number,
    private readonly start: number,
    private readonly cursor: Cursor,
  ) {
    this.keySize = cursor.skipField();
    this.keyEnd = cursor.at;
    this.valueSize = cursor.skipField();
    this.valueEnd = cursor.at;
    this.end = cursor.end;
  }

  get key(): Buffer | null {
    return this.cursor.viewBefore(this.keyEnd, this.keySize);
  }

  get value(): Buffer | null {
    return this.cursor.viewBefore(this.valueEnd, this.valueSize);
  }

  header(name: string): Buffer | undefined {
    const { cursor } = this;
    if (cursor.bytes[this.valueEnd] === 0) {
      return undefined;
    }
    cursor.at = this.valueEnd;
    cursor.end = this.end;
    const wanted = utf8Of(name);
    let found: Buffer | undefined;
    for (let left = cursor.varint(); left > 0; left--) {
      if (cursor.skipField() === wanted.length && endsWith(cursor.bytes, cursor.at, wanted)) {
        found = cursor.field() ?? undefined;
      } else {
        cursor.skipField();
      }
    }
    return found;
  }

  /** The whole record, as compaction copies it. */
  encoded(): Buffer {
    return this.cursor.bytes.subarray(this.start, this.end);
  }
}

/** The same few names are asked of every message. */
const utf8Of = memoize((name) => Buffer.from(name));

function endsWith(bytes: Buffer, end: number, suffix: Buffer): boolean {
  for (let index = 1; index <= suffix.length; index++) {
    if (bytes[end - index] !== suffix[suffix.length - index]) {
      return false;
    }
  }
  return true;
}

/** Adds the batch's messages from `fromOffset` on to `into`. `records` is the batch's body, decompressed. */
export function readRecords(batch: Buffer, records: Buffer, fromOffset: number, into: Message[]): void {
  const baseOffset = layout.readInt64(batch, layout.BASE_OFFSET_AT);
  const lastDelta = batch.readInt32BE(layout.LAST_OFFSET_DELTA_AT);
  const brokerTime = (batch.readInt16BE(layout.ATTRIBUTES_AT) & layout.LOG_APPEND_TIME_FLAG) !== 0;
  const baseTimestampMs = layout.readInt64(batch, brokerTime ? layout.MAX_TIMESTAMP_AT : layout.BASE_TIMESTAMP_AT);
  const cursor = new Cursor(records, 0, records.length);
  let previousDelta = -1;
  for (let left = batch.readInt32BE(layout.RECORD_COUNT_AT); left > 0; left--) {
    const start = cursor.at;
    const size = cursor.varint();
    const end = cursor.at + size;
    if (size < 0 || end > records.length) {
      malformed();
    }
    cursor.end = end;
    cursor.at++; // The record's attributes are unused.
    const timestampDelta = cursor.varlong();
    const delta = cursor.varint();
    if (delta <= previousDelta || delta > lastDelta) {
      malformed();
    }
    previousDelta = delta;
    if (baseOffset + delta >= fromOffset) {
      const timestampMs = brokerTime ? baseTimestampMs : baseTimestampMs + timestampDelta;
      into.push(new BatchRecord(baseOffset + delta, timestampMs, start, cursor));
    }
    cursor.at = end;
    cursor.end = records.length;
  }
  if (cursor.at !== records.length) {
    malformed();
  }
}
