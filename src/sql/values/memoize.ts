import { MAX_PATTERN_SIZE } from "../../limits.js";

const MAX_ENTRIES = 256;

/** For patterns and names, which are nearly always constants but may come from the data. */
export function memoize<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined || results.has(text)) {
      return known as Result;
    }
    if (text.length > MAX_PATTERN_SIZE) {
      return compute(text);
    }
    if (results.size >= MAX_ENTRIES) {
      results.clear();
    }
    const result = compute(text);
    results.set(text, result);
    return result;
  };
}
