import { expect, it } from "vitest";
import { diffRows } from "../../../src/tools/testing/diff.js";
import { Decimal } from "../../../src/values/decimal.js";
import { Instant } from "../../../src/values/instant.js";
import type { Row } from "../../../src/values/value.js";

const CASES: [name: string, expected: Row[], actual: Row[], matches: boolean][] = [
  ["another order", [{ a: 1 }, { a: 2 }], [{ a: 2 }, { a: 1 }], true],
  ["columns that are not named", [{ a: 1 }], [{ a: 1, b: 2 }], true],
  ["members that are not named", [{ a: [{ b: 1 }] }], [{ a: [{ b: 1, c: 2 }] }], true],
  ["a number with another scale", [{ a: 1.5 }], [{ a: new Decimal(150n, 2) }], true],
  ["a short spelling of a time", [{ a: "1970-01-01" }], [{ a: new Instant(0) }], true],
  ["a microsecond", [{ a: "1970-01-01" }], [{ a: new Instant(0, 1000) }], false],
  ["text that only looks like a time", [{ a: "1970-01-01" }], [{ a: "1970-1-1" }], false],
  ["text for a number", [{ a: "1" }], [{ a: 1 }], false],
  ["the last digit of a long integer", [{ a: 9007199254740993n }], [{ a: 9007199254740992n }], false],
  ["a doubled row", [{ a: 1 }], [{ a: 1 }, { a: 1 }], false],
  [
    "a column that only another row names",
    [{ a: 1 }, { a: 2, b: 3 }],
    [
      { a: 1, b: 3 },
      { a: 2, b: 3 },
    ],
    false,
  ],
  ["a misspelt column that expects null", [{ bb: null }], [{ b: 1 }], false],
  ["an empty map for a full one", [{ a: {} }], [{ a: { b: 1 } }], false],
  ["a row where none is expected", [], [{ a: 1 }], false],
];

it.each(CASES)("compares %s", (_, expected, actual, matches) => {
  expect(diffRows(expected, actual) === undefined).toBe(matches);
});

it("puts a wrong row under the expected one, and names the columns that differ", () => {
  const expected = [
    { id: 1, plan: "pro" },
    { id: 2, plan: "pro" },
  ];
  const actual = [
    { id: 3, plan: null },
    { id: 2, plan: "free" },
    { id: 1, plan: "pro" },
  ];
  expect(diffRows(expected, actual)?.split("\n")).toEqual([
    '1 of 2 expected rows match. "-" is missing (1), "+" is not expected (2).',
    "   id  plan",
    "-  --  ------  -------",
    '-  2   "pro"',
    '+  2   "free"  <- plan',
    "+  3   null",
    "",
  ]);
});
