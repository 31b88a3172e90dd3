import { randomInt } from "node:crypto";
import type { ByteWriter } from "../../values/byte-writer.js";

/** It keeps chosen keys from colliding. */
const SEED: number = randomInt(2 ** 30);

/** A business key as UTF-8 in a writer. It becomes a string only where one is needed. */
export class KeyBytes {
  readonly hash: number;
  private text: string | undefined = undefined;

  constructor(
    readonly source: ByteWriter,
    readonly start: number,
    readonly end: number,
  ) {
    this.hash = hashOfKey(source.bytes, start, end);
  }

  toString(): string {
    this.text ??= this.source.bytes.toString(undefined, this.start, this.end);
    return this.text;
  }
}

export type Key = string | KeyBytes;

export function writeKey(target: ByteWriter, key: Key): void {
  if (typeof key === "string") {
    target.utf8(key);
  } else {
    target.append(key.source, key.start, key.end);
  }
}

/** FNV-1a, for this process alone. */
export function hashOfKey(bytes: Uint8Array, start: number, end: number): number {
  let hash = SEED;
  for (let at = start; at < end; at++) {
    hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  }
  return hash;
}
