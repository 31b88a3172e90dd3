export const MAX_UTF8_BYTES_PER_UNIT = 3;
const FIRST_SIZE_BYTES = 256;
/** Up to this length, a loop is quicker than the call into native code. */
const SHORT_LENGTH = 24;
/** A writer that one huge value has enlarged gives the room back. */
const LARGEST_IDLE_BYTES: number = 4 * 1024 * 1024;

/** The engine looks up a typed array's method anew at each call, which takes as long as a short copy. */
const { set, copyWithin } = Uint8Array.prototype;

export function setBytes(target: Uint8Array, source: Uint8Array, at: number): void {
  set.call(target, source, at);
}

export function moveBytes(bytes: Uint8Array, at: number, start: number, end: number): void {
  copyWithin.call(bytes, at, start, end);
}

/** A buffer that grows as it is written, and is used again and again, so that the work leaves no garbage. */
export class ByteWriter {
  bytes: Buffer = Buffer.allocUnsafeSlow(FIRST_SIZE_BYTES);
  /** The same memory, for work on several bytes at a time. */
  words: DataView = new DataView(this.bytes.buffer);
  length = 0;
  private memory: ArrayBufferLike = this.bytes.buffer;

  /** Views of what was written must not be used afterwards. */
  reset(): void {
    this.length = 0;
    if (this.bytes.length > LARGEST_IDLE_BYTES) {
      this.resize(FIRST_SIZE_BYTES);
    }
  }

  byte(code: number): void {
    this.reserve(1);
    this.bytes[this.length++] = code;
  }

  utf8(text: string): void {
    this.reserve(
      text.length > LARGEST_IDLE_BYTES / 8 ? Buffer.byteLength(text) : text.length * MAX_UTF8_BYTES_PER_UNIT,
    );
    const isWritten = writeShortAscii(this.bytes, this.length, text);
    this.length += isWritten ? text.length : this.bytes.write(text, this.length);
  }

  copy(source: Buffer, start: number, end: number): void {
    this.reserve(end - start);
    this.length += copyBytes(source, start, end, this.bytes, this.length);
  }

  /** As `copy`, and several times quicker for a few hundred bytes. */
  append(source: ByteWriter, start: number, end: number): void {
    this.reserve(end - start);
    if (end - start > 4 * SHORT_LENGTH) {
      setBytes(this.bytes, new Uint8Array(source.memory, start, end - start), this.length);
    } else {
      copyWords(source.words, start, end, this.words, this.length);
    }
    this.length += end - start;
  }

  view(start: number = 0): Buffer {
    return this.bytes.subarray(start, this.length);
  }

  toString(): string {
    return this.bytes.toString(undefined, 0, this.length);
  }

  reserve(byteCount: number): void {
    if (this.length + byteCount > this.bytes.length) {
      this.resize(Math.max(this.length + byteCount, 2 * this.bytes.length));
    }
  }

  private resize(size: number): void {
    const resized = Buffer.allocUnsafeSlow(size);
    this.bytes.copy(resized, 0, 0, this.length);
    this.bytes = resized;
    this.memory = resized.buffer;
    this.words = new DataView(this.memory);
  }
}

/** The caller has made room. */
export function copyWords(source: DataView, start: number, end: number, target: DataView, at: number): void {
  const distance = at - start;
  let next = start;
  for (; next + 4 <= end; next += 4) {
    target.setInt32(next + distance, source.getInt32(next, true), true);
  }
  for (; next < end; next++) {
    target.setUint8(next + distance, source.getUint8(next));
  }
}

/** Returns the number of bytes. The caller has made room. */
function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): number {
  if (end - start > 2 * SHORT_LENGTH) {
    return source.copy(target, at, start, end);
  }
  for (let index = start; index < end; index++) {
    target[at + index - start] = source[index] as number;
  }
  return end - start;
}

/** False if the text is long or not ASCII, and so is for native code to write. The caller has made room. */
export function writeShortAscii(target: Buffer, at: number, text: string): boolean {
  if (text.length > SHORT_LENGTH) {
    return false;
  }
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 0x80) {
      return false;
    }
    target[at + index] = code;
  }
  return true;
}
