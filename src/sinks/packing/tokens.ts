import { putFloating, putInteger, putMicros } from "../../formats/parquet/cell-values.js";
import { LENGTH_BYTES } from "../../formats/parquet/cells.js";
import { widthOf } from "../../formats/parquet/elements.js";
import { DATE_BYTES, epochDaysIn, epochSecondsIn, microsAt, TIMESTAMP_BYTES } from "../../formats/time-bytes.js";
import { type ByteWriter, copyWords } from "../../values/byte-writer.js";
import {
  BACKSLASH,
  CLOSE_BRACKET,
  endOfDigits,
  endOfPlainString,
  integerIn,
  MINUS,
  NO_END,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  ZERO,
} from "../../values/json-bytes.js";
import type { DataType } from "../../values/schema.js";
import { fitsInteger } from "../../values/types.js";
import { fitsMeaning, meaningOf } from "../meanings.js";

/**
 * Appends the cell for the JSON value at `start`, which is not null, and returns where that ends. `NO_END` leaves the
 * row to the parser, which is right for whatever is unusual.
 */
export type PackToken = (json: ByteWriter, start: number, cells: ByteWriter) => number;

/** A double holds any 15 digits. */
const MAX_DIGITS = 15;
const POWERS_OF_TEN: readonly number[] = Array.from({ length: MAX_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const TRUE_WORD: number = Buffer.from("true").readInt32LE();
const FALSE_WORD: number = Buffer.from("fals").readInt32LE();
const LETTER_E = 0x65;
const UNESCAPED: ReadonlyMap<number, number> = new Map(
  [..."bfnrt"].map((letter) => [letter.charCodeAt(0), JSON.parse(`"\\${letter}"`).charCodeAt(0)]),
);

export const packNothing: PackToken = () => NO_END;

export const packEmptyList: PackToken = ({ bytes }, start) =>
  bytes[start] === OPEN_BRACKET && bytes[start + 1] === CLOSE_BRACKET ? start + 2 : NO_END;

export const packBoolean: PackToken = ({ bytes, words }, start, cells) => {
  const word = words.getInt32(start, true);
  cells.byte(word === TRUE_WORD ? 1 : 0);
  if (word === TRUE_WORD) {
    return start + "true".length;
  }
  return word === FALSE_WORD && bytes[start + 4] === LETTER_E ? start + "false".length : NO_END;
};

export function textPacker(type: DataType): PackToken {
  const isChecked = ["uuid", "interval"].includes(meaningOf(type) ?? "");
  const packChecked: PackToken = (json, start, cells) => {
    const textStart = cells.length + LENGTH_BYTES;
    const end = packText(json, start, cells);
    return end !== NO_END && fitsMeaning(cells.bytes.toString(undefined, textStart, cells.length), type) ? end : NO_END;
  };
  return isChecked ? packChecked : packText;
}

function packText({ bytes, words }: ByteWriter, start: number, cells: ByteWriter): number {
  const end = bytes[start] === QUOTE ? endOfPlainString(bytes, start) : NO_END;
  if (end === NO_END) {
    return NO_END;
  }
  cells.reserve(LENGTH_BYTES + end - start);
  const textStart = cells.length + LENGTH_BYTES;
  let plainEnd = start + 1;
  while (plainEnd < end - 1 && bytes[plainEnd] !== BACKSLASH) {
    plainEnd++;
  }
  copyWords(words, start + 1, plainEnd, cells.words, textStart);
  let written = textStart + plainEnd - start - 1;
  for (let at = plainEnd; at < end - 1; at++) {
    const isEscape = bytes[at] === BACKSLASH;
    const code = bytes[isEscape ? ++at : at] as number;
    cells.bytes[written++] = isEscape ? (UNESCAPED.get(code) ?? code) : code;
  }
  cells.words.setInt32(cells.length, written - textStart, true);
  cells.length = written;
  return end;
}

export const packDate: PackToken = ({ bytes }, start, cells) => {
  const end = start + DATE_BYTES;
  const days = epochDaysIn(bytes, start, end);
  if (Number.isNaN(days)) {
    return NO_END;
  }
  putInteger(cells, days, 4);
  return end;
};

export const packTime: PackToken = ({ bytes }, start, cells) => {
  const end = start + TIMESTAMP_BYTES;
  const seconds = epochSecondsIn(bytes, start, end);
  if (Number.isNaN(seconds)) {
    return NO_END;
  }
  const micros = microsAt(bytes, start);
  putMicros(cells, 1000 * seconds + Math.floor(micros / 1000), micros % 1000);
  return end;
};

/** For the integers that `range` holds. */
export function integerPacker(range: DataType, stored: DataType): PackToken {
  const width = widthOf(stored);
  return ({ bytes }, start, cells) => {
    const end = readNumber(bytes, start);
    if (end === NO_END || number.scale > 0 || !fitsInteger(number.unscaled, range)) {
      return NO_END;
    }
    putInteger(cells, number.unscaled, width);
    return end;
  };
}

/** Both are exact, so their quotient is rounded as the parser would round. */
export const packDouble: PackToken = ({ bytes }, start, cells) => {
  const end = readNumber(bytes, start);
  putFloating(cells, end === NO_END ? 0 : number.unscaled / (POWERS_OF_TEN[number.scale] as number), 8);
  return end;
};

/** For the numbers with at most `maxScale` digits after the point. The stored type has at least as many. */
export function decimalPacker(maxScale: number, stored: Extract<DataType, { kind: "decimal" }>): PackToken {
  const { precision = 0, scale = 0 } = stored;
  const width = widthOf(stored);
  const bound = POWERS_OF_TEN[Math.min(precision, MAX_DIGITS)] as number;
  return ({ bytes }, start, cells) => {
    const end = readNumber(bytes, start);
    const unscaled = number.unscaled * (POWERS_OF_TEN[scale - number.scale] ?? Number.NaN);
    if (end === NO_END || number.scale > maxScale || !(Math.abs(unscaled) < bound)) {
      return NO_END;
    }
    putInteger(cells, unscaled, width);
    return end;
  };
}

/** The last that `readNumber` has read. */
const number = { unscaled: 0, scale: 0 };

/** For a short number that is not -0. An exponent is left over, and the row then fails to match. */
function readNumber(bytes: Buffer, start: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = endOfDigits(bytes, first);
  const end = bytes[point] === POINT ? endOfDigits(bytes, point + 1) : point;
  const isWellFormed = point > first && end !== point + 1 && (bytes[first] !== ZERO || point === first + 1);
  if (!isWellFormed || end - start > MAX_DIGITS) {
    return NO_END;
  }
  number.scale = Math.max(0, end - point - 1);
  const whole = integerIn(bytes, first, point) * (POWERS_OF_TEN[number.scale] as number);
  const magnitude = whole + integerIn(bytes, point + 1, end);
  number.unscaled = first > start ? -magnitude : magnitude;
  return first > start && magnitude === 0 ? NO_END : end;
}
