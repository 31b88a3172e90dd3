import xxhash from "xxhash-wasm";

const hasher = await xxhash();

const digest = Buffer.alloc(8);
const digestView = new DataView(digest.buffer, digest.byteOffset);

/** XXH64 of the text's UTF-8 bytes with seed 0, as 16 hexadecimal digits. */
export function xxh64(text: string): string {
  // Printing a bigint takes longer than hashing a row.
  digestView.setBigUint64(0, hasher.h64(text));
  return digest.toString("hex");
}

export function xxh64Bytes(bytes: Uint8Array, seed: bigint): bigint {
  return hasher.h64Raw(bytes, seed);
}

/** Text and its UTF-8 bytes have the same hash. */
export function xxh32(data: string | Uint8Array, seed: number): number {
  return typeof data === "string" ? hasher.h32(data, seed) : hasher.h32Raw(data, seed);
}
