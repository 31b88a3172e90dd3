import fc from "fast-check";
import { expect, test } from "vitest";
import { toCanonical } from "../../src/values/canonical.js";
import { Decimal } from "../../src/values/decimal.js";
import { parseJson } from "../../src/values/json-reader.js";

test("no spelling of a number loses a digit, wherever it stands", () => {
  const number = fc
    .stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?([eE][+-]?\d{1,3})?$/)
    .filter((text) => !/e[+-]?[5-9]\d\d/i.test(text));
  const property = fc.property(number, fc.constantFrom("#", "[# ]", '{"a":#,"b":"1.5e-3"}'), (text, frame) => {
    const exact = Decimal.parse(text)?.toCanonical() ?? "";
    expect(toCanonical(parseJson(frame.replace("#", text)))).toBe(frame.replace(/# ?/, exact));
  });
  const examples: [string, string][] = ["1234567890123456789e-10", "1e-400", "1.0000000000000000001"].map((text) => [
    text,
    "#",
  ]);
  fc.assert(property, { seed: 1, numRuns: 3000, examples });
});
