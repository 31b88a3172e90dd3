import { compress, uncompress, uncompressSync } from "snappy";
import { sumOf } from "../../../values/collections.js";
import { type Codec, checkExpansion } from "./contract.js";

// Java clients frame their blocks as the xerial library does. librdkafka writes one raw block.
const XERIAL_MAGIC: Buffer = Buffer.from("\x82SNAPPY\0", "latin1");
const XERIAL_HEADER: Buffer = Buffer.concat([XERIAL_MAGIC, Buffer.from([0, 0, 0, 1, 0, 0, 0, 1])]);
const MAX_PREAMBLE_BYTES = 5;
/** A Java reader, and so the broker, allocates a block's size for each batch. */
const BLOCK_BYTES = 256 * 1024;
/** Less expands in less time than a trip to the thread pool takes. */
const LEAST_POOLED_BYTES = 128 * 1024;

/** Buffers that the library owns are freed late, which doubles the peak memory. */
const COPIED = { asBuffer: true, copyOutputData: true } as const;

export const snappyCodec: Codec = {
  async compress(bytes: Buffer): Promise<Buffer[]> {
    const compressing: Promise<Buffer>[] = [];
    for (let start = 0; start === 0 || start < bytes.length; start += BLOCK_BYTES) {
      compressing.push(compress(bytes.subarray(start, start + BLOCK_BYTES), COPIED));
    }
    const blocks = await Promise.all(compressing);
    return [XERIAL_HEADER, ...blocks.flatMap((block) => [lengthOf(block), block])];
  },

  async decompress(bytes: Buffer, maxBytes: number): Promise<Buffer> {
    const blocks = bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC) ? xerialBlocks(bytes) : [bytes];
    const expandedBytes = sumOf(blocks, (block) => declaredBytes(block));
    checkExpansion(expandedBytes, maxBytes);
    const block = blocks.length === 1 ? (blocks[0] as Buffer) : asOneBlock(blocks, expandedBytes);
    return (expandedBytes < LEAST_POOLED_BYTES ? uncompressSync(block, COPIED) : uncompress(block, COPIED)) as Buffer;
  },
};

function lengthOf(block: Buffer): Buffer {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(block.length);
  return length;
}

function xerialBlocks(bytes: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER.length; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32BE(at);
    if (end > bytes.length) {
      throw new Error("a block is cut off");
    }
    blocks.push(bytes.subarray(at + 4, end));
    at = end;
  }
  return blocks;
}

/** A block is its expanded size, and then steps that refer only backwards. So blocks can be joined unexpanded. */
function asOneBlock(blocks: readonly Buffer[], expandedBytes: number): Buffer {
  const preamble: number[] = [];
  let rest = expandedBytes;
  for (; rest >= 0x80; rest >>>= 7) {
    preamble.push((rest & 0x7f) | 0x80);
  }
  const steps = blocks.map((block) => block.subarray(block.findIndex((byte) => byte < 0x80) + 1));
  return Buffer.concat([Buffer.from([...preamble, rest]), ...steps]);
}

function declaredBytes(block: Buffer): number {
  let size = 0;
  for (const [index, byte] of block.subarray(0, MAX_PREAMBLE_BYTES).entries()) {
    size += (byte & 0x7f) * 0x80 ** index;
    if (byte < 0x80) {
      return size;
    }
  }
  throw new Error("a block has no length");
}
