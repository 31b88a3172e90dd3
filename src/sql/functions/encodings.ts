import type { Value } from "../../values/value.js";
import { invalidArgument, quote, SqlError } from "../error.js";
import { parseHex } from "../syntax/literals.js";
import { bounded, byValueType, cast, coerce, constant, type Term } from "../term.js";
import type { Integer } from "../values/numbers.js";
import { BINARY, INT, isNumeric, type SqlType, STRING, typeName } from "../values/types.js";
import { decodeByValue } from "./conditionals.js";
import { attempting, type Family, generic, type SqlFunction, scalar, variadic } from "./define.js";

const CHARSETS = new Map<string, BufferEncoding>([
  ["utf-8", "utf8"],
  ["us-ascii", "ascii"],
  ["iso-8859-1", "latin1"],
  ["utf-16le", "utf16le"],
]);
const CAST_FUNCTIONS = [
  ...(["string", "boolean", "tinyint", "smallint", "int", "bigint"] as const),
  ...(["float", "double", "date", "timestamp", "binary"] as const),
];

function charsetNamed(name: string): BufferEncoding {
  const charset = CHARSETS.get(name.toLowerCase());
  if (charset === undefined) {
    throw invalidArgument(`The charset must be one of ${[...CHARSETS.keys()].join(", ")}, not ${quote(name)}.`);
  }
  return charset;
}

function notInCharset(name: string): SqlError {
  return new SqlError("MALFORMED_CHARACTER_CODING", `The value does not fit the charset ${name}.`);
}

function encode(text: string, name: string): Uint8Array {
  const bytes = Buffer.from(text, charsetNamed(name));
  if (bytes.toString(charsetNamed(name)) !== text) {
    throw notInCharset(name);
  }
  return bounded(bytes);
}

const DECODE = scalar(["binary", "string"], STRING, (bytes, name) => {
  const text = Buffer.from(bytes).toString(charsetNamed(name));
  if (!Buffer.from(text, charsetNamed(name)).equals(bytes)) {
    throw notInCharset(name);
  }
  return text;
});

/** With a line break after every 76 characters, as in Spark. */
function base64(bytes: Uint8Array): string {
  return bounded(
    Buffer.from(bytes)
      .toString("base64")
      .replace(/.{76}(?=.)/g, "$&\r\n"),
  );
}

function unsigned(integer: Integer, radix: number): string {
  return BigInt.asUintN(64, BigInt(integer)).toString(radix).toUpperCase();
}

const HEX_OF_NUMBER = scalar(["bigint"], STRING, (integer) => unsigned(integer, 16));
const HEX_OF_BYTES = scalar(["binary"], STRING, (bytes) => bounded(Buffer.from(bytes).toString("hex").toUpperCase()));

function hex(input: Term): Term {
  return byValueType(
    [input],
    (operand) => (isNumeric(operand.type) ? HEX_OF_NUMBER : HEX_OF_BYTES).build([operand]),
    STRING,
  );
}

/** Reads up to the first character that is no digit. A negative target base asks for a signed result. */
function convertBase(untrimmed: string, from: number, to: number): Value {
  const text = untrimmed.trim();
  if (text === "" || from < 2 || from > 36 || Math.abs(to) < 2 || Math.abs(to) > 36) {
    return null;
  }
  let size = 0n;
  for (const character of text.replace(/^-/, "")) {
    const digit = Number.parseInt(character, from);
    if (Number.isNaN(digit)) {
      break;
    }
    size = size * BigInt(from) + BigInt(digit);
    if (size >= 2n ** 64n) {
      throw new SqlError("ARITHMETIC_OVERFLOW", "The number has more than 64 bits.");
    }
  }
  const integer = text.startsWith("-") ? -size : size;
  return to > 0 ? unsigned(integer, to) : BigInt.asIntN(64, integer).toString(-to).toUpperCase();
}

function toBinary(text: string, format: string = "hex"): Uint8Array {
  const readers = new Map<string, () => Uint8Array | undefined>([
    ["hex", () => parseHex(text)],
    ["base64", () => (/^[A-Za-z\d+/\s]*={0,2}$/.test(text) ? Buffer.from(text, "base64") : undefined)],
    ["utf-8", () => Buffer.from(text)],
    ["utf8", () => Buffer.from(text)],
  ]);
  const bytes = readers.get(format.toLowerCase())?.();
  if (bytes === undefined) {
    throw new SqlError(
      "CONVERSION_INVALID_INPUT",
      `${quote(text)} is not ${quote(format)}. The formats are hex, base64 and utf-8.`,
    );
  }
  return bytes;
}

function casting(type: SqlType): SqlFunction {
  return generic(1, 1, (input) => cast(input, type));
}

function byteCount(factor: number): SqlFunction {
  const count = scalar(["binary"], INT, (bytes) => bytes.length * factor);
  return generic(1, 1, (input) => count.build([input.type.kind === "binary" ? input : coerce(input, STRING)]));
}

export const ENCODINGS: Family = {
  ...Object.fromEntries(CAST_FUNCTIONS.map((kind) => [kind, casting({ kind })])),
  decimal: casting({ kind: "decimal", precision: 10, scale: 0 }),
  typeof: generic(1, 1, (input) => byValueType([input], ({ type }) => constant(typeName(type), STRING), STRING)),
  octet_length: byteCount(1),
  bit_length: byteCount(8),
  base64: scalar(["binary"], STRING, base64),
  unbase64: scalar(["string"], BINARY, (text) => Buffer.from(text, "base64")),
  hex: generic(1, 1, hex),
  unhex: scalar(["string"], BINARY, (text) => parseHex(text) ?? null),
  bin: scalar(["bigint"], STRING, (integer) => unsigned(integer, 2)),
  conv: scalar(["string", "int", "int"], STRING, convertBase),
  encode: scalar(["string", "string"], BINARY, encode),
  decode: variadic(2, (inputs) => (inputs.length === 2 ? DECODE.build(inputs) : decodeByValue(inputs))),
  to_binary: scalar(["string", "string"], BINARY, toBinary, 1),
  try_to_binary: attempting(scalar(["string", "string"], BINARY, toBinary, 1)),
};
