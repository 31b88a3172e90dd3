import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import type { HashAlgorithm } from "../../../src/flow/columns/column-set.js";
import { CalendarDate } from "../../../src/values/calendar-date.js";
import { toCanonical } from "../../../src/values/canonical.js";
import { Decimal } from "../../../src/values/decimal.js";
import { Instant } from "../../../src/values/instant.js";
import type { Row } from "../../../src/values/value.js";
import { type Rendering, render } from "./harness.js";

const hashOf = (row: Row, algorithm: HashAlgorithm, more: Rendering = {}) =>
  render({ row, algorithm, columns: { shared: ["content_hash"] }, ...more }).sys_hash_key;

const digest = (algorithm: string, text: string) => createHash(algorithm).update(text).digest("hex");

// Stored hashes depend on these. The XXH64 values are those of the reference implementation in C.
const VECTORS: [Row, string, string][] = [
  [{}, "{}", "2e1472b57af294d1"],
  [{ name: "A", id: 1, note: null }, '{"id":1,"name":"A"}', "334024a2b33eeaa0"],
  [{ id: new Decimal(100n, 2), name: "A" }, '{"id":1,"name":"A"}', "334024a2b33eeaa0"],
  [{ id: "1", name: "" }, '{"id":"1","name":""}', "4016a6fc8f17d590"],
  [
    { a: new Decimal(-1500n, 3), b: 1e21, c: 1e-7, d: -0 },
    '{"a":-1.5,"b":1000000000000000000000,"c":0.0000001,"d":0}',
    "b9c62b39793c0860",
  ],
  [{ a: -(2n ** 63n), b: Number.NaN, c: true }, '{"a":-9223372036854775808,"b":"NaN","c":true}', "38f52f4d66a6c6f8"],
  [
    { at: Instant.fromMicros(1), on: new CalendarDate(1), raw: Buffer.of(255) },
    '{"at":"1970-01-01T00:00:00.000001Z","on":"1970-01-02","raw":"/w=="}',
    "3017b1969229c4e2",
  ],
  [
    { a: [null, { z: null, y: 1 }], B: {}, 10: 1, 9: 2 },
    '{"10":1,"9":2,"B":{},"a":[null,{"y":1}]}',
    "5bae3ad4d64c4ba5",
  ],
  [{ "～": 1, "😀": 'é\n"\u0001' }, '{"😀":"é\\n\\"\\u0001","～":1}', "df25a2cdd9677ff5"],
];

test.each(VECTORS)("canonical form %#", (row, canonical, xxh64) => {
  expect(toCanonical(row)).toBe(canonical);
  expect(hashOf(row, "xxh64")).toBe(xxh64);
  expect(hashOf(row, "sha256")).toBe(digest("sha256", canonical));
  expect(hashOf(row, "md5")).toBe(digest("md5", canonical));
});

test("each hash role takes its own columns", () => {
  const row = render({
    row: { id: 1, name: "A", seen: 2, sequence: 3 },
    algorithm: "md5",
    columns: { silver: ["content_hash", "tracked_hash", "untracked_hash"] },
    context: { contentColumns: () => ["seen", "name", "id"], trackedColumns: () => ["name", "id"] },
  });
  expect([row.sys_hash_key, row.sys_tracked_hash, row.sys_untracked_hash]).toEqual(
    ['{"id":1,"name":"A","seen":2}', '{"id":1,"name":"A"}', '{"seen":2}'].map((text) => digest("md5", text)),
  );
});

test("a business key takes the place of the key columns", () => {
  const columns = { shared: ["content_hash", { name: "bk", role: "business_key", with_source: true } as const] };
  expect(hashOf({ id: 1, name: "A" }, "md5", { columns })).toBe(digest("md5", '{"bk":"shop|1","name":"A"}'));
});

test("a delete's invented columns are not hashed in bronze", () => {
  const deleted = { layer: "bronze", facts: { isDeleted: true } } as const;
  expect(hashOf({ id: 1, name: "" }, "md5", deleted)).toBe(digest("md5", "deleted"));
});

test("murmur3 gives what Spark documents for hash('Spark', array(123), 2)", () => {
  const int = { kind: "int" } as const;
  const fields = [
    { name: "b", type: { kind: "array", element: int } as const },
    { name: "c", type: int },
  ];
  const facts = { schema: { fields, complete: false } };
  expect(hashOf({ id: 1, c: 2, b: [123], a: "Spark" }, "murmur3", { facts })).toBe("-1321691492");
});

test("sparksneeze sorts by code point, and takes every column of a row without a key", () => {
  const withoutKey = hashOf({ "😀": "z", "～": "y", id: 1 }, "sparksneeze", { facts: { key: undefined } });
  expect(withoutKey).toBe(hashOf({ id: 1, text: "1|y|z" }, "sparksneeze"));
});
