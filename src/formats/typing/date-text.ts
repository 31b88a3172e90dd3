import { CalendarDate } from "../../values/calendar-date.js";
import { Instant } from "../../values/instant.js";
import { type DateOrder, MISFIT, Misfit } from "./spelling.js";

const MAX_CHARACTERS = 80;
const MONTHS = "january february march april may june july august september october november december".split(" ");

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
const YEAR_FIRST = /^(\d{4})([-/.]?)(\d{2}|(?<=\D)\d)\2(\d{2}|(?<=\D)\d)(?!\d)/;
const YEAR_LAST = /^(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{2})(?!\d)/;
const DAY_THEN_NAME = /^(\d{1,2})(?:st|nd|rd|th|\.)?[ -]?([a-z]{3,9})\.?,?[ -]?(\d{4}|\d{2})(?!\d)/i;
const NAME_THEN_DAY = /^([a-z]{3,9})\.? (\d{1,2})(?:st|nd|rd|th)?,? (\d{4})(?!\d)/i;
const TWELVE_HOURS = /^(\d{1,2})(:[\d:.]+) ?([ap])\.?m\.?(.*)$/i;

const AMBIGUOUS_DATE = new Misfit("Its day or its month may come first. Set `date_order` to dmy or mdy.");
const SHORT_YEAR = new Misfit("Its year has no century. Save the dates with four-digit years.");

/** A date's parts as they were written, and the text after them. */
interface DateParts {
  readonly year: string;
  readonly month: number;
  readonly day: number;
  readonly rest: string;
}

/** Reads a date, with or without a time, as people write it. No zone means UTC. */
export function readInstant(text: string, order: DateOrder | undefined): Instant | Misfit {
  const standard = Instant.parse(text);
  if (standard !== undefined || text.length > MAX_CHARACTERS) {
    return standard ?? MISFIT;
  }
  const parts = readParts(text, order);
  if (parts instanceof Misfit) {
    return parts;
  }
  return Instant.parse(`${parts.year}-${parts.month}-${parts.day} ${clockText(parts.rest)}`.trim()) ?? MISFIT;
}

/** A time of day may follow only if it is midnight, since anything else would be lost. */
export function readDate(text: string, order: DateOrder | undefined): CalendarDate | Misfit {
  const standard = CalendarDate.parse(text);
  if (standard !== undefined) {
    return standard;
  }
  const instant = readInstant(text, order);
  return instant instanceof Misfit ? instant : dateAtMidnight(instant);
}

export function dateAtMidnight(instant: Instant): CalendarDate | Misfit {
  const date = instant.toDate();
  return Instant.startOf(date).compare(instant) === 0
    ? date
    : new Misfit("It has a time of day. Declare the column as TIMESTAMP.");
}

/** The order, if the text is a date in only one of them. */
export function dateOrderShown(text: string): DateOrder | undefined {
  const match = YEAR_LAST.exec(text.trim());
  if (match === null || Number(match[1]) > 12 === Number(match[3]) > 12) {
    return undefined;
  }
  return Number(match[1]) > 12 ? "dmy" : "mdy";
}

function readParts(spelt: string, order: DateOrder | undefined): DateParts | Misfit {
  const text = spelt.trim().replace(/\s+/g, " ").replace(WEEKDAY, "");
  const parts = (match: RegExpExecArray, year: string, month: number, day: number): DateParts | Misfit =>
    year.length < 4 ? SHORT_YEAR : { year, month, day, rest: text.slice(match[0].length) };

  let match = YEAR_FIRST.exec(text);
  if (match !== null) {
    return parts(match, match[1] ?? "", Number(match[3]), Number(match[4]));
  }
  match = DAY_THEN_NAME.exec(text);
  if (match !== null) {
    return parts(match, match[3] ?? "", monthNamed(match[2] ?? ""), Number(match[1]));
  }
  match = NAME_THEN_DAY.exec(text);
  if (match !== null) {
    return parts(match, match[3] ?? "", monthNamed(match[1] ?? ""), Number(match[2]));
  }
  match = YEAR_LAST.exec(text);
  if (match === null) {
    return MISFIT;
  }
  const [first, second] = [Number(match[1]), Number(match[3])];
  // Wherever dates are written with dots, the day comes first.
  const settled = order ?? dateOrderShown(text) ?? (match[2] === "." || first === second ? "dmy" : undefined);
  if (settled === undefined) {
    return AMBIGUOUS_DATE;
  }
  const [month, day] = settled === "dmy" ? [second, first] : [first, second];
  if (month > 12 && day <= 12) {
    return new Misfit(`The order of dates here is ${settled}. See \`date_order\`.`);
  }
  return parts(match, match[4] ?? "", month, day);
}

/** From 1, or 0 if there is no such month. */
function monthNamed(name: string): number {
  return MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
}

function clockText(rest: string): string {
  const text = rest.replace(/^(?:T|:|,? )/i, "").replace(/^(\d\d)(\d\d)(\d\d)(?!\d)/, "$1:$2:$3");
  const match = TWELVE_HOURS.exec(text);
  if (match === null || Number(match[1]) > 12) {
    return text;
  }
  const hour = (Number(match[1]) % 12) + (match[3]?.toLowerCase() === "p" ? 12 : 0);
  return `${hour}${match[2]}${match[4]}`;
}
