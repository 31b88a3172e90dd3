const SIZES_BYTES: readonly number[] = [4_000, 64_000, 256_000, 1_000_000];
const MAX_POOLED_BYTES: number = 32 * 1024 * 1024;

const free: Map<number, Buffer[]> = new Map(SIZES_BYTES.map((size) => [size, []]));
let pooledBytes = 0;

/** A buffer of at least that size, with any content. */
export function takeBuffer(minimumBytes: number): Buffer {
  const size = SIZES_BYTES.find((candidate) => candidate >= minimumBytes) ?? minimumBytes;
  const pooled = free.get(size)?.pop();
  if (pooled === undefined) {
    return Buffer.allocUnsafeSlow(size);
  }
  pooledBytes -= size;
  return pooled;
}

/** Nothing may read or write the buffer afterwards. */
export function recycleBuffer(buffer: Buffer): void {
  const list = free.get(buffer.length);
  if (list !== undefined && pooledBytes + buffer.length <= MAX_POOLED_BYTES) {
    list.push(buffer);
    pooledBytes += buffer.length;
  }
}
