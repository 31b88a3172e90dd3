import { sumOf } from "../../values/collections.js";
import { COMPRESSIONS, type Compression, loadCodec } from "./codecs/codec.js";
import { HEADER_BYTES } from "./layout.js";

/** Records after the header that they had. */
export interface Compressed {
  readonly bytes: Buffer;
  readonly codecId: number;
}

/** Each batch names its own codec, so one that does not shrink keeps its bytes, and with that its size limit. */
export async function compressRecords(
  bytes: Buffer,
  compression: Compression,
  allocate: (size: number) => Buffer = Buffer.allocUnsafe,
): Promise<Compressed> {
  if (compression !== "none") {
    const codec = await loadCodec(compression);
    const pieces = [bytes.subarray(0, HEADER_BYTES), ...(await codec.compress(bytes.subarray(HEADER_BYTES)))];
    const size = sumOf(pieces, ({ length }) => length);
    if (size < bytes.length) {
      const compressed = allocate(size).subarray(0, size);
      let at = 0;
      for (const piece of pieces) {
        at += piece.copy(compressed, at);
      }
      return { bytes: compressed, codecId: COMPRESSIONS.indexOf(compression) };
    }
  }
  return { bytes, codecId: 0 };
}
