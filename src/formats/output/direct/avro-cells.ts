import { putLengthBefore } from "../../../log/batches/fields.js";
import { varintBytes, writeVarint } from "../../../log/batches/varint.js";
import type { ByteWriter } from "../../../values/byte-writer.js";
import { getOrCreate } from "../../../values/collections.js";
import { BACKSLASH, QUOTE } from "../../../values/json-bytes.js";
import type { DataType } from "../../../values/schema.js";
import { fitsInteger } from "../../../values/types.js";
import { AvroSchema } from "../../avro/avro-schema.js";
import { epochDaysIn, epochSecondsIn, microsAt } from "../../time-bytes.js";
import { deriveSchema } from "../avro-derivation.js";
import { bytesOfInteger, type Cell } from "./cell.js";
import { WORD_BYTES } from "./members.js";

/** Every field is a union of null and its type. These are the two branches' numbers, as varints. */
export const NULL_BRANCH = 0;
const VALUE_BRANCH = 2;
/** The branch, and a number or a length. */
const MOST_FIXED_BYTES = 11;
/** A long's first byte has its sign and six bits. */
const FIRST_BYTE_RANGE = 64;

/** By the letter after a backslash. Zero for `u`. */
const UNESCAPED = new Uint8Array(0x80);
for (const letter of '"\\/bfnrt') {
  UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);
}

const oneFieldSchemas = new WeakMap<DataType, AvroSchema>();

/** Writes a field that is not null. False if the value does not fit the type. */
export function writeAvroCell(out: ByteWriter, cell: Cell, type: DataType): boolean {
  const start = out.length;
  out.reserve(MOST_FIXED_BYTES + cell.end - cell.start);
  out.bytes[out.length++] = VALUE_BRANCH;
  if (writeUsual(out, cell, type)) {
    return true;
  }
  out.length = start;
  return writeParsed(out, cell, type);
}

function writeUsual(out: ByteWriter, cell: Cell, type: DataType): boolean {
  switch (type.kind) {
    case "string":
      return cell.isBare ? writeBareText(out, cell) : cell.first === QUOTE && writeEscapedText(out, cell);
    case "timestamp":
      return writeTimestamp(out, cell);
    case "boolean":
      out.bytes[out.length++] = cell.isTrue() ? 1 : 0;
      return cell.isBoolean();
    case "int":
    case "bigint": {
      const integer = cell.integer();
      return fitsInteger(integer, type) && writeInteger(out, integer);
    }
    case "date":
      return writeInteger(out, epochDaysIn(cell.bytes, cell.start, cell.end));
    case "double":
      return writeDouble(out, cell.double());
    case "decimal":
      return writeDecimal(out, cell.unscaled(type));
    case "array":
      out.bytes[out.length++] = 0;
      return cell.isEmptyArray();
    default:
      return false;
  }
}

function writeParsed(out: ByteWriter, cell: Cell, type: DataType): boolean {
  const value = cell.fitted(type);
  if (value === undefined) {
    return false;
  }
  const compile = (): AvroSchema => new AvroSchema([deriveSchema("Value", new Map([["value", type]]))]);
  const field = getOrCreate(oneFieldSchemas, type, compile).write({ value });
  out.copy(field, 0, field.length);
  return true;
}

function writeBareText(out: ByteWriter, { bytes, words, start, end }: Cell): boolean {
  const { bytes: target, words: targetWords } = out;
  let to = writeVarint(target, out.length, end - start - 2);
  let at = start + 1;
  for (; at + WORD_BYTES < end; at += WORD_BYTES, to += WORD_BYTES) {
    targetWords.setInt32(to, words.getInt32(at, true), true);
  }
  while (at < end - 1) {
    target[to++] = bytes[at++] as number;
  }
  out.length = to;
  return true;
}

/** False for a `\u`. */
function writeEscapedText(out: ByteWriter, { bytes, start, end }: Cell): boolean {
  const target = out.bytes;
  const textStart = out.length + varintBytes(end - start - 2);
  let to = textStart;
  for (let at = start + 1; at < end - 1; at++) {
    let code = bytes[at] as number;
    if (code === BACKSLASH) {
      code = UNESCAPED[bytes[++at] as number] as number;
      if (code === 0) {
        return false;
      }
    }
    target[to++] = code;
  }
  out.length = putLengthBefore(target, out.length, textStart, to);
  return true;
}

function writeDouble(out: ByteWriter, double: number): boolean {
  out.words.setFloat64(out.length, double, true);
  out.length += 8;
  return !Number.isNaN(double);
}

function writeDecimal(out: ByteWriter, unscaled: number): boolean {
  if (Number.isNaN(unscaled)) {
    return false;
  }
  const length = bytesOfInteger(unscaled);
  out.length = out.bytes.writeIntBE(unscaled, writeVarint(out.bytes, out.length, length), length);
  return true;
}

/** The microseconds of the year 9999 are past 2^53, but a 64th of them is not. */
function writeTimestamp(out: ByteWriter, cell: Cell): boolean {
  const seconds = epochSecondsIn(cell.bytes, cell.start, cell.end);
  if (Number.isNaN(seconds)) {
    return false;
  }
  const micros = microsAt(cell.bytes, cell.start);
  const high = seconds * (1_000_000 / FIRST_BYTE_RANGE) + Math.floor(micros / FIRST_BYTE_RANGE);
  writeLong(out, high, micros % FIRST_BYTE_RANGE);
  return true;
}

function writeInteger(out: ByteWriter, integer: number): boolean {
  if (Number.isNaN(integer)) {
    return false;
  }
  const high = Math.floor(integer / FIRST_BYTE_RANGE);
  writeLong(out, high, integer - high * FIRST_BYTE_RANGE);
  return true;
}

/** Writes `64 * high + low` as a zigzag varint. `low` is from 0 to 63. */
function writeLong(out: ByteWriter, high: number, low: number): void {
  const { bytes } = out;
  let at = out.length;
  let group = high < 0 ? 0x7f - 2 * low : 2 * low;
  let rest = high < 0 ? -high - 1 : high;
  while (rest > 0) {
    bytes[at++] = group | 0x80;
    const next = Math.floor(rest / 0x80);
    group = rest - next * 0x80;
    rest = next;
  }
  bytes[at] = group;
  out.length = at + 1;
}
