import { MAX_EDIT_STEPS } from "../../limits.js";
import { SqlError } from "../error.js";
import { BOOLEAN, INT, STRING } from "../values/types.js";
import { type Family, scalar } from "./define.js";

/** For A to Z. 0 separates equal codes, and 7 does not. */
const SOUNDEX_CODES = "01230127022455012623017202";

/** Counts code points, which the libraries for edit distances do not. */
function levenshtein(left: string, right: string, threshold: number = Number.POSITIVE_INFINITY): number {
  if (left.length * right.length > MAX_EDIT_STEPS) {
    throw new SqlError("LIMIT_EXCEEDED", "The texts are too long for levenshtein. Shorten them with left.");
  }
  const targets = [...right];
  let costs = Array.from({ length: targets.length + 1 }, (_, index) => index);
  for (const character of left) {
    const previous = costs;
    let cost = (previous[0] ?? 0) + 1;
    costs = [cost];
    targets.forEach((target, index) => {
      cost = Math.min(cost + 1, (previous[index + 1] ?? 0) + 1, (previous[index] ?? 0) + Number(character !== target));
      costs.push(cost);
    });
  }
  const distance = costs.at(-1) ?? 0;
  return distance > threshold ? -1 : distance;
}

function soundex(text: string): string {
  const codeOf = (character: string): string =>
    /[a-z]/i.test(character) ? SOUNDEX_CODES.charAt(Number.parseInt(character, 36) - 10) : "0";
  if (!/^[a-z]/i.test(text)) {
    return text;
  }
  let result = text.charAt(0).toUpperCase();
  let previous = codeOf(result);
  for (const character of text.slice(1)) {
    const code = codeOf(character);
    result += code === "0" || code === "7" || code === previous ? "" : code;
    previous = code === "7" ? previous : code;
  }
  return result.padEnd(4, "0").slice(0, 4);
}

function passesLuhn(text: string): boolean {
  const weighted = [...text].reverse().map((digit, index) => Number(digit) * (1 + (index % 2)));
  return /^\d+$/.test(text) && weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

export const MATCHING: Family = {
  levenshtein: scalar(["string", "string", "int"], INT, levenshtein, 2),
  soundex: scalar(["string"], STRING, soundex),
  luhn_check: scalar(["string"], BOOLEAN, passesLuhn),
};
