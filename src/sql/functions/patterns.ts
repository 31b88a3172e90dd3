import type { Matcher } from "re2js";
import { checkSize, invalidArgument, SqlError } from "../error.js";
import { bounded, coerce, combine, constant, mapTerm, NULL, reusing, type Term } from "../term.js";
import { characterCount, sliceCharacters } from "../values/characters.js";
import { likeTest } from "../values/like.js";
import { regexOf, testingRegexOf } from "../values/regex.js";
import { arrayOf, BOOLEAN, INT, STRING } from "../values/types.js";
import { junction } from "./comparisons.js";
import { checking, constantText, type Family, generic, type SqlFunction, scalar, variadic } from "./define.js";

const REFERENCE = /\\(.)|\$\{(\w+)\}|\$(\d*)/gs;

function like(input: Term, pattern: Term, escapeCharacter: Term = constant("\\", STRING)): Term {
  const testOf = likeTest(constantText(escapeCharacter, "ESCAPE"));
  const texts = [coerce(input, STRING), coerce(pattern, STRING)] as const;
  if (typeof pattern.constant === "string") {
    const test = testOf(pattern.constant);
    return combine([texts[0]], BOOLEAN, test);
  }
  return combine(texts, BOOLEAN, (text: string, given: string) => testOf(given)(text));
}

function lowered(input: Term): Term {
  return mapTerm(coerce(input, STRING), STRING, (text) => (text as string).toLowerCase());
}

function ilike(input: Term, pattern: Term, escapeCharacter?: Term): Term {
  return like(lowered(input), lowered(pattern), escapeCharacter);
}

function quantified(match: (input: Term, pattern: Term) => Term, needsOnlyOne: boolean): SqlFunction {
  return variadic(2, ([input = NULL, ...patterns]) =>
    reusing(input, (text) => {
      const tests = patterns.map((pattern) => match(text, pattern));
      return junction(tests, needsOnlyOne);
    }),
  );
}

function checkGroup(pattern: string, group: number): void {
  const { groupCount } = regexOf(pattern);
  if (group < 0 || group > groupCount) {
    const reason = `The pattern has no group ${group}, only ${groupCount}. Group 0 is the whole match.`;
    throw new SqlError("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", reason);
  }
}

function firstMatch(text: string, pattern: string): Matcher | undefined {
  return regexOf(pattern).matches(text).next().value;
}

function groupOf(match: Matcher | undefined, pattern: string, group: number): string {
  if (match === undefined) {
    return "";
  }
  checkGroup(pattern, group);
  return match.group(group) ?? "";
}

function extractAll(text: string, pattern: string, group: number = 1): string[] {
  return bounded(Array.from(regexOf(pattern).matches(text), (match) => groupOf(match, pattern, group)));
}

/** As in Java, `$12` is group 12 if there is one, and else group 1 and a 2. */
function expand(replacement: string, match: Matcher): string {
  let size = 0;
  return replacement.replace(REFERENCE, (_: string, escaped?: string, name?: string, digits: string = ""): string => {
    if (escaped !== undefined) {
      return escaped;
    }
    let length = Math.min(digits.length, 4);
    while (length > 1 && Number(digits.slice(0, length)) > match.groupCount()) {
      length--;
    }
    const group = name ?? Number.parseInt(digits.slice(0, length), 10);
    const exists =
      typeof group === "string" ? Object.hasOwn(match.pattern().namedGroups(), group) : group <= match.groupCount();
    if (!exists) {
      throw new SqlError(
        "INVALID_REGEXP_REPLACE",
        "A $ in the replacement names no group. Escape it with a backslash.",
      );
    }
    const text = (match.group(group) ?? "") + digits.slice(length);
    size += text.length;
    checkSize(size);
    return text;
  });
}

function replace(whole: string, pattern: string, replacement: string, position: number = 1): string {
  if (position < 1) {
    throw invalidArgument("Positions count from 1.");
  }
  let result = sliceCharacters(whole, 0, position - 1);
  const text = whole.slice(result.length);
  let copiedUntil = 0;
  for (const match of regexOf(pattern).matches(text)) {
    result += text.slice(copiedUntil, match.start()) + expand(replacement, match);
    copiedUntil = match.end();
    checkSize(result.length);
  }
  return result + text.slice(copiedUntil);
}

export function split(text: string, pattern: string, limit: number = -1): string[] {
  if (pattern === "" && text !== "") {
    const characters = [...text];
    const isCut = limit > 0 && limit < characters.length;
    return isCut ? [...characters.slice(0, limit - 1), characters.slice(limit - 1).join("")] : characters;
  }
  const parts: string[] = [];
  let start = 0;
  for (const match of regexOf(pattern).matches(text)) {
    if (parts.length === limit - 1) {
      break;
    }
    if (match.end() > 0) {
      parts.push(text.slice(start, match.start()));
      start = match.end();
    }
  }
  return [...parts, text.slice(start)];
}

function matchPosition(text: string, pattern: string): number {
  const match = firstMatch(text, pattern);
  return match === undefined ? 0 : characterCount(text.slice(0, match.start())) + 1;
}

function withRegex(definition: SqlFunction): SqlFunction {
  return checking(1, regexOf, definition);
}

const extract = (text: string, pattern: string, group: number = 1): string =>
  groupOf(firstMatch(text, pattern), pattern, group);

export const PATTERNS: Family = {
  like: generic(2, 3, like),
  ilike: generic(2, 3, ilike),
  "like any": quantified(like, true),
  "like all": quantified(like, false),
  "ilike any": quantified(ilike, true),
  "ilike all": quantified(ilike, false),
  "rlike,regexp,regexp_like": withRegex(
    scalar(["string", "string"], BOOLEAN, (text, pattern) => testingRegexOf(pattern).test(text)),
  ),
  regexp_extract: withRegex(scalar(["string", "string", "int"], STRING, extract, 2)),
  regexp_extract_all: withRegex(scalar(["string", "string", "int"], arrayOf(STRING), extractAll, 2)),
  regexp_replace: withRegex(scalar(["string", "string", "string", "int"], STRING, replace, 3)),
  regexp_count: withRegex(scalar(["string", "string"], INT, (text, pattern) => extractAll(text, pattern, 0).length)),
  regexp_substr: withRegex(scalar(["string", "string"], STRING, (text, pattern) => extract(text, pattern, 0) || null)),
  regexp_instr: withRegex(scalar(["string", "string"], INT, matchPosition)),
  split: withRegex(scalar(["string", "string", "int"], arrayOf(STRING), split, 2)),
};
