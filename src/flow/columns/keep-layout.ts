import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";

/**
 * Gives the lines that an edit left alone their own spacing back. The YAML printer keeps comments, but spaces every
 * line in its own way, and moves the comment after `key:` to the next line.
 */
export function keepLayout(original: string, printed: string): string {
  const originalLines = new Map(original.split(/\r?\n/).map((line) => [fingerprint(line), line]));
  const printedLines = printed.split("\n");
  const lines: string[] = [];
  for (let index = 0; index < printedLines.length; index++) {
    const [line = "", next = ""] = printedLines.slice(index, index + 2);
    const isSplit = line.endsWith(":") && next.trimStart().startsWith("#");
    const rejoined = isSplit ? originalLines.get(fingerprint(line + next)) : undefined;
    lines.push(rejoined ?? originalLines.get(fingerprint(line)) ?? line);
    index += rejoined === undefined ? 0 : 1;
  }
  const restored = lines.join("\n");
  // Spaces count within text, so two lines that differ only in them may have been mixed up.
  const text = meansTheSame(restored, printed) ? restored : printed;
  return original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

/** A line's indentation, and the rest without spaces. */
function fingerprint(line: string): string {
  return line.replace(/(?<=\S)\s+/g, "");
}

function meansTheSame(left: string, right: string): boolean {
  try {
    return isDeepStrictEqual(parse(left), parse(right));
  } catch {
    return false;
  }
}
