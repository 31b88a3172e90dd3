import { Instant } from "../../values/instant.js";

const DATE = String.raw`(?<!\d)([12]\d{3})([-_./]?)(\d\d)\2(\d\d)`;
const TIME = String.raw`[T_ .-]?(\d\d)([-_.:h]?)(\d\d)(?:\6(\d\d)(?:[.,](\d{1,9})|(\d{3}))?)?(Z|[+-]\d\d:\d\d|\+\d{4})?`;
const DATE_TIME = new RegExp(`${DATE}(?:${TIME})?(?!\\d)`, "g");
const PARTITION_FOLDERS = /year=(\d{4})\/month=(\d{1,2})\/day=(\d{1,2})(?!\d)/;

/**
 * The date or date-time in a load's id or a file's path, such as `2024-01-05`, `20240105T1030` or `2024/01/05/a.csv`.
 * The year comes first. A file's own name wins over its folders. No zone means UTC.
 */
export function dateInName(text: string): Instant | undefined {
  const folders = PARTITION_FOLDERS.exec(text);
  return (
    datesIn(text.slice(text.lastIndexOf("/") + 1))[0] ??
    datesIn(text).at(-1) ??
    (folders === null ? undefined : Instant.parse(folders.slice(1).join("-")))
  );
}

function datesIn(text: string): Instant[] {
  return [...text.matchAll(DATE_TIME)].flatMap((match) => {
    const [, year, , month, day, hour, , minute, second = "00", fraction, millis, zone = ""] = match;
    const date = `${year}-${month}-${day}`;
    // Digits after the date that are no time of day are a counter.
    const time = `${hour}:${minute}:${second}.${fraction ?? millis ?? 0}${zone}`;
    return Instant.parse(`${date}T${time}`) ?? Instant.parse(date) ?? [];
  });
}
