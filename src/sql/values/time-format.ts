import type { Instant } from "../../values/instant.js";
import { civil, dayOfYear, weekday } from "./calendar.js";
import { DAY_NAMES, MONTH_NAMES, type PatternField, type PatternPart, timePatternOf } from "./time-pattern.js";

const QUARTER_NAMES: readonly string[] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

/** In UTC and in English. */
export function formatTime(instant: Instant, pattern: string): string {
  const fields = civil(instant);
  const format = (part: PatternPart): string => {
    if (typeof part === "string") {
      return part;
    }
    if ("optional" in part) {
      return part.optional.map(format).join("");
    }
    const value = fieldValue(part, instant, fields);
    if (typeof value === "string") {
      return value;
    }
    return (value < 0 ? "-" : "") + String(Math.abs(value)).padStart(part.width, "0");
  };
  return timePatternOf(pattern).map(format).join("");
}

function nameOf(names: readonly string[], index: number, width: number): string {
  return (names[index] ?? "").slice(0, width < 4 ? 3 : undefined);
}

function fieldValue({ letter, width }: PatternField, instant: Instant, fields: Date): string | number {
  const [year, month, hour] = [fields.getUTCFullYear(), fields.getUTCMonth(), fields.getUTCHours()];
  switch (letter) {
    case "G":
      return year > 0 ? "AD" : "BC";
    case "y":
      if (width === 2) {
        return Math.abs(year) % 100;
      }
      return width >= 4 && year >= 10 ** width ? `+${year}` : year;
    case "M":
    case "L":
      return width < 3 ? month + 1 : nameOf(MONTH_NAMES, month, width);
    case "Q":
    case "q": {
      const quarter = Math.floor(month / 3);
      return [quarter + 1, quarter + 1, `Q${quarter + 1}`, QUARTER_NAMES[quarter]][width - 1] ?? "";
    }
    case "d":
      return fields.getUTCDate();
    case "D":
      return dayOfYear(instant.toDate());
    case "E":
      return nameOf(DAY_NAMES, weekday(instant.toDate()), width);
    case "F":
      return ((fields.getUTCDate() - 1) % 7) + 1;
    case "a":
      return hour < 12 ? "AM" : "PM";
    case "H":
      return hour;
    case "k":
      return hour || 24;
    case "K":
      return hour % 12;
    case "h":
      return hour % 12 || 12;
    case "m":
      return fields.getUTCMinutes();
    case "s":
      return fields.getUTCSeconds();
    case "S":
      return String(fields.getUTCMilliseconds() * 1_000_000 + instant.nanosOfMilli)
        .padStart(9, "0")
        .slice(0, width);
    case "X":
      return "Z";
    case "x":
      return ["+00", "+0000", "+00:00", "+0000", "+00:00"][width - 1] ?? "";
    case "Z":
      return ["+0000", "+0000", "+0000", "GMT", "Z"][width - 1] ?? "";
    default:
      return "UTC";
  }
}
