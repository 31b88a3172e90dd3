import { messageOf } from "../../errors.js";
import { memoize } from "../../values/bounded-cache.js";
import { parseDataType, parseDdl } from "../../values/ddl.js";
import { Decimal } from "../../values/decimal.js";
import type { Instant } from "../../values/instant.js";
import { parseJson, tryParseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { column, isNumber, isRow, type Row, type Value } from "../../values/value.js";
import { mismatch, orNull, SqlError } from "../error.js";
import { bounded, coerce, combine, type Term } from "../term.js";
import { conversion } from "../values/cast.js";
import { effectiveType, sparkText } from "../values/text.js";
import { formatTime } from "../values/time-format.js";
import {
  ANY,
  arrayOf,
  DOUBLE,
  INT,
  isIntegral,
  isNested,
  isNumeric,
  type SqlType,
  STRING,
  typeName,
} from "../values/types.js";
import { constantText, type Family, generic, scalar } from "./define.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const PATH_STEP = /\[(\d+|\*)\]|\.([^.[]+)|\['([^']+)'\]/gy;
const EVERY_ELEMENT = -1;

/**
 * Parses with an `s` before each name and string, and each number as text after an `n`. That keeps what plain values
 * lose and Spark's output shows: the order of names that are integers, and the difference between 1 and 1.0.
 */
function readTagged(text: string): Value | undefined {
  const tag = (token: string): string => (token.startsWith('"') ? `"s${token.slice(1)}` : `"n${token}"`);
  return tryParseJson(text) === undefined ? undefined : JSON.parse(text.replace(STRING_OR_NUMBER, tag));
}

function writeTagged(value: Value): string {
  if (typeof value === "string") {
    const text = value.slice(1);
    if (value.startsWith("s")) {
      return JSON.stringify(text);
    }
    return /[.eE]/.test(text) ? sparkText(Number(text), DOUBLE) : text;
  }
  if (isRow(value)) {
    return `{${Object.entries(value)
      .map(([name, item]) => `${writeTagged(name)}:${writeTagged(item)}`)
      .join(",")}}`;
  }
  return Array.isArray(value) ? `[${value.map(writeTagged).join(",")}]` : String(value);
}

function unquoted(tagged: Value): string {
  return typeof tagged === "string" && tagged.startsWith("s") ? tagged.slice(1) : writeTagged(tagged);
}

/** Names and indexes. Undefined if the path is malformed. */
const stepsOf = memoize((path: string): (string | number)[] | undefined => {
  const matches = [...path.slice(1).matchAll(PATH_STEP)];
  if (`$${matches.map(([step]) => step).join("")}` !== path) {
    return undefined;
  }
  return matches.map(([, index, name, quoted]) => name ?? quoted ?? (index === "*" ? EVERY_ELEMENT : Number(index)));
});

function follow(value: Value, step: string | number): Value[] {
  if (typeof step === "string") {
    const item = isRow(value) ? column(value, `s${step}`) : null;
    return item === null ? [] : [item];
  }
  if (!Array.isArray(value)) {
    return [];
  }
  return step === EVERY_ELEMENT ? value : value.slice(step, step + 1);
}

function getJsonObject(text: string, path: string): Value {
  const root = readTagged(text);
  const steps = stepsOf(path);
  if (root === undefined || steps === undefined) {
    return null;
  }
  const found = steps.reduce((values: Value[], step) => values.flatMap((value) => follow(value, step)), [root]);
  const [first] = found;
  if (first === undefined) {
    return null;
  }
  return steps.includes(EVERY_ELEMENT) ? writeTagged(found.length === 1 ? first : found) : unquoted(first);
}

function write(value: Value, declared: SqlType): string {
  const type = effectiveType(value, declared);
  const members = (entries: readonly (readonly [string, Value, SqlType])[]): string =>
    `{${entries.map(([name, item, itemType]) => `${JSON.stringify(name)}:${write(item, itemType)}`).join(",")}}`;
  switch (type.kind) {
    case "array":
      return `[${(value as Value[]).map((item) => write(item, type.element)).join(",")}]`;
    case "map":
      return members(Object.entries(value as Row).map(([name, item]) => [name, item, type.value]));
    case "struct": {
      const fields = type.fields.map((field) => [field.name, column(value as Row, field.name), field.type] as const);
      return members(fields.filter(([, item]) => item !== null));
    }
    case "timestamp":
      return `"${formatTime(value as Instant, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")}"`;
    case "interval":
      return `"${sparkText(value, type)}"`;
    default:
      return isNumeric(type) && Number.isFinite(Number(value)) ? sparkText(value, type) : toJson(value);
  }
}

function toJsonText(input: Term): Term {
  if (!isNested(input.type) && input.type.kind !== "any") {
    throw mismatch(`to_json takes a struct, an array or a map, not ${typeName(input.type)}.`);
  }
  return combine([input], STRING, (value: Value) => bounded(write(value, input.type)));
}

/** As in Spark's permissive mode, a part that does not fit its type is null. */
function typed(tagged: Value, type: SqlType): Value {
  if (tagged === null) {
    return null;
  }
  switch (type.kind) {
    case "string":
      return unquoted(tagged);
    case "any":
      return parseJson(writeTagged(tagged));
    case "array":
      return Array.isArray(tagged) ? tagged.map((item) => typed(item, type.element)) : null;
    case "map":
      return isRow(tagged)
        ? Object.fromEntries(Object.entries(tagged).map(([name, item]) => [name.slice(1), typed(item, type.value)]))
        : null;
    case "struct":
      return isRow(tagged)
        ? Object.fromEntries(
            type.fields.map((field) => [field.name, typed(column(tagged, `s${field.name}`), field.type)]),
          )
        : null;
    default:
      return typedScalar(tagged, type);
  }
}

function typedScalar(tagged: Value, type: SqlType): Value {
  if (typeof tagged !== "string" || type.kind === "boolean") {
    return typeof tagged === "boolean" && type.kind === "boolean" ? tagged : null;
  }
  const text = tagged.slice(1);
  return orNull(() => {
    const value = tagged.startsWith("n") ? (Decimal.parse(text) ?? null) : text;
    if (type.kind === "binary") {
      return isNumber(value) ? null : Buffer.from(text, "base64");
    }
    const fits = isNumber(value)
      ? !isIntegral(type) || !/[.eE]/.test(text)
      : !isNumeric(type) || type.kind === "decimal";
    return fits ? conversion(ANY, type)(value) : null;
  });
}

function declaredType(text: string): SqlType {
  try {
    return /^\s*(?:array|map)\s*</i.test(text) ? parseDataType(text) : { kind: "struct", fields: parseDdl(text) };
  } catch (error) {
    throw new SqlError("PARSE_SYNTAX_ERROR", messageOf(error));
  }
}

function fromJson(input: Term, schema: Term): Term {
  const type = declaredType(constantText(schema, "The schema"));
  return combine([coerce(input, STRING)], type, (text: string) => {
    const tagged = readTagged(text) ?? null;
    if (type.kind === "struct") {
      return text.trim() === "" ? null : typed(isRow(tagged) ? tagged : {}, type);
    }
    return typed(type.kind === "array" && type.element.kind === "struct" && isRow(tagged) ? [tagged] : tagged, type);
  });
}

export const JSON_FUNCTIONS: Family = {
  get_json_object: scalar(["string", "string"], STRING, getJsonObject),
  to_json: generic(1, 1, toJsonText),
  from_json: generic(2, 2, fromJson),
  json_array_length: scalar(["string"], INT, (text) => {
    const value = tryParseJson(text);
    return Array.isArray(value) ? value.length : null;
  }),
  json_object_keys: scalar(["string"], arrayOf(STRING), (text) => {
    const tagged = readTagged(text);
    return isRow(tagged) ? Object.keys(tagged).map(unquoted) : null;
  }),
};
