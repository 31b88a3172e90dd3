import xxhash from "xxhash-wasm";

const hasher = await xxhash();

/** XXH64 of the text's UTF-8 bytes with seed 0, as 16 hexadecimal digits. */
export function xxh64(text: string): string {
  return hasher.h64ToString(text);
}

export function xxh64Bytes(bytes: Uint8Array, seed: bigint): bigint {
  return hasher.h64Raw(bytes, seed);
}
