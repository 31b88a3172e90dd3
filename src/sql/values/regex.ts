import { createRequire } from "node:module";
import type { Matcher, RE2JS } from "re2js";
import { messageOf } from "../../errors.js";
import { MAX_PATTERN_SIZE, MAX_PATTERN_STEPS } from "../../limits.js";
import { memoize } from "../../values/bounded-cache.js";
import { quote, SqlError } from "../error.js";

const ESCAPE_OR_BRACKET =
  /\\p\{(Alpha|Digit|Alnum|Upper|Lower|Punct|Space|Blank|Cntrl|XDigit|Graph|Print|ASCII)\}|\\u([\da-fA-F]{4})|\\.|[[\]]/gs;
const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/gs;

/** A regular expression on RE2, which never backtracks. */
export class Regex {
  private readonly program: RE2JS;
  private readonly size: number;
  /** Whether the search for one match can read far beyond its end, which makes finding them all quadratic. */
  private readonly mayOverrun: boolean;

  constructor(pattern: string) {
    checkPatternSize(pattern.length);
    // Loaded on first use, and synchronously, because a pattern may come from a row.
    const library: typeof import("re2js") = createRequire(import.meta.url)("re2js");
    try {
      this.program = library.RE2JS.compile(fromJavaSyntax(pattern));
    } catch (error) {
      throw new SqlError(
        "INVALID_PARAMETER_VALUE.PATTERN",
        `The pattern ${quote(pattern)} is not valid: ${quote(messageOf(error).replace(/^error parsing regexp: /, ""))}. ` +
          "Lookaround, backreferences and possessive quantifiers are not available.",
      );
    }
    this.size = this.program.programSize();
    checkPatternSize(this.size);
    const outline = pattern.replace(ESCAPE_OR_CLASS, "x").replace(/x[*+]\)*$/, "");
    this.mayOverrun = /[*+]|,\}/.test(outline);
  }

  get groupCount(): number {
    return this.program.groupCount();
  }

  test(text: string): boolean {
    this.checkWork(text.length);
    return this.program.test(text);
  }

  /** Yields one object again and again, set to each match in turn. */
  *matches(text: string): Generator<Matcher> {
    let characters = text.length;
    this.checkWork(characters);
    const matcher = this.program.matcher(text);
    while (matcher.find()) {
      yield matcher;
      characters += this.mayOverrun ? text.length - matcher.end() : 0;
      this.checkWork(characters);
    }
  }

  private checkWork(characters: number): void {
    if (characters * this.size > MAX_PATTERN_STEPS) {
      throw new SqlError("LIMIT_EXCEEDED", "The text is too long for this pattern. Shorten one of them.");
    }
  }
}

export const regexOf: (pattern: string) => Regex = memoize((pattern) => new Regex(pattern));

/** For a mere test. Java's `$` also matches before a line break that ends the text, and RE2's does not. */
export const testingRegexOf: (pattern: string) => Regex = memoize((pattern) => {
  regexOf(pattern);
  const endsWithAnchor = pattern.replace(ESCAPE_OR_CLASS, "x").endsWith("$") && !pattern.includes("\\Q");
  return endsWithAnchor ? new Regex(`${pattern.slice(0, -1)}(?:\\r?\\n|\\r)?$`) : regexOf(pattern);
});

export function checkPatternSize(size: number): void {
  if (size > MAX_PATTERN_SIZE) {
    throw new SqlError("LIMIT_EXCEEDED", `A pattern may have ${MAX_PATTERN_SIZE} characters or instructions at most.`);
  }
}

/** RE2 has other spellings for `\p{Alpha}` and its kin, and for `\uFFFF`. */
function fromJavaSyntax(pattern: string): string {
  let isInClass = false;
  return pattern.replace(ESCAPE_OR_BRACKET, (whole: string, name?: string, code?: string): string => {
    if (name !== undefined) {
      return isInClass ? `[:${name.toLowerCase()}:]` : `[[:${name.toLowerCase()}:]]`;
    }
    isInClass = whole === "[" || (isInClass && whole !== "]");
    return code === undefined ? whole : `\\x{${code}}`;
  });
}
