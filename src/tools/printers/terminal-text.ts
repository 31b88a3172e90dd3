// Control characters, line and paragraph separators, and the marks that reverse the direction of text.
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Text that a terminal shows and does not obey. The escapes are JSON's, so JSON stays the same JSON. */
export function terminalText(text: string): string {
  return text.replace(
    UNSAFE,
    (sign) => SHORT_ESCAPES[sign] ?? `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function terminalLines(lines: readonly string[]): string {
  return lines.map((line) => `${terminalText(line)}\n`).join("");
}
