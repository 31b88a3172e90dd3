import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { outcomeOf, readAnswers } from "../sql/harness.js";

const { schema, row, answers } = readAnswers(readFileSync("../shared/vectors/spark-sql.jsonl", "utf8"));

test.each(answers)("$sql", ({ sql, outcome }) => {
  expect(outcomeOf(sql, row, schema)).toBe(outcome);
});
