import { expect, test } from "vitest";
import { parseExpression } from "../../src/sql/expression.js";
import { parseJson } from "../../src/values/json-reader.js";
import { UNKNOWN_SCHEMA } from "../../src/values/schema.js";
import type { Row } from "../../src/values/value.js";
import { CONTEXT, outcomeOf, schemaOf } from "./harness.js";

const row = parseJson(`{
  "a": 0.1, "b": 0.2, "n": 7, "big": 9007199254740993, "long": 0.12345678901234567890123, "gap": null,
  "text_n": "7", "text_price": "19.99", "word": "x", "flag": "true", "day": "2024-02-29", "at": "2024-02-29T10:00:00Z",
  "Name": "upper", "name": "lower", "__proto__": "own", "list": [1, 2.5], "nested": {"In": {"x": 1}}, "items": [{"p": 1}, {"p": 2}]
}`) as Row;

test.each([
  ["a + b = 0.3", "true"],
  ["a * 3", "0.3"],
  ["a / 3", "0.033333333333333333"],
  ["n / 2", "3.5"],
  ["big + 1", "9007199254740994"],
  ["big = 9007199254740992", "false"],
  ["long + 1", "1.12345678901234567890123"],
  ["a > 0.09999999999999999999999", "true"],
  ["round(long, 3)", "0.123"],
  ["string(a)", '"0.1"'],
  ["text_n = 7 AND text_n = n AND text_n IN (6, 7)", "true"],
  ["text_price > 10", "true"],
  ["text_price * text_n", "139.93"],
  ["text_price > '2'", "false"],
  ["word > 1", "error CAST_INVALID_INPUT"],
  ["word + 1", "error CAST_INVALID_INPUT"],
  ["try_add(word, 1)", "null"],
  ["coalesce(text_n, 0)", "7"],
  ["coalesce(gap, absent, 'x')", '"x"'],
  ["flag AND flag = true", "true"],
  ["day = date'2024-02-29'", "true"],
  ["year(at)", "2024"],
  ["at + interval 1 day", '"2024-03-01T10:00:00.000000Z"'],
  ["current_timestamp - at > interval 1 day", "true"],
  ["date'2024-03-01' - n", '"2024-02-23"'],
  ["date'2024-03-01' - day > interval 0 days", "true"],
  ["concat(name, Name, NAME)", '"lowerupperupper"'],
  ["absent + 1 IS NULL AND absent.field IS NULL AND constructor IS NULL", "true"],
  ["__proto__", '"own"'],
  ["named_struct('__proto__', 1).__proto__ + map('__proto__', 2)['__proto__']", "3"],
  ["nested.in.X + list[1]", "3.5"],
  ["items.p", "[1,2]"],
  ["aggregate(list, 0, (sum, x) -> sum + x)", "3.5"],
  ["array_contains(list, 2.50)", "true"],
  ["concat(list, list)", "[1,2.5,1,2.5]"],
  ["size(word)", "error DATATYPE_MISMATCH"],
  ["list = 1", "error DATATYPE_MISMATCH"],
  ["hash(n) = hash(7L)", "true"],
  ["array(now(), current_timestamp)", '["2025-06-07T08:09:10.111213Z","2025-06-07T08:09:10.111213Z"]'],
  ["current_date()", '"2025-06-07"'],
  ["unix_timestamp()", "1749283750"],
  ["regexp_replace(word, '(?<m>x)', concat('[$', '{m}]'))", '"[x]"'],
])("%s", (sql, outcome) => {
  expect(outcomeOf(sql, row, UNKNOWN_SCHEMA)).toBe(outcome);
});

test("one expression follows a column whose type varies from row to row", () => {
  const run = parseExpression("x > 5").bind(UNKNOWN_SCHEMA);
  expect([6, "4", null, 5.5, 2n ** 70n, "6"].map((x) => run({ x }, CONTEXT))).toEqual([
    true,
    false,
    null,
    true,
    true,
    true,
  ]);
});

test("a value that does not fit its declared type is cast, or fails", () => {
  const schema = schemaOf("n INT, list ARRAY<DATE>");
  expect(outcomeOf("n + 1", { n: "2" }, schema)).toBe("3");
  expect(outcomeOf("n + 1", { n: "x" }, schema)).toBe("error CAST_INVALID_INPUT");
  expect(outcomeOf("year(list[0])", { list: [true] }, schema)).toBe("error DATATYPE_MISMATCH");
});
