import { expect, test } from "vitest";
import { silentLogger } from "../../src/logger.js";
import { bytesOf, decode, type Options, open, shown } from "./harness.js";
import { wrapped } from "./samples.js";

const time = (name: string) => ({ name: `io.debezium.time.${name}` });
const decimal = { name: "org.apache.kafka.connect.data.Decimal", parameters: { scale: "2" } };
const bare = (json: string) => `{"op":"c","source":{"ts_ns":1704067201000000001},"after":{"v":${json}}}`;

test.each([
  ["bytes", decimal, '"/w=="', "-0.01"],
  ["bytes", decimal, '"AQAAAAAAAAAA"', "184467440737095516.16"],
  ["bytes", decimal, "12345678901234567.8", "12345678901234567.80"],
  ["struct", { name: "io.debezium.data.VariableScaleDecimal" }, '{"scale":3,"value":"BNI="}', "1.234"],
  ["int64", {}, "-9223372036854775808", "-9223372036854775808"],
  ["int32", { default: 5 }, "null", "null"],
  ["int32", time("Date"), "-1", '"1969-12-31"'],
  ["int32", time("Date"), "-2147472692", '"infinity"'],
  ["int32", time("Time"), "49500001", '"13:45:00.001000"'],
  ["int64", time("MicroTime"), "86400000000", '"24:00:00.000000"'],
  ["int64", time("MicroTime"), "-3020399000000", '"-838:59:59.000000"'],
  ["int64", time("Timestamp"), "-1", '"1969-12-31T23:59:59.999000Z"'],
  ["int64", time("MicroTimestamp"), "253402300799999999", '"9999-12-31T23:59:59.999999Z"'],
  ["int64", time("MicroTimestamp"), "-9223372036832400000", '"-infinity"'],
  ["int64", time("NanoTimestamp"), "1704067201000000001", '"2024-01-01T00:00:01.000000001Z"'],
  ["string", time("ZonedTimestamp"), '"2024-01-01T01:00:00.5+01:00"', '"2024-01-01T00:00:00.500000Z"'],
  ["string", { name: "io.debezium.data.Json" }, '"{\\"a\\": 1}"', '"{\\"a\\": 1}"'],
  ["array", { items: { type: "int32", ...time("Date") } }, "[0,null]", '["1970-01-01",null]'],
])("a Connect %s %j decodes %s as %s, also once its schema is known", async (type, more, json, expected) => {
  const { decoder } = await open({ topic: "t", envelope: "debezium" });
  const input = { key: null, value: bytesOf(wrapped(type, more, json)) };
  const [first, second] = [decoder.decode(input), decoder.decode(input)];
  expect(shown([...first, ...second])).toEqual([`upsert {"v":${expected}}`, `upsert {"v":${expected}}`]);
  expect(second[0]?.schema).toBe(first[0]?.schema);
});

test("a value that does not fit its Connect type is fatal, and kept", async () => {
  expect(shown(await decode({ envelope: "debezium" }, wrapped("bytes", decimal, '"?"')))).toEqual(['fatal {"v":"?"}']);
});

const DEBEZIUM = { envelope: "debezium" };

test.each<[string, string, string | RegExp, Options?]>([
  ["DECIMAL(12,2)", '"1234"', "-26588.24", DEBEZIUM],
  ["DECIMAL(12,2)", '"1234"', "1234.00", { ...DEBEZIUM, decimals: "string" }],
  ["DECIMAL(12,2)", '"12.5"', /decimals: string/, DEBEZIUM],
  ["DATE", "19727", '"2024-01-05"', DEBEZIUM],
  ["TIMESTAMP", "1704067201000001", '"2024-01-01T00:00:01.000001Z"', DEBEZIUM],
  ["TIMESTAMP", "1704067201000", /timestamp_unit/, DEBEZIUM],
  ["TIMESTAMP", "1704067201000", '"2024-01-01T00:00:01.000000Z"', { ...DEBEZIUM, timestamp_unit: { v: "millis" } }],
  ["TIMESTAMP", "1704067201.5", '"2024-01-01T00:00:01.500000Z"', { timestamp_unit: "seconds" }],
  ["TIMESTAMP", "1704067201", /timestamp_unit/],
  ["TIMESTAMP", '"1/31/2024 12:05 AM"', '"2024-01-31T00:05:00.000000Z"'],
  ["TIMESTAMP", '"Wed, 31 Jan 2024 10:00:00 +0100"', '"2024-01-31T09:00:00.000000Z"'],
  ["DATE", '"01/02/2024"', /date_order/],
  ["DATE", '"01/02/2024"', '"2024-01-02"', { date_order: "mdy" }],
  ["DATE", '"01.02.2024"', '"2024-02-01"'],
  ["DATE", '"March 3rd, 2024"', '"2024-03-03"'],
  ["DATE", '"20240131"', '"2024-01-31"'],
  ["DATE", '"31/01/24"', /century/],
  ["DATE", '"2023-02-29"', /not a valid DATE/],
  ["DATE", '"2024-01-31 10:00"', /time of day/],
  ["DATE", '"45322"', /date_numbers/],
  ["DATE", '"45322"', '"2024-01-31"', { date_numbers: "spreadsheet" }],
  ["BIGINT", '"9223372036854775807"', "9223372036854775807"],
  ["BIGINT", '"9223372036854775808"', /range/],
  ["TINYINT", "128", /range/],
  ["INT", '"12.0"', "12"],
  ["INT", "12.5", /Digits would be lost/],
  ["INT", '"1.000"', /decimal_mark/],
  ["INT", '""', "null"],
  ["INT", '"10²"', /not a valid INT/],
  ["DECIMAL(9,2)", '"(1.234,5)"', "-1234.50"],
  ["DECIMAL(9,2)", '"1,234"', /decimal_mark/],
  ["DECIMAL(9,2)", '"1.234"', "1234.00", { decimal_mark: "," }],
  ["DECIMAL(3,2)", "10", /range/],
  ["DOUBLE", '"1e99999"', /not a valid DOUBLE/],
  ["BOOLEAN", '"TRUE"', "true"],
  ["STRING", "12", '"12"'],
  ["ARRAY<STRUCT<d: DATE>>", '"[{\\"d\\":\\"2024/1/5\\",\\"x\\":1}]"', '[{"d":"2024-01-05","x":1}]'],
])("a declared %s reads %s as %s", async (type, json, expected, options = {}) => {
  const changes = await decode({ schema: `v ${type}`, ...options }, options.envelope ? bare(json) : `{"v":${json}}`);
  if (typeof expected === "string") {
    expect(shown(changes)).toEqual([`upsert {"v":${expected}}`]);
  } else {
    expect(shown(changes)).toEqual([`fatal {"v":${json}}`]);
    expect(changes[0]?.findings[0]?.error_message).toMatch(expected);
  }
});

const PLACEHOLDER = Buffer.from("__debezium_unavailable_value");

test.each([
  ["STRING", `${PLACEHOLDER}`],
  ["BINARY", PLACEHOLDER.toString("base64")],
  ["ARRAY<STRING>", [`${PLACEHOLDER}`]],
  ["ARRAY<INT>", [...PLACEHOLDER]],
  ["ARRAY<STRING>", ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]],
  ["MAP<STRING,INT>", { [`${PLACEHOLDER}`]: `${PLACEHOLDER}` }],
])("the placeholder in a %s is named and kept", async (type, value) => {
  const [change] = await decode({ ...DEBEZIUM, schema: `v ${type}` }, bare(JSON.stringify(value)));
  expect(change).toMatchObject({ row: { v: value }, unavailable: ["v"], findings: [] });
});

test("the placeholder is found after a schema has made it bytes or dates, and only in Debezium's feeds", async () => {
  const dates = wrapped("array", { items: { type: "int32", ...time("Date") } }, JSON.stringify([...PLACEHOLDER]));
  for (const message of [dates, wrapped("bytes", {}, `"${PLACEHOLDER.toString("base64")}"`)]) {
    expect((await decode(DEBEZIUM, message))[0]?.unavailable).toEqual(["v"]);
  }
  expect((await decode({}, { v: `${PLACEHOLDER}` }))[0]?.unavailable).toEqual([]);
});

test("an invented value that does not fit its type does not stop a delete", async () => {
  const message = { op: "d", before: { id: 1, v: "?" }, source: {} };
  const changes = await decode({ ...DEBEZIUM, schema: "v INT", key: ["id"] }, message);
  expect(shown(changes)).toEqual(['delete {"id":1,"v":"?"}']);
});

test.each([
  [undefined, 'fatal {"__proto__":1,"v":"01/02/2024"}', ""],
  ["r", 'upsert {"__proto__":1,"v":null,"r":"{\\"v\\":\\"01/02/2024\\"}"}', ',"r":null'],
])("with the rescued column %s, a misfit is mended by retyping", async (rescued_column, before, rest) => {
  const options = { topic: "t", schema: "__proto__ INT, v DATE", rescued_column };
  const changes = await decode(options, '{"__proto__":"1","v":"01/02/2024"}');
  const { decoder } = await open({ ...options, date_order: "dmy" });
  const retyped = changes.map((change) => decoder.retype(change));
  expect(shown([...changes, ...retyped])).toEqual([before, `upsert {"__proto__":1,"v":"2024-02-01"${rest}}`]);
});

test.each([
  [{ schema: "v TIMESTAMP" }, "253402300799000", "timestamp_unit"],
  [{ schema: "v TIMESTAMP" }, "-86400000", "timestamp_unit"],
  [{ schema: "v TIMESTAMP" }, "1704067201000000", undefined],
  [{ schema: "v TIMESTAMP", timestamp_unit: "micros" }, "253402300799000", undefined],
  [{ schema: "v DECIMAL(12,0)" }, '"1234"', "decimals"],
  [{ schema: "v DECIMAL(12,0)" }, '"BNI="', undefined],
  [{ schema: "v DECIMAL(12,0)", decimals: "base64" }, '"1234"', undefined],
])("without a schema on the wire, %j and %s warn once of %s", async (options, json, setting) => {
  const warnings = [];
  const logger = { ...silentLogger, warn: (_, text) => warnings.push(text) };
  const { decoder } = await open({ topic: "t", envelope: "debezium", logger, ...options });
  const input = { key: null, value: bytesOf(bare(json)) };
  expect([...decoder.decode(input), ...decoder.decode(input)]).toMatchObject([{ findings: [] }, { findings: [] }]);
  expect(warnings).toEqual(setting === undefined ? [] : [expect.stringContaining(`Set \`${setting}\``)]);
});
