import { moveBytes, setBytes } from "../../../values/byte-writer.js";
import { FieldWriter } from "../../state/fields.js";
import { KeyBytes } from "../../state/key-bytes.js";

// All that the lane knows of one record lies in one buffer, which is cleared for the next record. It is shared by all
// tasks, so nothing in it outlives a synchronous call.

/** A stretch of the scratch buffer: its start and its length in one small integer, which costs no allocation. */
export type Span = number & { readonly isSpan: true };

/** Bytes that outlive a record, such as a column's name. */
export interface Literal {
  /** With a few zeros to spare, as copies go word by word. */
  readonly words: DataView;
  readonly length: number;
  /** Its bytes by eights, the last of which overlap the others. Undefined if it is shorter, or they cannot be compared so. */
  readonly longs: readonly number[] | undefined;
}

/** Thrown, before anything has changed, for a record that is too large for the lane. */
export class NoRoomError extends Error {}

const LENGTH_BITS = 14;
const LONGEST_SPAN_BYTES: number = 2 ** LENGTH_BITS - 1;
/** Spans reach this far. What is only written, as a message is, may go on to the buffer's end. */
const SPANNED_BYTES: number = 2 ** (31 - LENGTH_BITS) - 1;
const SCRATCH_BYTES: number = 8 * SPANNED_BYTES;
const SPARE_BYTES = 8;
/** From this length on, the call into native code is quicker than a loop. */
const LONG_COPY_BYTES = 112;
const NO_ROOM: NoRoomError = new NoRoomError();

/** Past all spans. A message is put together there, in memory that the one before has left in the processor's cache. */
export const OUTGOING_AT: number = SPANNED_BYTES + 1 + SPARE_BYTES;
export const EMPTY = 0 as Span;
export const NO_SPAN = -1 as Span;

export const scratch: FieldWriter = new FieldWriter();
scratch.reserve(SCRATCH_BYTES);

export const bytes: Buffer = scratch.bytes;
export const words: DataView = scratch.words;
const memory: ArrayBufferLike = bytes.buffer;

const outgoingViews: (Uint8Array | undefined)[] = Array.from({ length: 2048 });

let constantsEnd = 0;

export function clearScratch(): void {
  scratch.length = constantsEnd;
}

/** A span that is never cleared. For the top of a module. */
export function constantSpan(text: string): Span {
  clearScratch();
  const span = putText(text);
  constantsEnd = scratch.length;
  return span;
}

export function requireRoom(byteCount: number): void {
  if (scratch.length + byteCount > SPANNED_BYTES) {
    throw NO_ROOM;
  }
}

export function spanOf(start: number, end: number): Span {
  if (end > SPANNED_BYTES || end - start > LONGEST_SPAN_BYTES) {
    throw NO_ROOM;
  }
  return ((start << LENGTH_BITS) | (end - start)) as Span;
}

/** What has been written since `start`. */
export function spanFrom(start: number): Span {
  return spanOf(start, scratch.length);
}

export function startOf(span: Span): number {
  return span >>> LENGTH_BITS;
}

export function lengthOf(span: Span): number {
  return span & LONGEST_SPAN_BYTES;
}

export function endOf(span: Span): number {
  return startOf(span) + lengthOf(span);
}

/** The same as memory. Asking a `Buffer` for a part of itself takes several times as long. */
export function viewFrom(start: number): Uint8Array {
  return new Uint8Array(memory, start, scratch.length - start);
}

/** For what was written from `OUTGOING_AT` on. The usual lengths keep their views, as making one takes as long as the copy. */
export function outgoingView(): Uint8Array {
  const length = scratch.length - OUTGOING_AT;
  if (length >= outgoingViews.length) {
    return viewFrom(OUTGOING_AT);
  }
  outgoingViews[length] ??= viewFrom(OUTGOING_AT);
  return outgoingViews[length];
}

export function textOf(span: Span): string {
  return bytes.toString(undefined, startOf(span), endOf(span));
}

export function keyBytesOf(key: Span): KeyBytes {
  return new KeyBytes(scratch, startOf(key), endOf(key));
}

export function literalOf(content: string | Uint8Array): Literal {
  const source = typeof content === "string" ? Buffer.from(content) : content;
  if (source.length > LONGEST_SPAN_BYTES) {
    throw NO_ROOM;
  }
  const copy = Buffer.allocUnsafe(source.length + SPARE_BYTES);
  copy.fill(0, source.length).set(source);
  const { length } = source;
  return { words: new DataView(copy.buffer, copy.byteOffset, copy.length), length, longs: longsOf(copy, length) };
}

function longsOf(source: Buffer, length: number): number[] | undefined {
  const longs: number[] = [];
  for (let at = 0; at < length && length >= 8; at += 8) {
    longs.push(source.readDoubleLE(Math.min(at, length - 8)));
  }
  // Zero equals its negative, and NaN equals nothing.
  return longs.length > 0 && longs.every((long) => long !== 0 && !Number.isNaN(long)) ? longs : undefined;
}

export function putByte(code: number): void {
  bytes[scratch.length++] = code;
}

/** For text. No eight bytes of UTF-8 read as NaN, so they pass through a double unchanged. */
export function put(span: Span): void {
  const start = startOf(span);
  const length = lengthOf(span);
  const at = scratch.length;
  if (length < 8) {
    words.setInt32(at, words.getInt32(start, true), true);
    words.setInt32(at + 4, words.getInt32(start + 4, true), true);
  } else if (length < LONG_COPY_BYTES) {
    const last = length - 8;
    for (let index = 0; index < last; index += 8) {
      words.setFloat64(at + index, words.getFloat64(start + index, true), true);
    }
    words.setFloat64(at + last, words.getFloat64(start + last, true), true);
  } else {
    moveBytes(bytes, at, start, start + length);
  }
  scratch.length = at + length;
}

export function putLiteral({ words: source, length, longs }: Literal): void {
  const at = scratch.length;
  if (longs === undefined) {
    for (let index = 0; index < length; index += 4) {
      words.setInt32(at + index, source.getInt32(index, true), true);
    }
  } else {
    const last = longs.length - 1;
    for (let index = 0; index < last; index++) {
      words.setFloat64(at + 8 * index, longs[index] as number, true);
    }
    words.setFloat64(at + length - 8, longs[last] as number, true);
  }
  scratch.length = at + length;
}

export function putText(text: string): Span {
  const start = scratch.length;
  requireRoom(text.length);
  scratch.utf8(text);
  return spanFrom(start);
}

/** Returns where they start. A zero follows them, at which every scan of JSON stops. */
export function putBytes(source: Uint8Array): number {
  const start = scratch.length;
  requireRoom(source.length);
  setBytes(bytes, source, start);
  scratch.length += source.length;
  putByte(0);
  return start;
}

export function areEqual(left: Span, right: Span): boolean {
  const length = lengthOf(left);
  if (left === right || length !== lengthOf(right)) {
    return left === right;
  }
  // Times, places and keys differ near their end.
  return endWordOf(left) === endWordOf(right) && matches(startOf(left), words, startOf(right), length);
}

/** Equal for equal spans, and seldom for others that differ near their end, as keys do. */
export function endWordOf(span: Span): number {
  return lengthOf(span) < 5 ? 0 : words.getInt32(endOf(span) - 5, true);
}

export function isLiteral(span: Span, literal: Literal): boolean {
  return lengthOf(span) === literal.length && hasLiteralAt(startOf(span), literal);
}

export function hasLiteralAt(at: number, literal: Literal): boolean {
  const { longs, length } = literal;
  if (longs === undefined) {
    return matches(at, literal.words, 0, length);
  }
  const last = longs.length - 1;
  for (let index = 0; index < last; index++) {
    if (words.getFloat64(at + 8 * index, true) !== longs[index]) {
      return false;
    }
  }
  return words.getFloat64(at + length - 8, true) === longs[last];
}

function matches(at: number, other: DataView, start: number, length: number): boolean {
  const own = words;
  let index = 0;
  for (; index + 4 <= length; index += 4) {
    if (own.getInt32(at + index, true) !== other.getInt32(start + index, true)) {
      return false;
    }
  }
  const difference = own.getInt32(at + index, true) ^ other.getInt32(start + index, true);
  return (difference & ((1 << (8 * (length - index))) - 1)) === 0;
}

/** As `>` on ASCII text. */
export function isGreater(left: Span, right: Span): boolean {
  const leftStart = startOf(left);
  const rightStart = startOf(right);
  const length = Math.min(lengthOf(left), lengthOf(right));
  for (let index = 0; index < length; index++) {
    const difference = (bytes[leftStart + index] as number) - (bytes[rightStart + index] as number);
    if (difference !== 0) {
      return difference > 0;
    }
  }
  return lengthOf(left) > length;
}

/** -1 if the byte is not there. */
export function indexOfByte(code: number, start: number, end: number): number {
  for (let at = start; at < end; at++) {
    if (bytes[at] === code) {
      return at;
    }
  }
  return -1;
}
