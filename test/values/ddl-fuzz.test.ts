import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../../src/errors.js";
import { nameToDdl, parseDdl, typeToDdl } from "../../src/values/ddl.js";

const RUNS = Number(process.env.CUPEL_FUZZ_RUNS ?? 10_000);
const SCHEMAS = [
  "id BIGINT NOT NULL, name VARCHAR(40) COMMENT 'it''s \\' here', total DECIMAL(12,2)",
  '`odd ``name` ARRAY<MAP<STRING, STRUCT<at: TIMESTAMP, `a b`: BINARY COMMENT "x">>>, rest VARIANT',
  "STRUCT<id: INT, empty: STRUCT<>, prøve: dec>",
];
const PIECES = [..."<>(),:`'\"\\", "", " ", "0", "9".repeat(400), "__proto__", "struct", "decimal", "not", "comment"];

const piece = fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary", maxLength: 3 }));
const edits = fc.array(fc.tuple(fc.nat(), piece), { minLength: 1, maxLength: 3 });
const damaged = fc.tuple(fc.constantFrom(...SCHEMAS), edits).map(([schema, replacements]) => {
  const tokens = schema.match(/\w+|./gs) ?? [];
  for (const [position, replacement] of replacements) {
    tokens[position % tokens.length] = replacement;
  }
  return tokens.join("");
});

function fieldsOrRefusal(text: string) {
  try {
    return parseDdl(text);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return undefined;
  }
}

test("damaged DDL is refused, or gives columns that can be written and read again", () => {
  const seen = { read: 0, refused: 0 };
  const property = fc.property(fc.oneof(damaged, fc.string({ unit: "binary" })), (text) => {
    const fields = fieldsOrRefusal(text);
    seen[fields === undefined ? "refused" : "read"]++;
    if (fields !== undefined) {
      const members = fields.map(({ name, type }) => `${nameToDdl(name)}: ${typeToDdl(type)}`);
      expect(parseDdl(`STRUCT<${members.join(", ")}>`)).toEqual(fields);
    }
  });
  fc.assert(property, { seed: 1, numRuns: RUNS });
  expect(Math.min(seen.read, seen.refused)).toBeGreaterThan(RUNS / 100);
});

test.each([
  ["ARRAY<", /nest more than 64/],
  ["STRUCT<a:", /nest more than 64/],
  ["``", /Expected a type/],
  ["STRING COMMENT '\\", /Expected/],
])("a column with %s repeated 100,000 times is refused", (repeated, reason) => {
  expect(() => parseDdl(`a ${repeated.repeat(100_000)}`)).toThrow(reason);
});
