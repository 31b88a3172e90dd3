import { describe, expect, test } from "vitest";
import { toJson } from "../../src/values/json-writer.js";
import { captured, fixture } from "./captured.js";
import { type Options, readItems } from "./harness.js";

async function changesIn(name: string, content: string | Buffer, options: Options = {}) {
  const { items } = await readItems(name, content, { envelope: "debezium", ...options });
  return items.flatMap((item) => item.outcome).filter((change) => change.code !== "r");
}

const fromJson = (name: string) => changesIn("a.jsonl", captured(name).join("\n"));
const fromAvro = (name: string) => changesIn("a.avro", fixture(`${name}.avro`));
const withoutSchema = (name: string, options: Options) =>
  changesIn("a.jsonl", captured(name, { withSchema: false }).join("\n"), options);

function valuesOf(changes, name: string) {
  return changes.map(({ row, findings }) => {
    const isRefused = findings.some((finding) => finding.affected_fields.includes(name));
    return isRefused ? "refused" : JSON.parse(toJson(row[name]));
  });
}

describe("PostgreSQL's dates and timestamps", () => {
  const INFINITIES = ["infinity", "-infinity"];
  const DATES = ["2024-02-29", ...INFINITIES, "-0043-03-15", "9999-12-31", "refused", "0001-01-01", "+12345-06-07"];
  const micros = (hour: string) => [
    `2024-02-29T${hour}:11:12.123456Z`,
    ...INFINITIES,
    "-0043-03-15T12:00:00.000000Z",
    "9999-12-31T23:59:59.999999Z",
    "refused",
    "0001-01-01T00:00:00.000000Z",
    "+12345-06-07T01:02:03.000000Z",
  ];
  const TIMESTAMPS = {
    adaptive: micros("10"),
    microseconds: micros("10"),
    isostring: micros("10"),
    structured: micros("10"),
    connect: micros("10").map((text) => text.replace(/\d{3}Z$/, "000Z")),
    // The connector sends null for what 64 bits of nanoseconds cannot hold.
    nanoseconds: [...micros("10").slice(0, 3), null, null, null, null, null],
  };

  function expectRight(changes, mode: string) {
    const written = (name: string) => valuesOf(changes, name);
    expect(written("d")).toEqual(DATES);
    expect(written("ts")).toEqual(TIMESTAMPS[mode]);
    expect(written("ts3").slice(0, 3)).toEqual(["2024-02-29T10:11:12.123000Z", ...INFINITIES]);
    expect(written("tz")).toEqual(micros("08"));
  }

  test.each(Object.keys(TIMESTAMPS))("under %s", async (mode) => {
    expectRight(await fromJson(`times-${mode}`), mode);
  });

  test.each(["adaptive", "connect", "structured"])("under %s, in Avro", async (mode) => {
    expectRight(await fromAvro(`times-${mode}`), mode);
  });

  test.each([
    ["adaptive", { ts: "micros", ts3: "millis" }],
    ["microseconds", "micros"],
    ["isostring", undefined],
    ["structured", undefined],
    ["connect", "millis"],
    ["nanoseconds", "nanos"],
  ])("under %s, without a schema on the wire", async (mode, timestamp_unit) => {
    const schema = "d DATE, ts TIMESTAMP, ts3 TIMESTAMP, tz TIMESTAMP";
    expectRight(await withoutSchema(`times-${mode}`, { schema, timestamp_unit }), mode);
  });

  test("in arrays", async () => {
    const schema = "d ARRAY<DATE>, ts ARRAY<TIMESTAMP>, tz ARRAY<TIMESTAMP>";
    for (const [, { row }] of [await fromJson("arrays"), await withoutSchema("arrays", { schema })]) {
      expect(JSON.parse(toJson([row.d, row.ts, row.tz]))).toEqual([INFINITIES, INFINITIES, INFINITIES]);
    }
  });
});

test("a structured time of day is text, as under the other modes", async () => {
  expect(valuesOf(await fromJson("clocks-structured"), "t")).toEqual(["13:45:00.000001", null, "00:00:00.000000"]);
});

test.each([
  ["precise", undefined, [null, null, null]],
  ["double", undefined, [Number.NaN, Infinity, -Infinity]],
  ["string", undefined, ["NAN", "POSITIVE_INFINITY", "NEGATIVE_INFINITY"]],
  ["string", "n DOUBLE", [Number.NaN, Infinity, -Infinity]],
])("a NUMERIC that is not finite, under %s and the schema %s", async (mode, schema, expected) => {
  const changes = (await changesIn("a.jsonl", captured(`numbers-${mode}`).join("\n"), { schema })).slice(1);
  expect(changes.map(({ row }) => row.n)).toEqual(expected);
  expect(changes.map(({ row }) => row.f8)).toEqual([Number.NaN, Infinity, -Infinity]);
  expect(changes.flatMap(({ findings }) => findings)).toEqual([]);
});

describe("bits have their first byte first, and their column's length", () => {
  const hex = ({ row }, ...names: string[]) => names.map((name) => row[name].toString("hex"));

  test.each([[fromJson], [fromAvro]])("from PostgreSQL", async (from) => {
    const [first, second] = await from("others");
    expect(hex(first, "b12", "b24", "vbn")).toEqual(["0102", "000102", "0102"]);
    expect(hex(second, "b12", "b24")).toEqual(["0000", "800000"]);
  });

  test("from MySQL", async () => {
    const [change] = await fromJson("mysql");
    expect(hex(change, "b24", "b64")).toEqual(["000102", "0000000000000102"]);
  });
});

test("each placeholder that the connector sends is found", async () => {
  const [{ unavailable, findings }] = await fromJson("toast");
  expect(unavailable).toEqual(["t", "by", "jb", "ta", "ia", "la", "ua", "da", "ja", "va", "h", "x"]);
  expect(findings).toEqual([]);
});
