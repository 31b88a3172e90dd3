const MAX_BIT_WIDTH = 24;

/**
 * Fills `values` from Parquet's mixture of repeated and bit-packed runs. Throws if the bytes end first. The library's
 * reader can go on for ever on damaged bytes, and has to be watched at a cost.
 */
export function readHybrid(bytes: Buffer, bitWidth: number, values: Int32Array): void {
  if (bitWidth > MAX_BIT_WIDTH) {
    throw new RangeError("the values are too wide");
  }
  let at = 0;
  for (let count = 0; count < values.length; ) {
    let header = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = bytes.readUInt8(at++);
      header += (byte & 0x7f) * 2 ** shift;
    }
    const isPacked = header % 2 === 1;
    const length = Math.floor(header / 2);
    const end = Math.min(values.length, count + (isPacked ? 8 * length : length));
    if (isPacked) {
      unpack(bytes.subarray(at), bitWidth, values.subarray(count, end));
      at += length * bitWidth;
    } else {
      const valueBytes = Math.ceil(bitWidth / 8);
      values.fill(valueBytes === 0 ? 0 : bytes.readUIntLE(at, valueBytes), count, end);
      at += valueBytes;
    }
    count = end;
  }
}

function unpack(bytes: Buffer, bitWidth: number, values: Int32Array): void {
  if (values.length * bitWidth > 8 * bytes.length) {
    throw new RangeError("a run is cut off");
  }
  const mask = (1 << bitWidth) - 1;
  let bits = 0;
  let bitCount = 0;
  let at = 0;
  for (let index = 0; index < values.length; index++) {
    for (; bitCount < bitWidth; bitCount += 8) {
      bits |= (bytes[at++] as number) << bitCount;
    }
    values[index] = bits & mask;
    bits >>>= bitWidth;
    bitCount -= bitWidth;
  }
}
