import type { Decoding } from "../../formats/decoding.js";
import { bytesOf, instantFromCount, uuidText } from "../../formats/typing/logical-types.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { parseJson, parseNumber } from "../../values/json-reader.js";
import { isRow, type Row, setColumn, type Value } from "../../values/value.js";

const ESCAPE_QUOTE_OR_NON_FINITE = /\\.|"|NaN|-?Infinity/g;
/** The older subtype 3 stays bytes: each driver wrote it in an order of its own. */
const UUID_SUBTYPE = 4;
const UUID_BYTES = 16;

/**
 * Reads MongoDB's extended JSON. Documents have no schema to type a date or bytes, so those become the text that they
 * are written as anyway. A wrapper that plain values cannot replace, such as `$regex`, is kept.
 */
export function parseExtendedJson(text: string, decoding: Decoding): Value {
  const mayHaveNonFinite = text.includes("NaN") || text.includes("Infinity");
  return simplified(parseJson(mayHaveNonFinite ? quoteNonFinite(text) : text), decoding);
}

/** The strict mode, which Debezium uses, writes such a double as a bare word, and that is not JSON. */
function quoteNonFinite(text: string): string {
  let isInString = false;
  return text.replace(ESCAPE_QUOTE_OR_NON_FINITE, (token: string): string => {
    if (token === '"') {
      isInString = !isInString;
      return token;
    }
    return isInString || token.startsWith("\\") ? token : `"${token}"`;
  });
}

function simplified(value: Value, decoding: Decoding): Value {
  if (Array.isArray(value)) {
    return value.map((item) => simplified(item, decoding));
  }
  if (!isRow(value)) {
    return value;
  }
  const names = Object.keys(value);
  for (const name of names) {
    setColumn(value, name, simplified(value[name] ?? null, decoding));
  }
  const isWrapper = names.length === 1 || (names.length === 2 && value.$type !== undefined);
  return (isWrapper ? unwrapped(value, decoding) : undefined) ?? value;
}

function unwrapped(wrapper: Row, decoding: Decoding): Value | undefined {
  const { $oid, $uuid, $binary, $date, $numberDecimal } = wrapper;
  const number = wrapper.$numberLong ?? wrapper.$numberInt ?? wrapper.$numberDouble;
  if (typeof number === "string") {
    return parseNumber(number) ?? number;
  }
  if (typeof $numberDecimal === "string") {
    return Decimal.parse($numberDecimal) ?? $numberDecimal;
  }
  if ($date !== undefined) {
    return (typeof $date === "string" ? Instant.parse($date) : instantFromCount($date, "millis"))?.toString();
  }
  const [base64, subtype] = isRow($binary) ? [$binary.base64, $binary.subType] : [$binary, wrapper.$type];
  const bytes = decoding >= 2 && Number(subtype) === UUID_SUBTYPE ? bytesOf(base64 ?? null) : undefined;
  return $oid ?? $uuid ?? (bytes?.length === UUID_BYTES ? uuidText(bytes) : base64);
}
