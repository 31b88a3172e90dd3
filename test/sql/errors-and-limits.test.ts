import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseExpression, parseSelectItem } from "../../src/sql/expression.js";
import { FUNCTION_NAMES } from "../../src/sql/functions/index.js";
import { UNKNOWN_SCHEMA } from "../../src/values/schema.js";
import { CONTEXT, outcomeOf, schemaOf } from "./harness.js";

test.each([
  ["a + ", "PARSE_SYNTAX_ERROR", 4, "found the end"],
  ["a = 'open", "PARSE_SYNTAX_ERROR", 4, "not closed"],
  ["a AND AND b", "PARSE_SYNTAX_ERROR", 6, "Expected a value"],
  ["1 + uper(a)", "UNRESOLVED_ROUTINE", 4, "Did you mean upper?"],
  ["a || uuid()", "NON_DETERMINISTIC_FUNCTION", 5, "replay"],
  ["left(a)", "WRONG_NUM_ARGS", 0, "must be 2, not 1"],
  ["a RLIKE '(?=x)'", "INVALID_PARAMETER_VALUE.PATTERN", 2, "Lookaround"],
  ["upper(x -> x)", "INVALID_LAMBDA_FUNCTION_CALL", 0, "no lambda"],
])("%s is refused before any row", (text, errorClass, offset, words) => {
  const expected = { errorClass, place: { text, offset }, message: expect.stringContaining(words) };
  expect(() => parseExpression(text)).toThrow(expect.objectContaining(expected));
});

test("a failure on a row points at its operator", () => {
  const run = parseExpression("1 + abs(a / b)").bind(UNKNOWN_SCHEMA);
  expect(() => run({ a: 1, b: 0 }, CONTEXT)).toThrow(/DIVIDE_BY_ZERO.*At position 11 of: 1 \+ abs\(a \/ b\)/);
});

test("types and columns are known without a row", () => {
  const expression = parseExpression("exists(list, x -> x > Price) AND price * 2 > address.zip");
  expect(expression.columns.toSorted()).toEqual(["Price", "address", "list", "price"]);
  expect(parseExpression("a * 2").typeIn(schemaOf("a DECIMAL(5,2)"))).toEqual({
    kind: "decimal",
    precision: 7,
    scale: 2,
  });
  expect(() => parseExpression("a * 2").typeIn(schemaOf("a DATE"))).toThrow("DATATYPE_MISMATCH");
});

test.each([
  ["*", { kind: "all", except: [] }],
  ["* EXCEPT (a, `b c`)", { kind: "all", except: ["a", "b c"] }],
  ["a", { name: "a", source: "a", hasAlias: false }],
  ["a b", { name: "b", source: "a", hasAlias: true }],
  ["lower(a) AS `x y`", { name: "x y", source: undefined }],
  ["address.city", { name: "city", source: undefined }],
  ["cast(a AS int)", { name: "a", source: undefined }],
])("the select item %s", (text, expected) => {
  expect(parseSelectItem(text)).toMatchObject(expected);
});

test.each([
  ["brackets", `${"(".repeat(5000)}1${")".repeat(5000)}`],
  ["a chain of operators", `1${"+a".repeat(20_000)}`],
  ["prefixes", `${"not ".repeat(10_000)}a`],
  ["fields", `a${".b".repeat(20_000)}`],
  ["length", `'${"x".repeat(70_000)}'`],
  ["repeat", "repeat(a, 2000000000)"],
  ["replace", "replace(a, 'a', a)"],
  ["regexp_replace", "regexp_replace(a, '', a)"],
  ["shared elements", "array_repeat(array_repeat(1, 100000), 100000)"],
  ["sequence", "sequence(1, 2000000000)"],
  ["lambdas", "exists(sequence(1, 9999), x -> exists(sequence(1, 9999), y -> y < 0))"],
  ["growth in a lambda", "aggregate(sequence(1, 99), a, (all, x) -> array(all))"],
  ["a large pattern", `a RLIKE '${"[ab]{1000}".repeat(9)}'`],
])("%s past the limit is refused", (_, sql) => {
  expect(outcomeOf(sql, { a: "a".repeat(50_000) }, UNKNOWN_SCHEMA)).toBe("error LIMIT_EXCEEDED");
});

test.each([
  "a RLIKE '^(a+)+b$'",
  `a LIKE '${"%a".repeat(30)}%b'`,
  `a LIKE '${"%a_".repeat(30)}%b'`,
  Array.from({ length: 2000 }, (_, index) => `a = '${index}'`).join(" OR "),
  `${"(".repeat(60)}a = ''${") BETWEEN true AND true".repeat(60)}`,
])("what would stall a naive evaluator ends (%#)", (sql) => {
  expect(outcomeOf(sql, { a: "a".repeat(20_000) }, UNKNOWN_SCHEMA)).toBe("false");
});

const manual = readFileSync(new URL("../../docs/sql.md", import.meta.url), "utf8");

test("the manual lists exactly the functions that exist", () => {
  const section = manual.split("\n## ").find((part) => part.startsWith("Functions")) ?? "";
  const rows = section.split("\n").filter((line) => line.startsWith("|"));
  const listed = rows.flatMap((line) => [...line.matchAll(/`(\w+)`/g)].map(([, name]) => name));
  expect([...new Set(listed)].sort()).toEqual(FUNCTION_NAMES.toSorted());
});
