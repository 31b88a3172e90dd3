import { BadInputError } from "../errors.js";
import { MAX_NUMBER_DIGITS } from "../limits.js";

const MAX_NUMBER_BYTES = Math.ceil(MAX_NUMBER_DIGITS / Math.log10(256));

/** Reads big-endian two's complement. */
export function integerFromBytes(bytes: Buffer): bigint {
  if (bytes.length > MAX_NUMBER_BYTES) {
    throw new BadInputError("number_too_long", `A decimal has more than ${MAX_NUMBER_DIGITS} digits. Send it as text.`);
  }
  if (bytes.length > 0 && bytes.length <= 6) {
    return BigInt(bytes.readIntBE(0, bytes.length));
  }
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString("hex")}`));
}

/** Writes big-endian two's complement, in as few bytes as hold the sign. */
export function integerToBytes(integer: bigint): Buffer {
  const magnitude = integer < 0n ? -integer - 1n : integer;
  const length = Math.floor(magnitude.toString(2).length / 8) + 1;
  const digits = BigInt.asUintN(length * 8, integer).toString(16);
  return Buffer.from(digits.padStart(length * 2, "0"), "hex");
}
