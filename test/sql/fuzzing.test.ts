import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExpression, SqlError } from "../../src/sql/expression.js";
import { FUNCTION_NAMES, findFunction } from "../../src/sql/functions/index.js";
import { fitsType } from "../../src/sql/values/conform.js";
import { CalendarDate } from "../../src/values/calendar-date.js";
import { Instant } from "../../src/values/instant.js";
import { toJson } from "../../src/values/json-writer.js";
import { UNKNOWN_SCHEMA } from "../../src/values/schema.js";
import { CONTEXT, readAnswers } from "./harness.js";

const RUNS = { seed: Number(process.env.CUPEL_SEED ?? 1), numRuns: Number(process.env.CUPEL_FUZZ_RUNS ?? 2500) };

const { schema, row, answers } = readAnswers(
  readFileSync(new URL("fixtures/spark-answers.jsonl", import.meta.url), "utf8"),
);
const columns = Object.keys(row);
const values = Object.values(row);
const misfits = Object.fromEntries(columns.map((name, index) => [name, values.at(index - 1) ?? null]));
const extremes = {
  ...row,
  rate: Number.NaN,
  qty: -(2 ** 31),
  code: "",
  day1: new CalendarDate(-Infinity),
  at1: new Instant(Infinity),
};

/** Either a SqlError with a place, or a value of the promised type. */
function survives(sql: string) {
  for (const [subject, types] of [
    [row, schema],
    [row, UNKNOWN_SCHEMA],
    [misfits, schema],
    [extremes, schema],
  ] as const) {
    try {
      const expression = parseExpression(sql);
      const value = expression.bind(types)(subject, CONTEXT);
      const type = expression.typeIn(types);
      expect(toJson(value)).not.toContain("undefined");
      if (value !== null && !/float|decimal/.test(JSON.stringify(type))) {
        expect(fitsType(type)(value), `${toJson(value)} as ${JSON.stringify(type)}`).toBe(true);
      }
    } catch (error) {
      if (!(error instanceof SqlError) || error.place === undefined) {
        throw error;
      }
    }
  }
}

const LITERALS = [
  ...["null", "0", "-1", "2", "2147483647", "-9223372036854775808", "1.5", "1e308", "1.5F", "true", "x'ff'"],
  ...["''", "'a'", "'7'", "'%_'", "'(a)|$'", "'yyyy'", "'month'", "'UTC'", "'$.q'", "'a int'", "'99'", "'__proto__'"],
  ...["interval 1 day", "interval 1 month", "make_interval(1)", "array()", "map()", "array(nums)", "struct(qty)"],
];
const OPERATORS = "+ - * / % div || & << = < <=> and or like rlike".split(" ");
const TYPES =
  "int bigint double decimal(5,2) string date timestamp boolean binary array<int> struct<a:int> map<string,int>".split(
    " ",
  );

const { expression } = fc.letrec<{ expression: string; call: string }>((tie) => ({
  expression: fc.oneof(
    { maxDepth: 2 },
    { weight: 4, arbitrary: fc.constantFrom(...LITERALS, ...columns) },
    { weight: 4, arbitrary: tie("call") },
    fc
      .tuple(tie("expression"), fc.constantFrom(...OPERATORS), tie("expression"))
      .map((parts) => `(${parts.join(" ")})`),
    fc
      .tuple(tie("expression"), fc.constantFrom(...TYPES, "interval day"))
      .map(([input, type]) => `cast(${input} as ${type})`),
    fc.tuple(tie("expression"), tie("expression")).map(([base, key]) => `(${base})[${key}]`),
  ),
  call: fc.constantFrom(...FUNCTION_NAMES).chain((name) => {
    const counts = [0, 1, 2, 3, 4, 6].filter((count) => {
      try {
        return findFunction(name, count);
      } catch {
        return false;
      }
    });
    return fc
      .constantFrom(...counts)
      .chain((count) => fc.array(tie("expression"), { minLength: count, maxLength: count }))
      .map((inputs) => {
        const isLambda = (index: number) =>
          findFunction(name, inputs.length).takesLambda && index === inputs.length - 1;
        return `${name}(${inputs.map((input, index) => (isLambda(index) ? `qty -> ${input}` : input)).join(", ")})`;
      });
  }),
}));

test("any function on any arguments", () => {
  fc.assert(fc.property(expression, survives), RUNS);
});

test("real expressions with a piece replaced", () => {
  const texts = fc.constantFrom(...answers.map(({ sql }) => sql));
  const pieces = fc.oneof(fc.constantFrom(...LITERALS, ...columns), fc.string({ maxLength: 3 }), texts);
  const mutated = fc.tuple(texts, fc.nat(), pieces).map(([text, position, piece]) => {
    const tokens = text.match(/'[^']*'|\w+|./gs) ?? [];
    return tokens.with(position % tokens.length, piece).join("");
  });
  fc.assert(fc.property(mutated, survives), RUNS);
});

test("arbitrary text", () => {
  fc.assert(fc.property(fc.oneof(fc.string(), fc.string({ unit: "binary" })), survives), { ...RUNS, numRuns: 1000 });
});
