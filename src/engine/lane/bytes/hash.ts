import { bytes, type Span, scratch, spanFrom, words } from "./scratch.js";

// XXH64 with seed 0, as `values/hash.ts` gives it, on bytes where they lie. Handing them to the library takes longer than
// hashing them. The engine computes in 64 bits, and makes no bigints, only in steps that first read all their operands
// from such arrays, then shift by constants, and store the result in one.
const PRIME_1 = 0x9e3779b185ebca87n;
const PRIME_2 = 0xc2b2ae3d27d4eb4fn;
const PRIME_3 = 0x165667b19e3779f9n;
const PRIME_4 = 0x85ebca77c2b2ae63n;
const PRIME_5 = 0x27d4eb2f165667c5n;

const FIRST_IN_LANES: BigUint64Array = BigUint64Array.of(PRIME_1 + PRIME_2, PRIME_2, 0n, -PRIME_1);

const LANES = 4;
const STRIPE_BYTES: number = 8 * LANES;
/** Registers, after those of the lanes. */
const HASH = 4;
const SPARE = 5;

const registers = new BigUint64Array(6);
const halves = new Int32Array(registers.buffer);
const longs = new BigUint64Array(bytes.buffer, 0, bytes.length >>> 3);
const HEX_DIGITS: Buffer = Buffer.from("0123456789abcdef");
const HEX_PAIRS: Uint16Array = Uint16Array.from(
  { length: 256 },
  (_, code) => ((HEX_DIGITS[code >>> 4] as number) << 8) | (HEX_DIGITS[code & 15] as number),
);

/** Returns where the bytes that are to be hashed start. */
export function startHash(): number {
  scratch.length = (scratch.length + 7) & ~7;
  return scratch.length;
}

/** Replaces what has been written since `startHash` by its hash, in hexadecimal digits. */
export function replaceByHash(start: number): Span {
  const end = scratch.length;
  const stripesEnd = end - ((end - start) % STRIPE_BYTES);
  registers[HASH] = PRIME_5;
  if (stripesEnd > start) {
    takeStripes(start >>> 3, stripesEnd >>> 3);
  }
  setSpare(end - start);
  addLength();
  takeRest(stripesEnd, end);
  avalanche();
  setHex(start, halves[2 * HASH + 1] as number);
  setHex(start + 8, halves[2 * HASH] as number);
  scratch.length = start + 16;
  return spanFrom(start);
}

function takeStripes(first: number, end: number): void {
  for (let lane = 0; lane < LANES; lane++) {
    registers[lane] = FIRST_IN_LANES[lane] as bigint;
  }
  for (let index = first; index < end; index++) {
    round((index - first) & (LANES - 1), longs, index);
  }
  const a = at(0);
  const b = at(1);
  const c = at(2);
  const d = at(3);
  registers[HASH] =
    ((a << 1n) | (a >> 63n)) + ((b << 7n) | (b >> 57n)) + ((c << 12n) | (c >> 52n)) + ((d << 18n) | (d >> 46n));
  for (let lane = 0; lane < LANES; lane++) {
    mixIn(registers, lane);
    const hash = at(HASH);
    registers[HASH] = hash * PRIME_1 + PRIME_4;
  }
}

function takeRest(start: number, end: number): void {
  let next = start;
  for (; next + 8 <= end; next += 8) {
    mixIn(longs, next >>> 3);
    const hash = at(HASH);
    registers[HASH] = ((hash << 27n) | (hash >> 37n)) * PRIME_1 + PRIME_4;
  }
  if (next + 4 <= end) {
    setSpare(words.getInt32(next, true));
    mixInSpare(PRIME_1);
    const hash = at(HASH);
    registers[HASH] = ((hash << 23n) | (hash >> 41n)) * PRIME_2 + PRIME_3;
    next += 4;
  }
  for (; next < end; next++) {
    setSpare(bytes[next] as number);
    mixInSpare(PRIME_5);
    const hash = at(HASH);
    registers[HASH] = ((hash << 11n) | (hash >> 53n)) * PRIME_1;
  }
}

function round(register: number, source: BigUint64Array, index: number): void {
  const before = at(register);
  const input = source[index] as bigint;
  registers[register] = before + input * PRIME_2;
  const sum = at(register);
  registers[register] = ((sum << 31n) | (sum >> 33n)) * PRIME_1;
}

function mixIn(source: BigUint64Array, index: number): void {
  registers[SPARE] = 0n;
  round(SPARE, source, index);
  mixInSpare(1n);
}

function mixInSpare(factor: bigint): void {
  const hash = at(HASH);
  const spare = at(SPARE);
  registers[HASH] = hash ^ (spare * factor);
}

function addLength(): void {
  const hash = at(HASH);
  const length = at(SPARE);
  registers[HASH] = hash + length;
}

function avalanche(): void {
  const first = at(HASH);
  registers[HASH] = (first ^ (first >> 33n)) * PRIME_2;
  const second = at(HASH);
  registers[HASH] = (second ^ (second >> 29n)) * PRIME_3;
  const third = at(HASH);
  registers[HASH] = third ^ (third >> 32n);
}

function at(register: number): bigint {
  return registers[register] as bigint;
}

function setSpare(low: number): void {
  halves[2 * SPARE] = low;
  halves[2 * SPARE + 1] = 0;
}

function setHex(start: number, half: number): void {
  for (let index = 0; index < 4; index++) {
    words.setUint16(start + 2 * index, HEX_PAIRS[(half >>> (24 - 8 * index)) & 255] as number);
  }
}
