const BITS_PER_HASH = 32;
const WORD_BITS = 32;

/** A set of hashes, behind a bit field that is small enough for the processor's cache. */
export class HashFilter {
  private readonly hashes: ReadonlySet<number>;
  private readonly words: Int32Array;

  constructor(hashes: Int32Array) {
    this.hashes = new Set(hashes);
    this.words = new Int32Array(2 ** Math.ceil(Math.log2(1 + (hashes.length * BITS_PER_HASH) / WORD_BITS)));
    for (const hash of hashes) {
      // Three bits of one word, so that a small field lets few strangers through. A shift uses five bits of its count.
      const word = hash & (this.words.length - 1);
      this.words[word] =
        (this.words[word] as number) | (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
    }
  }

  /** The indexes of the candidates that are in the set. */
  matches(candidates: Int32Array): number[] {
    return nominate(candidates, this.words).filter((index) => this.hashes.has(candidates[index] as number));
  }
}

/** Every row of the table passes here, for every batch. */
function nominate(candidates: Int32Array, words: Int32Array): number[] {
  const mask = words.length - 1;
  const nominees: number[] = [];
  for (let index = 0; index < candidates.length; index++) {
    const hash = candidates[index] as number;
    const word = words[hash & mask] as number;
    if (((word >> (hash >>> 27)) & (word >> (hash >>> 22)) & (word >> (hash >>> 17)) & 1) !== 0) {
      nominees.push(index);
    }
  }
  return nominees;
}
