const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** Reads `30d`, `12h` and the like as milliseconds. Undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d{1,9}(?:\.\d{1,9})?) ?(ms|s|m|h|d|w)$/.exec(text.trim());
  return match === null ? undefined : Math.round(Number(match[1]) * (UNIT_MS[match[2] ?? ""] ?? 0));
}
