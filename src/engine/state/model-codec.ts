import type { ByteWriter } from "../../values/byte-writer.js";

const OFFSET_BITS = 11;
const MODEL_BYTES: number = 2 ** OFFSET_BITS;
const FAR_BYTES: number = MODEL_BYTES;
/** Each value that joins the model comes so many times later than the one before. */
const SAMPLE_FACTOR = 64;
const TABLE_BITS = 12;
const WORD_BYTES = 4;
/** Copies go by two words, and so read and write past their end. */
export const SPARE_BYTES = 8;
const LITERAL_BITS = 7;
const MATCH_AT: number = LITERAL_BITS + OFFSET_BITS;
const LONGEST_MATCH: number = 2 ** (24 - MATCH_AT) - 1;
/** So no step begins with 0x7f or 0xff: see `copyText`. */
const LONGEST_LITERAL = 126;
/** A literal's length, and a match's offset and length. The literal follows them. */
const STEP_BYTES = 3;
const END_MARK = 0;

/**
 * Packs values that resemble a model, as a task's rows resemble a few of them: they share the column names and most of
 * their times. A packed value is literal bytes and stretches of the model, in turn. A general compressor finds nothing
 * in a few hundred bytes, and a native one with a dictionary takes longer to call than this takes to run.
 */
export class ModelCodec {
  private readonly model = new DataView(new ArrayBuffer(MODEL_BYTES + SPARE_BYTES));
  /** It begins with a word of zeros, at which the offsets point that are not set. */
  private modelLength: number = WORD_BYTES;
  private packedCount = 0;
  private nextSample = 0;
  /** By the hash of a word, where the model has it. */
  private readonly offsets = new Uint16Array(2 ** TABLE_BITS);

  /** The value is UTF-8. */
  pack(value: ByteWriter, into: ByteWriter, start: number = 0): void {
    const { model, offsets } = this;
    const end = value.length;
    if (this.packedCount++ === this.nextSample) {
      this.learn(value, start);
    }
    value.reserve(SPARE_BYTES);
    into.reserve(2 * (end - start) + STEP_BYTES + SPARE_BYTES);
    const source = value.words;
    const target = into.words;
    let written = into.length;
    for (let at = start; at < end; ) {
      const literalStart = at;
      const literalEnd = Math.min(end, at + LONGEST_LITERAL);
      let offset = 0;
      // Every word is tried, and a match then takes in the bytes before it. Past the model's end little matches.
      const stride = at - start < FAR_BYTES ? WORD_BYTES : LONGEST_LITERAL;
      for (; at < literalEnd; at += stride) {
        const word = source.getInt32(at, true);
        offset = offsets[hashOf(word)] as number;
        if (model.getInt32(offset, true) === word) {
          break;
        }
      }
      at = Math.min(at, literalEnd);
      if (at - literalStart >= WORD_BYTES && offset >= WORD_BYTES) {
        const difference = source.getInt32(at - WORD_BYTES, true) ^ model.getInt32(offset - WORD_BYTES, true);
        const equalBytes = Math.clz32(difference) >>> 3;
        at -= equalBytes;
        offset -= equalBytes;
      }
      const matchLength = this.matchLength(source, at, offset, end);
      target.setInt32(written, (at - literalStart) | (offset << LITERAL_BITS) | (matchLength << MATCH_AT), true);
      written = copyText(source, literalStart, at - literalStart, target, written + STEP_BYTES);
      at += matchLength;
    }
    target.setUint8(written, END_MARK);
    into.length = written + 1;
  }

  /** The source must have `SPARE_BYTES` after `end`. */
  unpack(source: DataView, start: number, end: number, into: ByteWriter): void {
    for (let at = start; at + 1 < end; ) {
      const step = source.getInt32(at, true);
      const literalLength = step & (2 ** LITERAL_BITS - 1);
      const offset = (step >>> LITERAL_BITS) & (MODEL_BYTES - 1);
      const matchLength = (step >>> MATCH_AT) & LONGEST_MATCH;
      into.reserve(LONGEST_LITERAL + LONGEST_MATCH + SPARE_BYTES);
      const written = copyText(source, at + STEP_BYTES, literalLength, into.words, into.length);
      into.length = copyText(this.model, offset, matchLength, into.words, written);
      at += STEP_BYTES + literalLength;
    }
  }

  /** The model only grows, so what has been packed stays readable. */
  private learn({ bytes, length }: ByteWriter, start: number): void {
    const room = new Uint8Array(this.model.buffer, this.modelLength, MODEL_BYTES - this.modelLength);
    const first = this.modelLength;
    this.modelLength += bytes.copy(room, 0, start, length);
    for (let at = this.modelLength - WORD_BYTES; at >= first; at--) {
      this.offsets[hashOf(this.model.getInt32(at, true))] = at;
    }
    this.nextSample = this.packedCount * SAMPLE_FACTOR;
  }

  private matchLength(source: DataView, at: number, offset: number, end: number): number {
    const limit = Math.min(LONGEST_MATCH, end - at, this.modelLength - offset);
    for (let length = 0; length < limit; length += WORD_BYTES) {
      const difference = source.getInt32(at + length, true) ^ this.model.getInt32(offset + length, true);
      if (difference !== 0) {
        const equalBytes = (31 - Math.clz32(difference & -difference)) >>> 3;
        return Math.min(limit, length + equalBytes);
      }
    }
    return limit;
  }
}

function hashOf(word: number): number {
  return Math.imul(word, 0x9e3779b1) >>> (32 - TABLE_BITS);
}

/**
 * Returns the position after the copy. Only a NaN could change on its way through a double, and then only in its seventh
 * byte. That would have to be 0xf0 or more before 0x7f or 0xff, and no character of UTF-8 goes on or ends that way.
 */
function copyText(source: DataView, start: number, length: number, target: DataView, at: number): number {
  for (let index = 0; index < length; index += 2 * WORD_BYTES) {
    target.setFloat64(at + index, source.getFloat64(start + index, true), true);
  }
  return at + length;
}
