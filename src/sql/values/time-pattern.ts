import { memoize } from "../../values/bounded-cache.js";
import { quote, SqlError } from "../error.js";
import { checkPatternSize } from "./regex.js";

/** Literal text, a run of one pattern letter, or a part in square brackets that may be absent. */
export type PatternPart = string | PatternField | { readonly optional: readonly PatternPart[] };

export interface PatternField {
  readonly letter: string;
  readonly width: number;
}

export const MONTH_NAMES: readonly string[] =
  "January February March April May June July August September October November December".split(" ");
export const DAY_NAMES: readonly string[] = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");

const MOST_REPEATS: Readonly<Record<string, number>> = {
  ...{ G: 3, y: 6, M: 4, L: 4, d: 2, D: 3, Q: 4, q: 4, E: 4, F: 1 },
  ...{ a: 1, H: 2, h: 2, K: 2, k: 2, m: 2, s: 2, S: 9 },
  ...{ V: 2, z: 3, X: 5, x: 5, Z: 5 },
};
const PIECE = /''|'(?:[^']|'')*'|([A-Za-z])\1*|./gs;
const MAX_OPTIONAL_DEPTH = 8;

/** Reads one of Spark's datetime patterns, such as `yyyy-MM-dd'T'HH:mm[:ss]`. */
export const timePatternOf: (pattern: string) => readonly PatternPart[] = memoize((pattern) => {
  checkPatternSize(pattern.length);
  const root: PatternPart[] = [];
  const open: PatternPart[][] = [];
  for (const [piece, letter] of pattern.matchAll(PIECE)) {
    const parts = open.at(-1) ?? root;
    if (letter !== undefined && piece.length <= (MOST_REPEATS[letter] ?? 0)) {
      parts.push({ letter, width: piece.length });
    } else if (piece === "[" && open.length < MAX_OPTIONAL_DEPTH) {
      const optional: PatternPart[] = [];
      parts.push({ optional });
      open.push(optional);
    } else if (piece === "]" && open.length > 0) {
      open.pop();
    } else if (letter !== undefined || "[]{}#'".includes(piece)) {
      const reason = `${quote(piece)} is not allowed in the pattern ${quote(pattern)}. Put literal text in single quotes.`;
      throw new SqlError("INVALID_DATETIME_PATTERN", reason);
    } else {
      parts.push((piece.length > 2 ? piece.slice(1, -1) : piece).replaceAll("''", "'"));
    }
  }
  return root;
});
