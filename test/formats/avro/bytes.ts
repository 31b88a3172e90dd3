/** Avro's zigzag varint, written out here so that the tests do not rest on the code under test. */
export function long(value: number | bigint): Buffer {
  let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
  const bytes: number[] = [];
  for (; rest > 127n; rest >>= 7n) {
    bytes.push(Number(rest & 127n) | 128);
  }
  return Buffer.of(...bytes, Number(rest));
}

export const sized = (content: string | Buffer) =>
  Buffer.concat([long(Buffer.byteLength(content)), Buffer.from(content)]);

export const framed = (id: number, ...parts: Buffer[]) => Buffer.concat([Buffer.of(0, 0, 0, 0, id), ...parts]);

export const record = (name: string, types: Record<string, unknown>) => ({
  type: "record",
  name,
  fields: Object.entries(types).map(([field, type]) => ({ name: field, type })),
});
