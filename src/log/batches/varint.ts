/** The size of a length or count (-1 or more) as a zigzag varint. */
export function varintBytes(value: number): number {
  if (value < 0x40) {
    return 1;
  }
  if (value < 0x2000) {
    return 2;
  }
  if (value < 0x10_0000) {
    return 3;
  }
  return value < 0x800_0000 ? 4 : 5;
}

/** Returns the position after the varint. */
export function writeVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = ((value << 1) ^ (value >> 31)) >>> 0;
  while (rest >= 0x80) {
    bytes[at++] = rest | 0x80;
    rest >>>= 7;
  }
  bytes[at] = rest;
  return at + 1;
}
