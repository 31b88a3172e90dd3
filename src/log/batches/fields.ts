import { writeShortAscii } from "../../values/byte-writer.js";
import { varintBytes, writeVarint } from "./varint.js";

export type Bytes = string | Uint8Array;

/** The size of a field with its length, if its text is ASCII. Other text takes up to three times as much. */
export function leastFieldBytes(field: Bytes | null): number {
  return field === null ? 1 : varintBytes(field.length) + field.length;
}

export function exactFieldBytes(field: Bytes | null): number {
  if (typeof field !== "string") {
    return leastFieldBytes(field);
  }
  const size = Buffer.byteLength(field);
  return varintBytes(size) + size;
}

/** Writes the field's length and bytes, and returns the position after them. The caller has made room. */
export function writeField(buffer: Buffer, at: number, field: Bytes | null): number {
  if (field === null) {
    return writeVarint(buffer, at, -1);
  }
  const start = writeVarint(buffer, at, field.length);
  if (typeof field !== "string") {
    buffer.set(field, start);
    return start + field.length;
  }
  if (writeShortAscii(buffer, start, field)) {
    return start + field.length;
  }
  const size = buffer.write(field, start);
  return size === field.length ? start + size : putLengthBefore(buffer, at, start, start + size);
}

/**
 * Writes the length of the bytes from `start` to `end` at `at`, and returns their new end. Room for the length was
 * guessed before the text was encoded, which saves a pass over it. In the rare case that it is short, the bytes move.
 */
export function putLengthBefore(buffer: Buffer, at: number, start: number, end: number): number {
  const size = end - start;
  const properStart = at + varintBytes(size);
  if (properStart !== start) {
    buffer.copyWithin(properStart, start, end);
  }
  writeVarint(buffer, at, size);
  return properStart + size;
}
