import { Decimal, magnitude } from "../../values/decimal.js";
import { quote, SqlError } from "../error.js";
import { checkedInteger, type Integer, rescale } from "./numbers.js";
import { countsMonths, type IntervalType, type IntervalUnit } from "./types.js";

export interface Interval {
  readonly type: IntervalType;
  readonly amount: Integer;
}

export const INTERVAL_UNITS: readonly IntervalUnit[] = ["year", "month", "day", "hour", "minute", "second"];

/** In months or in microseconds. */
export const UNIT_SIZES: Readonly<Record<IntervalUnit, bigint>> = {
  year: 12n,
  month: 1n,
  day: 86_400_000_000n,
  hour: 3_600_000_000n,
  minute: 60_000_000n,
  second: 1_000_000n,
};

const SEPARATORS_BEFORE: Readonly<Record<IntervalUnit, string>> = {
  year: "",
  month: "-",
  day: "",
  hour: " ",
  minute: ":",
  second: ":",
};

const UNIT_WORDS = new Map<string, readonly [IntervalUnit, bigint]>([
  ...INTERVAL_UNITS.map((unit) => [unit, [unit, UNIT_SIZES[unit]]] as const),
  ["week", ["day", 7n * UNIT_SIZES.day]],
  ["millisecond", ["second", 1000n]],
  ["microsecond", ["second", 1n]],
]);

function unitOf(word: string): readonly [IntervalUnit, bigint] | undefined {
  return UNIT_WORDS.get(word.toLowerCase().replace(/s$/, ""));
}

export function isIntervalUnit(word: string): word is IntervalUnit {
  return Object.hasOwn(UNIT_SIZES, word);
}

export function isUnitWord(word: string): boolean {
  return unitOf(word) !== undefined;
}

function unitsOf({ from, to }: IntervalType): IntervalUnit[] {
  return INTERVAL_UNITS.slice(INTERVAL_UNITS.indexOf(from), INTERVAL_UNITS.indexOf(to) + 1);
}

/** The type that spans all the units. Undefined if they mix months with days, or there are none. */
export function spanOf(units: readonly IntervalUnit[]): IntervalType | undefined {
  const present = INTERVAL_UNITS.filter((unit) => units.includes(unit));
  const [from, to] = [present[0], present.at(-1)];
  if (from === undefined || to === undefined) {
    return undefined;
  }
  const type: IntervalType = { kind: "interval", from, to };
  return countsMonths(type) && to !== "year" && to !== "month" ? undefined : type;
}

function invalidInterval(text: string): SqlError {
  return new SqlError(
    "INVALID_INTERVAL_FORMAT",
    `${quote(text)} is no interval. Write one like INTERVAL 1 DAY 2 HOURS, and keep years and months apart from the rest.`,
  );
}

/** Reads `1 day -2 hours`. */
export function parseUnitList(text: string): Interval {
  const words = text.trim().split(/\s+/);
  const units: IntervalUnit[] = [];
  let amount = 0n;
  for (let index = words[0]?.toLowerCase() === "interval" ? 1 : 0; index < words.length; index += 2) {
    const count = Decimal.parse(words[index] ?? "");
    const [unit, size] = unitOf(words[index + 1] ?? "") ?? [];
    if (count === undefined || unit === undefined || size === undefined || (count.scale > 0 && unit !== "second")) {
      throw invalidInterval(text);
    }
    units.push(unit);
    amount += rescale(new Decimal(count.unscaled * size, count.scale), 0, "down").unscaled;
  }
  const type = spanOf(units);
  if (type === undefined) {
    throw invalidInterval(text);
  }
  return { type, amount: checkedInteger(amount, type) };
}

/** Reads the `1 02:30` of `INTERVAL '1 02:30' DAY TO MINUTE`. */
export function parseUnitRange(text: string, fromWord: string, toWord: string): Interval {
  const [from, to] = [unitOf(fromWord)?.[0], unitOf(toWord)?.[0]];
  const units = from === undefined || to === undefined ? [] : unitsOf({ kind: "interval", from, to });
  const counts = text.trim().replace(/^[+-]/, "").split(/[-: ]/);
  if (counts.length !== units.length) {
    throw invalidInterval(text);
  }
  const sign = text.trim().startsWith("-") ? "-" : "";
  return parseUnitList(units.map((unit, index) => `${sign}${counts[index]} ${unit}`).join(" "));
}

/** Reads what `intervalText` writes, or only its quoted part in the units of the type. */
export function parseIntervalText(text: string, type: IntervalType): Integer {
  const [, amount = text, from = type.from, to] = /^INTERVAL '([^']*)' (\w+)(?: TO (\w+))?$/i.exec(text) ?? [];
  const interval = parseUnitRange(amount, from, to ?? (amount === text ? type.to : from));
  if (countsMonths(interval.type) !== countsMonths(type)) {
    throw invalidInterval(text);
  }
  return interval.amount;
}

export function intervalText(amount: Integer, type: IntervalType): string {
  let rest = magnitude(BigInt(amount));
  let text = amount < 0 ? "-" : "";
  for (const unit of unitsOf(type)) {
    const isPadded = !countsMonths(type) && unit !== "day";
    text += unit === type.from ? "" : SEPARATORS_BEFORE[unit];
    text += String(rest / UNIT_SIZES[unit]).padStart(isPadded ? 2 : 1, "0");
    rest %= UNIT_SIZES[unit];
  }
  if (type.to === "second" && rest > 0n) {
    text += new Decimal(rest, 6).toCanonical().slice(1);
  }
  const units = type.from === type.to ? type.from : `${type.from} to ${type.to}`;
  return `INTERVAL '${text}' ${units.toUpperCase()}`;
}
