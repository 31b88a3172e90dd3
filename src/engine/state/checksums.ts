import { xxh32 } from "../../values/hash.js";

// A value on the disk ends in a checksum of its key and itself: seven bits to a character, so that it is still text.
const CHECKSUM_LENGTH = 5;

const scratch: Buffer = Buffer.allocUnsafeSlow(64 * 1024);

/** Bytes that are returned hold only until the next call. */
export function withChecksum(key: string, value: string | Buffer): string | Buffer {
  const checksum = checksumOf(key, value);
  if (typeof value === "string") {
    return value + checksum;
  }
  const length = value.length + CHECKSUM_LENGTH;
  const bytes = length <= scratch.length ? scratch.subarray(0, length) : Buffer.allocUnsafe(length);
  bytes.set(value);
  for (let index = 0; index < CHECKSUM_LENGTH; index++) {
    bytes[value.length + index] = checksum.charCodeAt(index);
  }
  return bytes;
}

/** Undefined if the checksum is wrong. */
export function withoutChecksum(key: string, stored: string): string | undefined {
  const value = stored.slice(0, -CHECKSUM_LENGTH);
  return stored.endsWith(checksumOf(key, value)) ? value : undefined;
}

function checksumOf(key: string, value: string | Buffer): string {
  const hash = xxh32(value, xxh32(key, 0));
  return String.fromCharCode(hash & 127, (hash >>> 7) & 127, (hash >>> 14) & 127, (hash >>> 21) & 127, hash >>> 28);
}
