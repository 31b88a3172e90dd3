import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../../src/errors.js";
import { nameToDdl, parseDataType, parseDdl, typeToDdl } from "../../src/values/ddl.js";

const printed = (text: string) =>
  parseDdl(text)
    .map(({ name, type }) => `${nameToDdl(name)} ${typeToDdl(type)}`)
    .join(", ");

test.each([
  ["a INT, b: long", "a INT, b BIGINT"],
  ["`a ``b` varchar(10) NOT NULL COMMENT 'it''s, \\' fine', c dec", "`a ``b` STRING, c DECIMAL(10,0)"],
  ["m map<int,array<struct<x:date, `y z` numeric(5)>>>", "m MAP<STRING, ARRAY<STRUCT<x: DATE, `y z`: DECIMAL(5,0)>>>"],
  ["struct<a: timestamp_ntz, __proto__: struct<>>", "a TIMESTAMP, __proto__ STRUCT<>"],
])("reads %s", (text, expected) => {
  expect(printed(text)).toBe(expected);
});

test.each([
  ["a INT, b TEXTT", /Expected a type .* at character 10, "TEXTT"/],
  ["a INT,", /column's name.* at the end/],
  ["a INT b INT", /a comma or the end at character 7/],
  ["a INT, a DATE", /declared twice/],
  ["a DECIMAL(2,3)", /scale within/],
  ["a constructor", /Expected a type/],
  [`a ${"ARRAY<".repeat(100_000)}`, /nest more than 64/],
])("refuses wrong DDL, case %#", (text, message) => {
  expect(() => parseDdl(text)).toThrow(message);
});

test("any text is refused with a UsageError, or reads back the same after printing", () => {
  const words = "a b `c` ` : , < > ( ) 5 0 int decimal array map struct not null comment 'x' ' \\ é".split(" ");
  const pieces = fc.array(fc.constantFrom(...words, "a array<", "b struct<", "c int", "int>"), { maxLength: 8 });
  let accepted = 0;
  const property = fc.property(pieces, (tokens) => {
    let fields: ReturnType<typeof parseDdl>;
    try {
      fields = parseDdl(tokens.join(" "));
    } catch (error) {
      return error instanceof UsageError;
    }
    accepted++;
    expect(parseDataType(typeToDdl({ kind: "struct", fields }))).toEqual({ kind: "struct", fields });
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 10_000 });
  expect(accepted).toBeGreaterThan(20);
});
