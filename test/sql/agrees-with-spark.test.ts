import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { outcomeOf, readAnswers } from "./harness.js";

const text = readFileSync(new URL("fixtures/spark-answers.jsonl", import.meta.url), "utf8");
const { schema, row, answers } = readAnswers(text);

/** Spark refuses these too, under another class, or refuses what has an evident meaning. */
const DIFFERENCES = new Map([
  ["at1 + interval 1 month 1 day", "error INVALID_INTERVAL_FORMAT"],
  ["at1 + interval '1 month 1 day'", "error INVALID_INTERVAL_FORMAT"],
  ["date_format(at1, 'YYYY')", "error INVALID_DATETIME_PATTERN"],
  ["date_add(day1, 1.5)", '"2023-02-01"'],
  ["to_timestamp('20230102030405678', 'yyyyMMddHHmmssSSS')", '"2023-01-02T03:04:05.678000Z"'],
]);

test.each(answers)("$sql", ({ sql, outcome, type }) => {
  expect(outcomeOf(sql, row, schema)).toBe(DIFFERENCES.get(sql) ?? outcome);
  if (type !== undefined) {
    expect(outcomeOf(`typeof(${sql})`, row, schema)).toBe(
      JSON.stringify(type.replaceAll("timestamp_ntz", "timestamp")),
    );
  }
});
