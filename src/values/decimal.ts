import { BadInputError } from "../errors.js";
import { MAX_NUMBER_DIGITS } from "../limits.js";

const NUMBER_TEXT = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
const POWERS_OF_TEN: bigint[] = Array.from({ length: 80 }, (_, exponent) => 10n ** BigInt(exponent));

/** An exact number, `unscaled / 10^scale`. It keeps its scale, so 1.50 prints as 1.50. */
export class Decimal {
  readonly unscaled: bigint;
  /** Never negative. */
  readonly scale: number;

  constructor(unscaled: bigint, scale: number) {
    if (Math.abs(scale) > MAX_NUMBER_DIGITS) {
      throw tooManyDigits();
    }
    this.unscaled = scale < 0 ? unscaled * powerOfTen(-scale) : unscaled;
    this.scale = Math.max(scale, 0);
  }

  /** Undefined if the text is not a number. */
  static parse(text: string): Decimal | undefined {
    const match = NUMBER_TEXT.exec(text);
    if (match === null) {
      return undefined;
    }
    const [, sign = "", whole = "", fraction = "", exponent = "0"] = match;
    if (whole.length + fraction.length > MAX_NUMBER_DIGITS) {
      throw tooManyDigits();
    }
    return new Decimal(BigInt(sign + whole + fraction), fraction.length - Number(exponent));
  }

  /** A double counts as the shortest decimal that names it. It must be finite. */
  static from(value: number | bigint | Decimal): Decimal {
    if (value instanceof Decimal) {
      return value;
    }
    if (typeof value === "bigint" || Number.isSafeInteger(value)) {
      return new Decimal(BigInt(value), 0);
    }
    const parsed = Decimal.parse(String(value));
    if (parsed === undefined) {
      throw new RangeError(`${value} is not a finite number`);
    }
    return parsed;
  }

  /** Rounds half away from zero, as SQL does. */
  withScale(scale: number): Decimal {
    if (scale >= this.scale) {
      return new Decimal(this.unscaled * powerOfTen(scale - this.scale), scale);
    }
    const divisor = powerOfTen(this.scale - scale);
    const half = this.unscaled < 0n ? -divisor / 2n : divisor / 2n;
    return new Decimal((this.unscaled + half) / divisor, scale);
  }

  /** Undefined if a digit would be lost. */
  withoutRounding(scale: number = this.scale): Decimal | undefined {
    const scaled = scale >= this.scale ? this.padded(scale) : this.withScale(scale);
    return scale >= this.scale || scaled.compare(this) === 0 ? scaled : undefined;
  }

  /** With at least this many decimals. */
  padded(scale: number = 0): Decimal {
    return this.scale < scale ? this.withScale(scale) : this;
  }

  fitsPrecision(precision: number | undefined): boolean {
    return precision === undefined || magnitude(this.unscaled) < powerOfTen(precision);
  }

  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const difference = this.padded(scale).unscaled - other.padded(scale).unscaled;
    return Math.sign(Number(difference));
  }

  toNumber(): number {
    return Number(this.toString());
  }

  toString(): string {
    const sign = this.unscaled < 0n ? "-" : "";
    const digits = String(magnitude(this.unscaled)).padStart(this.scale + 1, "0");
    const point = digits.length - this.scale;
    return this.scale === 0 ? sign + digits : `${sign}${digits.slice(0, point)}.${digits.slice(point)}`;
  }

  /** Without trailing zeros, so that equal numbers have equal text. */
  toCanonical(): string {
    const text = this.toString();
    return this.scale === 0 ? text : text.replace(/\.?0*$/, "");
  }
}

export function powerOfTen(exponent: number): bigint {
  return POWERS_OF_TEN[exponent] ?? 10n ** BigInt(exponent);
}

export function magnitude(integer: bigint): bigint {
  return integer < 0n ? -integer : integer;
}

function tooManyDigits(): BadInputError {
  return new BadInputError("number_too_long", `A number has more than ${MAX_NUMBER_DIGITS} digits. Send it as text.`);
}
