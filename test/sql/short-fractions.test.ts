import fc from "fast-check";
import { expect, test } from "vitest";
import { toDecimal } from "../../src/sql/values/numbers.js";
import { Decimal } from "../../src/values/decimal.js";

test("the quick way from a double to a decimal agrees with the way through text", () => {
  const short = fc.tuple(
    fc.maxSafeInteger().chain((most) => fc.constantFrom(most, most % 100_000)),
    fc.nat(10),
  );
  const doubles = fc.oneof(
    short.map(([digits, scale]) => digits / 10 ** scale),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
  );
  fc.assert(
    fc.property(doubles, (double) => {
      expect(toDecimal(double).toString()).toBe(Decimal.from(double).toString());
    }),
    { seed: 1, numRuns: 5000 },
  );
});
