import { compress, decompress, init } from "@bokuweb/zstd-wasm";
import { type Codec, checkExpansion, joined } from "./contract.js";

// https://www.rfc-editor.org/rfc/rfc8878#name-zstandard-frames
const FRAME_MAGIC = 0xfd2fb528;
const CHECKSUM_FLAG = 0x04;
const SINGLE_SEGMENT_FLAG = 0x20;
const REPEAT_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const MAX_BLOCK_BYTES: number = 128 * 1024;

/** Kafka's default. */
const LEVEL = 3;

interface Frame {
  readonly bytes: Buffer;
  /** The declared size. Java clients stream and declare none: then the most that the blocks can hold. */
  readonly boundBytes: number;
}

export async function openZstdCodec(): Promise<Codec> {
  await init();
  return {
    async compress(bytes: Buffer): Promise<Buffer> {
      return asBuffer(compress(bytes, LEVEL));
    },

    async decompress(bytes: Buffer, maxBytes: number): Promise<Buffer> {
      const frames: Frame[] = [];
      let boundBytes = 0;
      for (let at = 0; at < bytes.length; ) {
        const frame = firstFrame(bytes.subarray(at));
        frames.push(frame);
        at += frame.bytes.length;
        boundBytes += frame.boundBytes;
        checkExpansion(boundBytes, maxBytes);
      }
      return joined(frames.map(expand));
    },
  };
}

function expand(frame: Frame): Buffer {
  try {
    return asBuffer(decompress(frame.bytes, { defaultHeapSize: frame.boundBytes }));
  } catch (cause) {
    throw new Error("a frame is corrupt", { cause });
  }
}

function firstFrame(bytes: Buffer): Frame {
  if (bytes.readUInt32LE(0) !== FRAME_MAGIC) {
    throw new Error("it is not a frame");
  }
  const flags = bytes.readUInt8(4);
  const singleSegment = (flags & SINGLE_SEGMENT_FLAG) !== 0;
  const dictionaryBytes = (1 << (flags & 0x03)) >> 1;
  const sizeBytes = flags >> 6 === 0 ? Number(singleSegment) : 1 << (flags >> 6);
  const sizeAt = 5 + (singleSegment ? 0 : 1) + dictionaryBytes;

  let at = sizeAt + sizeBytes;
  let blocksBound = 0;
  for (let last = false; !last; ) {
    const header = bytes.readUIntLE(at, 3);
    const type = (header >> 1) & 0x03;
    const size = header >> 3;
    last = (header & 1) === 1;
    blocksBound += type === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : size;
    at += 3 + (type === REPEAT_BLOCK ? 1 : size);
  }
  return {
    bytes: bytes.subarray(0, at + (flags & CHECKSUM_FLAG ? 4 : 0)),
    boundBytes: sizeBytes === 0 ? blocksBound : declaredBytes(bytes, sizeAt, sizeBytes),
  };
}

function declaredBytes(bytes: Buffer, at: number, sizeBytes: number): number {
  if (sizeBytes === 8) {
    return Number(bytes.readBigUInt64LE(at));
  }
  return bytes.readUIntLE(at, sizeBytes) + (sizeBytes === 2 ? 256 : 0);
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
