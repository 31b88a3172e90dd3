import { ByteWriter } from "../../values/byte-writer.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import type { DataType } from "../../values/schema.js";
import { integerValue, type Value } from "../../values/value.js";
import { bytesAt, type Cells, LENGTH_BYTES, NULL_CELL, wordsOf } from "./cells.js";
import { widthOf } from "./elements.js";

const HALF: number = 2 ** 32;
const LONG_BYTES = 8;

const written = new ByteWriter();

/** Each value must be exactly of the type, which is not nested, and each decimal of its scale. */
export function cellsOf(values: readonly Value[], type: DataType): Cells {
  const width = widthOf(type);
  const starts = new Int32Array(values.length);
  written.reset();
  for (let row = 0; row < values.length; row++) {
    const value = values[row] as Value;
    if (row > 0 && Object.is(value, values[row - 1])) {
      starts[row] = starts[row - 1] as number;
    } else if (value === null) {
      starts[row] = NULL_CELL;
    } else {
      starts[row] = written.length;
      putValue(written, value, type, width);
    }
  }
  return { words: wordsOf(written), starts, width };
}

/** For a type that is not nested. */
export function valueAt(cells: Cells, start: number, type: DataType): Value {
  const { words, width } = cells;
  if (start === NULL_CELL) {
    return null;
  }
  switch (type.kind) {
    case "boolean":
      return words.getUint8(start) === 1;
    case "tinyint":
    case "smallint":
    case "int":
      return words.getInt32(start, true);
    case "bigint":
      return integerValue(words.getBigInt64(start, true));
    case "float":
      return words.getFloat32(start, true);
    case "double":
      return words.getFloat64(start, true);
    case "date":
      return new CalendarDate(words.getInt32(start, true));
    case "timestamp":
      return Instant.fromMicros(words.getBigInt64(start, true));
    case "decimal": {
      const bytes = Buffer.from(bytesAt(cells, start));
      const digits = (width > LONG_BYTES ? bytes : bytes.reverse()).toString("hex");
      return new Decimal(BigInt.asIntN(8 * width, BigInt(`0x${digits}`)), type.scale ?? 0);
    }
    case "binary":
      return Buffer.from(bytesAt(cells, start));
    default:
      return bytesAt(cells, start).toString();
  }
}

function putValue(target: ByteWriter, value: Value, type: DataType, width: number): void {
  switch (type.kind) {
    case "boolean":
      target.byte(value ? 1 : 0);
      break;
    case "tinyint":
    case "smallint":
    case "int":
    case "bigint":
      putInteger(target, value as number | bigint, width);
      break;
    case "float":
    case "double":
      putFloating(target, value as number, width);
      break;
    case "date":
      putInteger(target, (value as CalendarDate).epochDays, width);
      break;
    case "timestamp":
      putMicros(target, (value as Instant).epochMillis, Math.floor((value as Instant).nanosOfMilli / 1000));
      break;
    case "decimal":
      putInteger(target, (value as Decimal).unscaled, width);
      break;
    default:
      putSized(target, value as string | Uint8Array);
  }
}

/** One that is wider than 64 bits is a decimal's, and has its highest byte first. */
export function putInteger(target: ByteWriter, integer: number | bigint, width: number): void {
  target.reserve(width);
  const { words, length: at } = target;
  if (width < LONG_BYTES) {
    words.setInt32(at, Number(integer), true);
  } else if (width > LONG_BYTES) {
    const digits = BigInt.asUintN(8 * width, BigInt(integer)).toString(16);
    target.bytes.write(digits.padStart(2 * width, "0"), at, "hex");
  } else if (typeof integer === "bigint") {
    words.setBigInt64(at, integer, true);
  } else {
    setHalves(words, at, 0, integer);
  }
  target.length += width;
}

export function putFloating(target: ByteWriter, number: number, width: number): void {
  target.reserve(width);
  if (width === LONG_BYTES) {
    target.words.setFloat64(target.length, number, true);
  } else {
    target.words.setFloat32(target.length, number, true);
  }
  target.length += width;
}

/** In halves, since a double does not hold the microseconds of the year 9999. */
export function putMicros(target: ByteWriter, epochMillis: number, microsOfMilli: number): void {
  const high = Math.floor(epochMillis / HALF);
  target.reserve(LONG_BYTES);
  setHalves(target.words, target.length, 1000 * high, 1000 * (epochMillis - high * HALF) + microsOfMilli);
  target.length += LONG_BYTES;
}

export function putSized(target: ByteWriter, content: string | Uint8Array): void {
  const start = target.length;
  target.reserve(LENGTH_BYTES + content.length);
  target.length += LENGTH_BYTES;
  if (typeof content === "string") {
    target.utf8(content);
  } else {
    target.bytes.set(content, target.length);
    target.length += content.length;
  }
  target.words.setInt32(start, target.length - start - LENGTH_BYTES, true);
}

/** `low` is any safe integer, and carries into `high`. */
function setHalves(words: DataView, at: number, high: number, low: number): void {
  const carry = Math.floor(low / HALF);
  words.setUint32(at, low - carry * HALF, true);
  words.setInt32(at + 4, high + carry, true);
}
