import { CalendarDate, MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { quote, SqlError } from "../error.js";
import { addDays, civil } from "./calendar.js";
import { DAY_NAMES, MONTH_NAMES, type PatternField, type PatternPart, timePatternOf } from "./time-pattern.js";
import { findZone, fromWallClock, type Zone } from "./zones.js";

const ZONE_NAME = /^(?:Z|[+-]\d\d:\d\d|[A-Za-z][\w/+-]*(?::\d\d)?)/;
const OFFSETS: readonly RegExp[] = [/^[+-]\d\d(?:\d\d)?/, /^[+-]\d{4}/, /^[+-]\d\d:\d\d/];
const RANGES: Readonly<Record<string, readonly [number, number]>> = {
  H: [0, 23],
  k: [1, 24],
  K: [0, 11],
  h: [1, 12],
  m: [0, 59],
  s: [0, 59],
  D: [1, 366],
};

interface Progress {
  position: number;
  /** By pattern letter. */
  numbers: Record<string, number>;
  zone: Zone | undefined;
}

/** Strict, as Spark is: the whole text must match, and name a day that exists. */
export function parseTime(text: string, pattern: string): Instant {
  const progress: Progress = { position: 0, numbers: {}, zone: undefined };
  const matches = readParts(text, timePatternOf(pattern), progress) && progress.position === text.length;
  const instant = matches ? resolve(progress) : undefined;
  if (instant === undefined) {
    throw new SqlError(
      "CANNOT_PARSE_TIMESTAMP",
      `${quote(text)} does not match ${quote(pattern)}. Use try_to_timestamp or try_to_date to get null instead.`,
    );
  }
  return instant;
}

function readParts(text: string, parts: readonly PatternPart[], progress: Progress): boolean {
  return parts.every((part, index) => {
    if (typeof part === "string") {
      return readWord(text, [part], progress) === 0;
    }
    if ("letter" in part) {
      return readField(text, part, digitsReservedBy(parts.slice(index + 1, index + 8)), progress);
    }
    const attempt: Progress = { ...progress, numbers: { ...progress.numbers } };
    Object.assign(progress, readParts(text, part.optional, attempt) ? attempt : {});
    return true;
  });
}

/** In `Mddyyyy` the month must leave six digits to the fields that follow it. */
function digitsReservedBy(parts: readonly PatternPart[]): number {
  let digits = 0;
  for (const part of parts) {
    if (typeof part === "string" || "optional" in part || !/^(?:[ydHhKkms]|M[12]$)/.test(part.letter + part.width)) {
      break;
    }
    digits += part.width;
  }
  return digits;
}

/** The index of the word that comes next, in any letter case, or -1. */
function readWord(text: string, words: readonly string[], progress: Progress): number {
  const { position } = progress;
  const index = words.findIndex(
    (word) => text.slice(position, position + word.length).toLowerCase() === word.toLowerCase(),
  );
  progress.position += words[index]?.length ?? 0;
  return index;
}

function wordsOf({ letter, width }: PatternField): readonly string[] | undefined {
  const shortened = (names: readonly string[]): string[] => names.map((name) => (width < 4 ? name.slice(0, 3) : name));
  if ((letter === "M" || letter === "L") && width > 2) {
    return shortened(MONTH_NAMES);
  }
  return { E: shortened(DAY_NAMES), a: ["AM", "PM"], G: ["BC", "AD"] }[letter];
}

function readField(text: string, field: PatternField, reservedDigits: number, progress: Progress): boolean {
  const letter = field.letter === "L" ? "M" : field.letter;
  const { width } = field;
  const words = wordsOf(field);
  if (words !== undefined) {
    progress.numbers[letter] = readWord(text, words, progress) + 1;
    return progress.numbers[letter] > 0;
  }
  const rest = text.slice(progress.position, progress.position + 64);
  if ("VzXxZ".includes(letter)) {
    const name = zoneText(rest, field);
    progress.position += name.length;
    progress.zone = findZone(name);
    return progress.zone !== undefined;
  }
  const available = /^\d*/.exec(rest)?.[0] ?? "";
  const isFixed = letter === "S" || (width > 1 && letter !== "D");
  const digits = available.slice(0, isFixed ? width : Math.max(width, available.length - reservedDigits));
  progress.position += digits.length;
  const value = letter === "S" ? Number(digits.padEnd(9, "0")) : Number(digits);
  progress.numbers[letter] = letter === "y" && width === 2 ? 2000 + value : value;
  const [least, most] = RANGES[letter] ?? [0, Number.POSITIVE_INFINITY];
  return digits.length >= (letter === "S" ? 1 : width) && value >= least && value <= most;
}

function zoneText(rest: string, { letter, width }: PatternField): string {
  if (letter === "V" || letter === "z") {
    return ZONE_NAME.exec(rest)?.[0] ?? "";
  }
  if (rest.startsWith("Z") && (letter === "X" || (letter === "Z" && width === 5))) {
    return "Z";
  }
  const style = letter === "Z" && width < 5 ? 1 : ([0, 1, 2, 1, 2][width - 1] ?? 0);
  return OFFSETS[style]?.exec(rest)?.[0] ?? "";
}

function resolveDate({ y = 1970, M = 1, d = 1, D, G }: Progress["numbers"]): CalendarDate | undefined {
  const year = G === 1 ? 1 - y : y;
  const start = CalendarDate.of(year, D === undefined ? M : 1, D === undefined ? d : 1);
  const date = start && addDays(start, (D ?? 1) - 1);
  return date && civil(date).getUTCFullYear() === year ? date : undefined;
}

function resolve({ numbers, zone }: Progress): Instant | undefined {
  const date = resolveDate(numbers);
  if (date === undefined) {
    return undefined;
  }
  const { H, k, K, h, a, m = 0, s = 0, S = 0 } = numbers;
  const hourOfHalfDay = (K ?? h ?? 0) % 12;
  const halfDayStart = a === 2 ? 12 : 0;
  const hour = (H ?? k ?? halfDayStart + hourOfHalfDay) % 24;
  const millis = date.epochDays * MILLIS_PER_DAY + ((hour * 60 + m) * 60 + s) * 1000 + Math.floor(S / 1_000_000);
  const wallClock = new Instant(millis, (S % 1_000_000) - (S % 1000));
  return zone === undefined ? wallClock : fromWallClock(wallClock, zone);
}
