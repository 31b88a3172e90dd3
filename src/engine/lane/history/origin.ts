import { BACKSLASH, COMMA, endOfDigits, integerIn, QUOTE, ZERO } from "../../../values/json-bytes.js";
import { OPERATIONS, ORIGIN_OPENING } from "../../state/origin-codec.js";
import { putSortableInteger } from "../bytes/numbers.js";
import {
  bytes,
  EMPTY,
  endOf,
  hasLiteralAt,
  indexOfByte,
  type Literal,
  lengthOf,
  literalOf,
  put,
  type Span,
  scratch,
  spanFrom,
  spanOf,
  startOf,
  words,
} from "../bytes/scratch.js";
import { isUsualTime } from "../bytes/times.js";
import type { FlatOrigin } from "./flat.js";

export const OPENING: Literal = literalOf(ORIGIN_OPENING);

const DELETE: number = ZERO + OPERATIONS.indexOf("delete");
const TAB = 0x09;
export const LETTER_R = 0x72;
const BETWEEN_TEXTS: number = '","'.length;
const AROUND_NUMBER: number = '",'.length;

/** As `decodeOrigin`. Undefined for one with an escape, a time before 1970 or a newer format. */
export function readOrigin(text: Span): FlatOrigin | undefined {
  const start = startOf(text);
  const end = endOf(text);
  const recordId = textFrom(start + OPENING.length, end);
  const arrival = textFrom(endOf(recordId) + BETWEEN_TEXTS, end);
  const sourceStart = endOf(arrival) + AROUND_NUMBER;
  const sourceEnd = endOfDigits(bytes, sourceStart);
  const receivedEnd = endOfDigits(bytes, sourceEnd + 1);
  const receivedAtMs = integerIn(bytes, sourceEnd + 1, receivedEnd);
  const code = textFrom(receivedEnd + 2 + AROUND_NUMBER, end);
  const committedAt = textFrom(endOf(code) + BETWEEN_TEXTS, end);
  const position = textFrom(endOf(committedAt) + BETWEEN_TEXTS, end);
  const isPlain = bytes[receivedEnd] === COMMA && bytes[endOf(code)] === QUOTE && bytes[endOf(position)] === QUOTE;
  if (!isPlain || !hasLiteralAt(start, OPENING) || !isUsualTime(receivedAtMs)) {
    return undefined;
  }
  const source = integerIn(bytes, sourceStart, sourceEnd);
  const rest = endOf(position) + 1;
  const tab = indexOfByte(TAB, rest, end);
  const arrayEnd = tab < 0 ? end : tab;
  return {
    text,
    array: spanOf(start, arrayEnd),
    extras: bytes[rest] === COMMA ? spanOf(rest + ",{".length, arrayEnd - "}]".length) : EMPTY,
    table: spanOf(arrayEnd, end),
    recordId,
    arrival,
    source,
    receivedAtMs,
    isDelete: bytes[receivedEnd + 1] === DELETE,
    isSnapshotRow: lengthOf(code) === 1 && bytes[startOf(code)] === LETTER_R,
    committedAt,
    position,
    logPosition: logPositionOf(source, position),
  };
}

/** Up to the next quote or escape. */
function textFrom(start: number, end: number): Span {
  let at = start;
  while (at + 4 <= end && !hasQuoteOrBackslash(words.getInt32(at, true))) {
    at += 4;
  }
  while (at < end && bytes[at] !== QUOTE && bytes[at] !== BACKSLASH) {
    at++;
  }
  return spanOf(start, at);
}

/** It may also say so of bytes that are not ASCII. */
function hasQuoteOrBackslash(word: number): boolean {
  return ((((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & 0x80808080) !== 0;
}

export function logPositionOf(source: number, position: Span): Span {
  if (lengthOf(position) === 0) {
    return EMPTY;
  }
  const start = scratch.length;
  putSortableInteger(source);
  put(position);
  return spanFrom(start);
}
