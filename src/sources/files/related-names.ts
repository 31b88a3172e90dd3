import { basename, dirname } from "node:path/posix";
import { dateInName } from "./dated-names.js";
import { compareNaturally } from "./natural-order.js";

const GZIP_EXTENSION = /\.gz$/i;
/** What people and scripts add to the name of a copy, or of a file that they are done with. */
const COPY_WORDS = "copy of|copy|kopie|copie|copia|bak|backup|old|orig|done|processed|loaded|imported|archived?";
const COPY_MARK = new RegExp(`^(?:${COPY_WORDS})[ _-]+|[ ._(-]+(?:${COPY_WORDS})\\)?(?=\\.|$)`, "gi");
const YEAR_LAST = /(?<!\d)(\d\d?)([-_.])(\d\d?)\2([12]\d{3})(?!\d)/;

/** The name that a file shares with its archived and compressed copies. */
export function plainName(path: string): string {
  return basename(path).replace(GZIP_EXTENSION, "").replace(COPY_MARK, "");
}

/** True if two paths differ in their numbers alone, as those of two days' extracts do. */
export function areOfOneSeries(left: string, right: string): boolean {
  const [one = "", other = ""] = [left, right].map((path) => path.replace(GZIP_EXTENSION, ""));
  return one !== other && one.replace(/\d+/g, "0") === other.replace(/\d+/g, "0");
}

export function haveOtherDates(left: string, right: string): boolean {
  const [one, other] = [dateInName(left), dateInName(right)];
  return one !== undefined && other !== undefined && one.compare(other) !== 0;
}

/** True if the file is in the other's folder, or below it. */
export function liesBesideOrBelow(path: string, other: string): boolean {
  return dirname(other) === "." || path.startsWith(`${dirname(other)}/`);
}

/** True if a name comes before another of its series, in whichever order their dates can have day and month. */
export function isEarlierInSeries(path: string, other: string): boolean {
  if (!areOfOneSeries(path, other)) {
    return false;
  }
  const [one, two] = [path, other].map((each) => (dateInName(each) === undefined ? YEAR_LAST.exec(each) : null));
  if (!one || !two) {
    return compareNaturally(path, other) < 0;
  }
  const orders = [
    { month: 1, day: 3 },
    { month: 3, day: 1 },
  ].filter(({ month }) => Number(one[month]) <= 12 && Number(two[month]) <= 12);
  const isEarlier = ({ month, day }: (typeof orders)[number]): boolean =>
    compareNaturally(`${one[4]} ${one[month]} ${one[day]} ${path}`, `${two[4]} ${two[month]} ${two[day]} ${other}`) < 0;
  return orders.length > 0 && orders.every(isEarlier);
}
