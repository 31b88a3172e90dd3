import { memoize } from "../../values/bounded-cache.js";
import { quote, SqlError } from "../error.js";
import { checkPatternSize, Regex } from "./regex.js";

export type TextTest = (text: string) => boolean;

// A search for text takes at worst its length times that of the subject, so longer pieces go to RE2 and its limits.
const MAX_SEARCHED_LENGTH = 128;

export const likeTest: (escapeCharacter: string) => (pattern: string) => TextTest = memoize((escapeCharacter) => {
  if (escapeCharacter.length !== 1) {
    throw new SqlError("INVALID_ESCAPE_CHAR", "ESCAPE takes one character.");
  }
  return memoize((pattern) => compileLike(pattern, escapeCharacter));
});

function compileLike(pattern: string, escapeCharacter: string): TextTest {
  checkPatternSize(pattern.length);
  const pieces: string[] = [];
  let piece = "";
  let source = "";
  let needsRegex = false;
  let isEscaped = false;
  for (const character of pattern) {
    if (isEscaped && character !== "%" && character !== "_" && character !== escapeCharacter) {
      throw badEscape(pattern);
    }
    if (!isEscaped && character === escapeCharacter) {
      isEscaped = true;
    } else if (!isEscaped && character === "%") {
      pieces.push(piece);
      piece = "";
      source += ".*";
    } else if (!isEscaped && character === "_") {
      needsRegex = true;
      source += ".";
    } else {
      isEscaped = false;
      piece += character;
      source += character.replace(/[\\.+*?()|[\]{}^$]/, "\\$&");
    }
  }
  if (isEscaped) {
    throw badEscape(pattern);
  }
  const [first, ...middle] = pieces;
  if (needsRegex || middle.some(({ length }) => length > MAX_SEARCHED_LENGTH)) {
    const regex = new Regex(`(?s)^${source}$`);
    return (text) => regex.test(text);
  }
  return first === undefined ? (text) => text === piece : inOrder(first, middle, piece);
}

function inOrder(first: string, middle: readonly string[], last: string): TextTest {
  return (text) => {
    let position = first.length;
    for (const piece of middle) {
      const found = text.indexOf(piece, position);
      if (found < 0) {
        return false;
      }
      position = found + piece.length;
    }
    return position + last.length <= text.length && text.startsWith(first) && text.endsWith(last);
  };
}

function badEscape(pattern: string): SqlError {
  return new SqlError("INVALID_FORMAT", `In ${quote(pattern)} the escape character must precede %, _ or itself.`);
}
