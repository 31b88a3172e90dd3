import { UsageError } from "../../errors.js";
import { Instant } from "../../values/instant.js";

const MONTH_YEAR = /^([1-9]\d{3})(0[1-9]|1[0-2])$/;

/** A month in UTC, under the names that a step's SQL knows. */
export type Period = {
  readonly month_year: number;
  readonly period_start: Instant;
  /** The first instant after it. */
  readonly period_end: Instant;
};

export function parsePeriod(given: string | number): Period {
  const [, year, month] = MONTH_YEAR.exec(String(given)) ?? [];
  if (year === undefined) {
    throw new UsageError("A period is a year and a month in six digits, such as 202412.");
  }
  return {
    month_year: Number(given),
    period_start: new Instant(Date.UTC(Number(year), Number(month) - 1)),
    period_end: new Instant(Date.UTC(Number(year), Number(month))),
  };
}
