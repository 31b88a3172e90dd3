import { messageOf } from "../../errors.js";
import { parseDataType } from "../../values/ddl.js";
import { SqlError } from "../error.js";
import { isIntervalUnit, spanOf } from "../values/intervals.js";
import type { SqlType } from "../values/types.js";
import type { Tokens } from "./tokens.js";

const BRACKET_DEPTHS: Readonly<Record<string, number>> = { "(": 1, "<": 1, ")": -1, ">": -1 };

/** Finds where the name of a type ends, and leaves the rest to the reader of schemas. */
export function readType(tokens: Tokens): SqlType {
  const { offset, key } = tokens.peek();
  tokens.name();
  if (key === "interval") {
    const units = [tokens.next().key, ...(tokens.accept("to") ? [tokens.next().key] : [])];
    const type = units.every(isIntervalUnit) ? spanOf(units) : undefined;
    if (type === undefined) {
      const reason = "An interval needs its units, as in INTERVAL DAY or INTERVAL HOUR TO SECOND.";
      throw new SqlError("UNSUPPORTED_DATATYPE", reason, { text: tokens.text, offset });
    }
    return type;
  }
  const opener = key === "array" || key === "map" || key === "struct" ? "<" : "(";
  if (tokens.peek().key === opener) {
    let depth = 0;
    do {
      const token = tokens.next();
      depth += token.kind === "symbol" ? (BRACKET_DEPTHS[token.key] ?? 0) : 0;
    } while (depth > 0 && tokens.peek().kind !== "end");
  }
  try {
    return parseDataType(tokens.text.slice(offset, tokens.peek().offset).trim());
  } catch (error) {
    throw new SqlError("UNSUPPORTED_DATATYPE", messageOf(error), { text: tokens.text, offset });
  }
}
