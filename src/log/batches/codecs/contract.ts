export interface Codec {
  /** In pieces, which the caller joins where it needs them. */
  compress(bytes: Buffer): Promise<Buffer[]>;
  /** Rejects data that is corrupt, or that expands past `maxBytes`, without taking that much more memory. */
  decompress(bytes: Buffer, maxBytes: number): Promise<Buffer>;
}

export function checkExpansion(expandedBytes: number, maxBytes: number): void {
  if (expandedBytes > maxBytes) {
    throw new Error(`it expands past the limit of ${maxBytes} bytes`);
  }
}
