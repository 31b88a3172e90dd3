import { CorruptedError } from "../../errors.js";
import { ByteWriter } from "../../values/byte-writer.js";

// Heads and frames are runs of fields. A count is its digits in base 32, lowest first: "@" plus the digit for the last,
// and " " plus the digit for the others. Text is its count of UTF-16 units, then itself. The whole is thus UTF-8
// without control characters: it is written as bytes, and read as one string that all its texts are slices of.
export const FIELD_BASE = 32;
const MORE_DIGITS = 0x20;
export const LAST_DIGIT = 0x40;
export const DIGIT_BITS = 5;
const MAX_DIGITS = 11;
const LOW_DIGITS = 6;
const LOW_HALF: number = FIELD_BASE ** LOW_DIGITS;

export class FieldWriter extends ByteWriter {
  /** A safe integer that is not negative. */
  count(value: number): void {
    this.reserve(MAX_DIGITS);
    const { bytes } = this;
    let at = this.length;
    // Doubles divide slowly, so a large count is split once into two halves that 32 bits hold.
    const high = Math.floor(value / LOW_HALF) | 0;
    let rest = (value - high * LOW_HALF) | 0;
    if (high > 0) {
      for (let digit = 0; digit < LOW_DIGITS; digit++) {
        bytes[at++] = MORE_DIGITS + (rest & (FIELD_BASE - 1));
        rest >>= DIGIT_BITS;
      }
      rest = high;
    }
    for (; rest >= FIELD_BASE; rest >>= DIGIT_BITS) {
      bytes[at++] = MORE_DIGITS + (rest & (FIELD_BASE - 1));
    }
    bytes[at] = LAST_DIGIT + rest;
    this.length = at + 1;
  }

  text(value: string): void {
    this.count(value.length);
    this.utf8(value);
  }

  /** Most texts repeat another, such as a version's start and its record's time, and then take one byte. */
  textUnless(value: string, usual: string): void {
    if (value === usual) {
      this.count(0);
    } else {
      this.count(value.length + 1);
      this.utf8(value);
    }
  }
}

/** Throws `CorruptedError` for what no `FieldWriter` has written. */
export class FieldReader {
  private at = 0;

  constructor(private readonly source: string) {}

  get isAtEnd(): boolean {
    return this.at === this.source.length;
  }

  count(): number {
    let value = 0;
    for (let weight = 1; ; weight *= FIELD_BASE) {
      const code = this.at < this.source.length ? this.source.charCodeAt(this.at++) : 0;
      if (code < MORE_DIGITS || code >= LAST_DIGIT + FIELD_BASE) {
        throw incomplete();
      }
      value += (code % FIELD_BASE) * weight;
      if (code >= LAST_DIGIT) {
        return value;
      }
    }
  }

  text(): string {
    return this.take(this.count());
  }

  textOr(usual: string): string {
    return this.optionalText() ?? usual;
  }

  /** Undefined where it was the usual one. */
  optionalText(): string | undefined {
    const count = this.count();
    return count === 0 ? undefined : this.take(count - 1);
  }

  private take(length: number): string {
    if (length === 0) {
      return "";
    }
    this.at += length;
    if (this.at > this.source.length) {
      throw incomplete();
    }
    return this.source.slice(this.at - length, this.at);
  }
}

export function present<Type>(part: Type | undefined): Type {
  if (part === undefined) {
    throw incomplete();
  }
  return part;
}

function incomplete(): CorruptedError {
  return new CorruptedError("The stored state is incomplete.");
}
