import { assert } from "../../errors.js";
import { MAX_BATCH_BYTES } from "../../limits.js";
import { MAX_UTF8_BYTES_PER_UNIT, setBytes } from "../../values/byte-writer.js";
import { recycleBuffer, takeBuffer } from "./buffer-pool.js";
import type { Compression } from "./codecs/codec.js";
import { type Compressed, compressRecords } from "./compress.js";
import { type Bytes, exactFieldBytes, leastFieldBytes, putLengthBefore, writeField } from "./fields.js";
import { HEADER_BYTES } from "./layout.js";
import { varintBytes, writeVarint } from "./varint.js";

export type { Bytes };

/** Headers in their wire form. Encode a constant set once and use it for every message. */
export type EncodedHeaders = Uint8Array;

/** With one more, the count still fits one byte, which can be raised in place. */
const MAX_CONSTANT_HEADERS = 62;
const ONE_AS_VARINT = 2;
/** The most that a record's length, attributes, timestamp and offset take. */
const FRAMING_BYTES = 5 + 2 + 5;
const NO_BYTES: Buffer = Buffer.alloc(0);
const NO_HEADERS: EncodedHeaders = Uint8Array.of(0);

export function encodeHeaders(headers: Readonly<Record<string, Bytes>>): EncodedHeaders {
  const entries = Object.entries(headers);
  assert(entries.length <= MAX_CONSTANT_HEADERS, "the count of headers fits one byte");
  const fields = entries.flat();
  const encoded = Buffer.allocUnsafe(fields.reduce((sum: number, field) => sum + exactFieldBytes(field), 1));
  let at = writeVarint(encoded, 0, entries.length);
  for (const field of fields) {
    at = writeField(encoded, at, field);
  }
  return encoded;
}

/** The headers and the name of one more, whose value's field is to follow. */
export function withLastName(headers: EncodedHeaders, name: string): Buffer {
  const encoded = Buffer.concat([headers], headers.length + exactFieldBytes(name));
  encoded[0] = (headers[0] ?? 0) + ONE_AS_VARINT;
  writeField(encoded, headers.length, name);
  return encoded;
}

export interface PartitionWriter {
  /** `lastHeader` follows the constant headers, for the one header whose value differs with every message. */
  add(key: Bytes | null, value: Bytes | null, headers?: EncodedHeaders, lastHeader?: VaryingHeader): void;
  /** For a message whose key, value and headers are in their wire form already. */
  addEncoded(fields: Uint8Array): void;
}

export interface VaryingHeader {
  readonly name: string;
  readonly value: string;
}

/** Records after a blank batch header, which `sealBatch` fills in. */
export interface OpenBatch {
  /** Empty if it is being `compressed` already. */
  readonly bytes: Buffer;
  readonly compressed?: Promise<Compressed> | undefined;
  readonly messageCount: number;
  readonly timestampMs: number;
}

export interface OutboxPartition {
  readonly topic: string;
  readonly partition: number;
  /** At least one, in order. */
  readonly batches: readonly OpenBatch[];
}

interface Totals {
  byteLength: number;
  messageCount: number;
}

interface FullBatch {
  readonly buffer: Buffer;
  readonly end: number;
  readonly count: number;
  readonly compressed?: Promise<Compressed>;
}

class BatchWriter implements PartitionWriter {
  private readonly full: FullBatch[] = [];
  private readonly borrowed: Buffer[] = [];
  private buffer: Buffer = NO_BYTES;
  private end: number = HEADER_BYTES;
  private count: number = 0;

  constructor(
    private readonly totals: Totals,
    private readonly compression: Compression,
  ) {}

  add(key: Bytes | null, value: Bytes | null, headers: EncodedHeaders = NO_HEADERS, lastHeader?: VaryingHeader): void {
    // The attributes and the timestamp delta take a byte each.
    let leastBytes = 2 + varintBytes(this.count) + leastFieldBytes(key) + leastFieldBytes(value) + headers.length;
    if (lastHeader !== undefined) {
      leastBytes += leastFieldBytes(lastHeader.name) + leastFieldBytes(lastHeader.value);
    }
    if (this.end + leastBytes * MAX_UTF8_BYTES_PER_UNIT > this.buffer.length) {
      this.makeRoom(headers.length, [key, value, lastHeader?.name ?? null, lastHeader?.value ?? null]);
    }

    const buffer = this.buffer;
    const start = this.end + varintBytes(leastBytes);
    buffer[start] = 0;
    buffer[start + 1] = 0;
    let at = writeVarint(buffer, start + 2, this.count);
    at = writeField(buffer, at, key);
    at = writeField(buffer, at, value);
    buffer.set(headers, at);
    if (lastHeader === undefined) {
      at += headers.length;
    } else {
      buffer[at] = (headers[0] ?? 0) + ONE_AS_VARINT;
      at = writeField(buffer, at + headers.length, lastHeader.name);
      at = writeField(buffer, at, lastHeader.value);
    }
    this.finishRecord(putLengthBefore(buffer, this.end, start, at));
  }

  addEncoded(fields: Uint8Array): void {
    if (this.end + FRAMING_BYTES + fields.length > this.buffer.length) {
      this.makeRoom(fields.length, []);
    }
    const { buffer, count } = this;
    let at = writeVarint(buffer, this.end, 2 + varintBytes(count) + fields.length);
    buffer[at] = 0;
    buffer[at + 1] = 0;
    at = writeVarint(buffer, at + 2, count);
    setBytes(buffer, fields, at);
    this.finishRecord(at + fields.length);
  }

  batches(timestampMs: number): OpenBatch[] {
    this.finishBatch();
    return this.full.map(({ buffer, end, count, compressed }) => ({
      bytes: buffer.subarray(0, end),
      compressed,
      messageCount: count,
      timestampMs,
    }));
  }

  release(): void {
    this.finishBatch();
    for (const { buffer } of this.full.splice(0)) {
      recycleBuffer(buffer);
    }
    this.borrowed.splice(0).forEach(recycleBuffer);
  }

  private finishRecord(end: number): void {
    this.totals.byteLength += end - this.end;
    this.totals.messageCount++;
    this.end = end;
    this.count++;
  }

  /** Buffers start small and grow, so that a write to hundreds of partitions does not take a megabyte for each. */
  private makeRoom(encodedBytes: number, fields: readonly (Bytes | null)[]): void {
    const recordBytes = fields.reduce(
      (sum: number, field) => sum + exactFieldBytes(field),
      FRAMING_BYTES + encodedBytes,
    );
    if (this.end + recordBytes > MAX_BATCH_BYTES) {
      this.finishBatch(this.compression);
    }
    const neededBytes = this.end + recordBytes;
    if (neededBytes > this.buffer.length) {
      const larger = takeBuffer(this.full.length > 0 ? Math.max(neededBytes, MAX_BATCH_BYTES) : neededBytes);
      this.buffer.copy(larger, 0, 0, this.end);
      recycleBuffer(this.buffer);
      this.buffer = larger;
    }
  }

  private finishBatch(compression: Compression = "none"): void {
    if (this.count > 0) {
      const batch = { buffer: this.buffer, end: this.end, count: this.count };
      this.full.push(compression === "none" ? batch : this.compressedEarly(batch, compression));
      this.buffer = NO_BYTES;
      this.end = HEADER_BYTES;
      this.count = 0;
    }
  }

  /** Its buffer serves again at once, and its codec does not take all cores at the commit. */
  private compressedEarly({ buffer, end, count }: FullBatch, compression: Compression): FullBatch {
    // What lives until the commit would be freed only by a full garbage collection.
    const borrow = (size: number): Buffer => {
      const borrowed = takeBuffer(size);
      this.borrowed.push(borrowed);
      return borrowed;
    };
    const compressed = compressRecords(buffer.subarray(0, end), compression, borrow).then((result) => {
      if (result.codecId !== 0) {
        recycleBuffer(buffer);
      }
      return result;
    });
    // Its failure is met when the batch is sealed.
    compressed.catch(() => {});
    return { buffer: NO_BYTES, end: 0, count, compressed };
  }
}

/** The messages of one write, laid straight into record batches. A log may recycle its buffers: write it once. */
export class Outbox {
  private readonly writers: Map<string, Map<number, BatchWriter>> = new Map();
  private readonly totals: Totals = { byteLength: 0, messageCount: 0 };
  private released: boolean = false;

  /** With a `compression`, it is only for the producer that named it. */
  constructor(
    readonly timestampMs: number,
    private readonly compression: Compression = "none",
  ) {}

  to(topic: string, partition: number): PartitionWriter {
    assert(!this.released, "an outbox is not filled after it was written");
    let ofTopic = this.writers.get(topic);
    if (ofTopic === undefined) {
      ofTopic = new Map();
      this.writers.set(topic, ofTopic);
    }
    let writer = ofTopic.get(partition);
    if (writer === undefined) {
      writer = new BatchWriter(this.totals, this.compression);
      ofTopic.set(partition, writer);
    }
    return writer;
  }

  get byteLength(): number {
    return this.totals.byteLength;
  }

  get messageCount(): number {
    return this.totals.messageCount;
  }

  /** For logs: the partitions that have messages. */
  partitions(): OutboxPartition[] {
    assert(!this.released, "an outbox is written once");
    const all = [...this.writers].flatMap(([topic, ofTopic]) =>
      [...ofTopic].map(([partition, writer]) => ({ topic, partition, batches: writer.batches(this.timestampMs) })),
    );
    return all.filter(({ batches }) => batches.length > 0);
  }

  /** For logs: recycles the buffers. Call it only when no write or compression can still be reading them. */
  release(): void {
    this.released = true;
    for (const ofTopic of this.writers.values()) {
      for (const writer of ofTopic.values()) {
        writer.release();
      }
    }
  }
}
