import { instantFromCount } from "../../formats/typing/logical-types.js";
import { Decimal } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import { parseJson, parseNumber } from "../../values/json-reader.js";
import { isRow, type Row, setColumn, type Value } from "../../values/value.js";

const ESCAPE_QUOTE_OR_NON_FINITE = /\\.|"|NaN|-?Infinity/g;

/**
 * Reads MongoDB's extended JSON. Documents have no schema to type a date or bytes, so those become the text that they
 * are written as anyway. A wrapper that plain values cannot replace, such as `$regex`, is kept.
 */
export function parseExtendedJson(text: string): Value {
  const mayHaveNonFinite = text.includes("NaN") || text.includes("Infinity");
  return simplified(parseJson(mayHaveNonFinite ? quoteNonFinite(text) : text));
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

function simplified(value: Value): Value {
  if (Array.isArray(value)) {
    return value.map(simplified);
  }
  if (!isRow(value)) {
    return value;
  }
  const names = Object.keys(value);
  for (const name of names) {
    setColumn(value, name, simplified(value[name] ?? null));
  }
  const isWrapper = names.length === 1 || (names.length === 2 && value.$type !== undefined);
  return (isWrapper ? unwrapped(value) : undefined) ?? value;
}

function unwrapped(wrapper: Row): Value | undefined {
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
  return $oid ?? $uuid ?? (isRow($binary) ? $binary.base64 : $binary);
}
