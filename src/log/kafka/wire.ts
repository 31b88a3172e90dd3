import { readInt64, writeInt64 } from "../batches/layout.js";

const CHUNK_BYTES = 2048;

/** Writes a request as a list of buffers, so that record batches reach the socket without being copied. */
export class WireWriter {
  private readonly parts: Buffer[] = [];
  private chunk: Buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  private start: number = 0;
  private end: number = 0;

  int8(value: number): this {
    const at = this.reserve(1);
    this.chunk.writeInt8(value, at);
    return this;
  }

  int16(value: number): this {
    const at = this.reserve(2);
    this.chunk.writeInt16BE(value, at);
    return this;
  }

  int32(value: number): this {
    const at = this.reserve(4);
    this.chunk.writeInt32BE(value, at);
    return this;
  }

  int64(value: number): this {
    const at = this.reserve(8);
    writeInt64(this.chunk, at, value);
    return this;
  }

  string(value: string | null): this {
    if (value === null) {
      return this.int16(-1);
    }
    const size = Buffer.byteLength(value);
    const at = this.int16(size).reserve(size);
    this.chunk.write(value, at);
    return this;
  }

  bytes(value: Buffer): this {
    this.int32(value.length).cut();
    this.parts.push(value);
    return this;
  }

  array<Item>(items: readonly Item[], write: (item: Item) => void): this {
    this.int32(items.length);
    for (const item of items) {
      write(item);
    }
    return this;
  }

  finish(): Buffer[] {
    this.cut();
    return this.parts;
  }

  private reserve(size: number): number {
    if (this.end + size > this.chunk.length) {
      this.cut();
      this.chunk = Buffer.allocUnsafe(Math.max(size, CHUNK_BYTES));
      this.start = 0;
      this.end = 0;
    }
    this.end += size;
    return this.end - size;
  }

  private cut(): void {
    if (this.end > this.start) {
      this.parts.push(this.chunk.subarray(this.start, this.end));
      this.start = this.end;
    }
  }
}

const NO_BYTES: Buffer = Buffer.alloc(0);

/** Reads null as empty. */
export class WireReader {
  private at: number = 0;

  constructor(private readonly buffer: Buffer) {}

  /** Returns where the skipped bytes start. */
  skip(size: number): number {
    this.at += size;
    return this.at - size;
  }

  int16(): number {
    return this.buffer.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.skip(4));
  }

  int64(): number {
    return readInt64(this.buffer, this.skip(8));
  }

  string(): string {
    return this.buffer.toString("utf8", this.skip(Math.max(this.int16(), 0)), this.at);
  }

  bytes(): Buffer {
    const size = this.int32();
    return size <= 0 ? NO_BYTES : this.buffer.subarray(this.skip(size), this.at);
  }

  array<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let left = this.int32(); left > 0; left--) {
      items.push(read());
    }
    return items;
  }
}

/** A request whose body and response we lay out ourselves. */
export interface WireRequest<Response> {
  readonly apiKey: number;
  readonly version: number;
  write(writer: WireWriter): void;
  read(reader: WireReader): { response: Response; throttleMs: number };
}
