import { describe, expect, test } from "vitest";
import { checkSourceSettings } from "../../src/sources/check.js";
import { registerEnvelope } from "../../src/sources/envelopes/registry.js";
import { sourceSettings } from "../../src/sources/settings.js";
import { bytesOf, decode, open, shown } from "./harness.js";
import { COMMIT_TIME, SAMPLES } from "./samples.js";

test.each(SAMPLES.map(([envelope, value, expected, key]) => ({ envelope, value, expected, key })))(
  "$envelope gives $expected",
  async ({ envelope, value, expected, key }) => {
    const changes = await decode({ envelope, key: ["id"] }, value, key ?? null);
    expect(shown(changes)).toEqual(expected);
    expect(changes.map((change) => change.time?.toString())).toEqual(
      expected.map(() => (envelope === "sqlserver-cdc" ? undefined : COMMIT_TIME)),
    );
  },
);

const debezium = (source: object) => ({ op: "c", after: {}, source });
const maxwell = (more: object) => ({ database: "d", type: "insert", data: {}, ...more });
const lsn = (last: string) => `0000002a:000001f0:${last}`;

test.each([
  ["debezium", [{ lsn: 31 }, { lsn: 32 }, { lsn: "9007199254740993" }].map(debezium)],
  [
    "debezium",
    ['[null,"8"]', '["9","20"]', '["30","10"]', '[null,"40"]', '["50",null]'].map((sequence) => debezium({ sequence })),
  ],
  [
    "debezium",
    [
      { file: "bin.999999", pos: 90, row: 9 },
      { file: "bin.999999", pos: 90, row: 10 },
      { file: "bin.1000000", pos: 4, row: 0 },
    ].map(debezium),
  ],
  [
    "debezium",
    [
      { commit_lsn: lsn("0009"), change_lsn: null },
      { commit_lsn: lsn("000a"), change_lsn: lsn("0002"), event_serial_no: 1 },
      { commit_lsn: lsn("000a"), change_lsn: lsn("0002"), event_serial_no: 2 },
    ].map(debezium),
  ],
  [
    "debezium",
    [
      { scn: "9", commit_scn: null },
      { scn: "8", commit_scn: "10" },
    ].map(debezium),
  ],
  [
    "debezium",
    [
      { ts_ms: 1000, ord: 9 },
      { ts_ms: 1000, ord: 10 },
      { ts_ms: 2000, ord: 1 },
    ].map(debezium),
  ],
  [
    "maxwell",
    [
      { xid: 9, xoffset: 0 },
      { xid: 9, commit: true },
      { xid: 10, xoffset: 0 },
    ].map(maxwell),
  ],
  ["maxwell", [{ position: "m.000009:900" }, { position: "m.000010:4" }].map(maxwell)],
  [
    "delta-cdf",
    [
      { _commit_version: 9, _change_type: "delete" },
      { _commit_version: 9, _change_type: "insert" },
      { _commit_version: "10", _change_type: "delete" },
    ],
  ],
  [
    "sqlserver-cdc",
    [
      { __$start_lsn: "AAAAKgAAAfAAAw==", __$command_id: 9, __$operation: 4 },
      { __$start_lsn: "0x0000002A000001F00003", __$command_id: 10, __$operation: 1 },
      { __$start_lsn: "0x0000002A000001F00003", __$command_id: 10, __$operation: 2 },
    ],
  ],
])("positions of %s rise with the log, case %#", async (envelope, messages) => {
  const positions = await Promise.all(messages.map(async (each) => (await decode({ envelope }, each))[0]?.position));
  expect(positions).not.toContain(undefined);
  expect([...new Set(positions)].sort()).toEqual(positions);
});

describe("a null value without an envelope", () => {
  test.each([
    ["42", undefined, '{"id":42}'],
    ["abc", undefined, '{"id":"abc"}'],
    ["007", undefined, '{"id":"007"}'],
    ['"42"', undefined, '{"id":"42"}'],
    ["9007199254740993", undefined, '{"id":9007199254740993}'],
    ["1.10", "id STRING", '{"id":"1.10"}'],
    ['{"id":"42"}', "id INT", '{"id":42}'],
    ['{"schema":{"type":"int32"},"payload":42}', undefined, '{"id":42}'],
  ])("deletes the key %s under the schema %s", async (key, schema, row) => {
    expect(shown(await decode({ key: ["id"], schema }, null, key))).toEqual([`delete ${row}`]);
  });

  test("deletes a key of digits as text where the rows hold it as text", async () => {
    const { decoder } = await open({ topic: "t", key: ["id"] });
    decoder.decode({ key: bytesOf("42"), value: bytesOf({ id: "42" }) });
    expect(shown(decoder.decode({ key: bytesOf("42"), value: null }))).toEqual(['delete {"id":"42"}']);
  });

  test.each([
    [null, ["id"]],
    ["42", ["a", "b"]],
    [Buffer.from([0, 0, 0, 42]), ["id"]],
  ])("is refused with the key %s for %s", async (messageKey, key) => {
    await expect(decode({ key }, null, messageKey)).rejects.toMatchObject({ code: "invalid_key" });
  });
});

test("the key's columns come from the message, sorted", async () => {
  const { decoder } = await open({ topic: "t", envelope: "debezium" });
  const keys = [{ b: 1 }, { b: 22 }, { b: 1, a: 2 }, { c: 1 }, null];
  const columns = keys.map((key) => decoder.decode({ key: bytesOf(key), value: bytesOf(debezium({})) })[0]?.keyColumns);
  expect(columns).toEqual([["b"], ["b"], ["a", "b"], ["c"], undefined]);
});

test("`table` skips the other tables of a feed, and their truncates", async () => {
  const message = { database: "d", table: "other_t", type: "TRUNCATE", isDdl: true };
  expect(await decode({ envelope: "canal", table: "t" }, message)).toEqual([]);
  expect(await decode({ envelope: "canal", table: "d.other_t" }, message)).toHaveLength(1);
});

test.each([
  ["none", debezium({}), /envelope: debezium`/],
  ["debezium-flat", debezium({}), /like `envelope: debezium`/],
  ["debezium", { id: 1 }, /envelope: none.*debezium-flat/],
  ["debezium", { id: 1, __op: "c" }, /like `envelope: debezium-flat/],
  ["maxwell", { type: "INSERT", isDdl: false, data: [] }, /like `envelope: canal/],
  ["none", { topic: "t", offset: 0, key: null, payload: "{}" }, /format: kcat/],
  ["none", Buffer.from([0, 0, 0, 0, 81, 2, 0xff]), /format: avro/],
  ["none", "1,a,b", /format: csv/],
  ["none", '"{\\"id\\":1}"', /encoded twice/],
  ["none", Buffer.from('{"a":"\xff"}', "latin1"), /not UTF-8/],
  ["none", `{"a":"${"x".repeat(4 * 1024 * 1024)}"}`, /more than 4194304 bytes/],
  ["debezium", `{"op":"c","source":{},"after":{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}}`, /nest more than/],
  ["debezium", { op: "x", source: {} }, /`op` is "x"/],
  ["debezium", { op: "u", after: null, source: { connector: "mongodb" } }, /capture.mode/],
])("bad input under %s is refused with its remedy, case %#", async (envelope, value, message) => {
  await expect(decode({ envelope }, value)).rejects.toMatchObject({
    name: "BadInputError",
    message: expect.stringMatching(message),
  });
});

test("a library user's envelope gets keys and types like any other", async () => {
  const settings = { topic: "t", envelope: "pairs", schema: "id INT" };
  expect(checkSourceSettings(sourceSettings.parse(settings))).toMatchObject([{ path: ["envelope"] }]);
  registerEnvelope({
    name: "pairs",
    recognizes: (message) => "now" in message,
    unwrap: ({ was = null, now = null }) => [
      { operation: "upsert", code: "set", row: { id: now }, before: { id: was } },
    ],
  });
  const changes = await decode({ ...settings, key: ["id"] }, { was: "1", now: "2" });
  expect(shown(changes)).toEqual(['delete {"id":1}', 'upsert {"id":2}']);
});

test.each([
  [{ envelope: "debezum" }, "envelope", /mean "debezium"/],
  [{ schema: "id INTT" }, "schema", /character 4/],
  [{ format: "csv" }, "format", /for files/],
  [{ delimiter: ";" }, "delimiter", /only to CSV/],
  [{ decimals: "string" }, "decimals", /only to Debezium/],
  [{ schema: "r INT", rescued_column: "r" }, "rescued_column", /another name/],
])("the check refuses %j", (settings, name, message) => {
  const problems = checkSourceSettings(sourceSettings.parse({ topic: "t", ...settings }));
  expect(problems).toEqual([{ path: [name], message: expect.stringMatching(message) }]);
});

test("a library user's envelope that fails costs only that message", async () => {
  registerEnvelope({
    name: "brittle",
    recognizes: () => false,
    unwrap: ({ text }) => [{ operation: "upsert", code: "a b", row: JSON.parse(String(text)), position: "1 2" }],
  });
  const [change] = await decode({ envelope: "brittle" }, { text: "{}" });
  expect(`${change?.code}${change?.position}`).toMatch(/^a_b\S+$/);
  await expect(decode({ envelope: "brittle" }, { text: "{" })).rejects.toMatchObject({ code: "envelope_failed" });
  await expect(decode({ envelope: "brittle" }, { text: "5" })).rejects.toMatchObject({ code: "missing_row" });
});

test.each([
  ["canal", { type: "TIDB_WATERMARK", isDdl: false, data: null, _tidb: { watermarkTs: 1 } }],
  ["debezium", { ts_ms: 1 }],
  ["debezium", { status: "END", id: "5:1", event_count: 1, data_collections: [], ts_ms: 1 }],
  ["debezium", { source: {}, ddl: "ALTER TABLE t ADD c INT", tableChanges: [] }],
  ["debezium-flat", { status: "BEGIN", id: "5:1", event_count: null, data_collections: null, ts_ms: 1 }],
])("%s skips %j, which has no row", async (envelope, message) => {
  expect(await decode({ envelope }, message)).toEqual([]);
});

test("a payload without its schema is unwrapped, unless it is a plain row's column", async () => {
  const message = { payload: { op: "c", after: { id: 1 }, source: {} } };
  const [change] = await decode({ envelope: "debezium" }, message, { payload: { id: 1 } });
  expect(change).toMatchObject({ row: { id: 1 }, keyColumns: ["id"] });
  expect(shown(await decode({}, { payload: { id: 1 } }))).toEqual(['upsert {"payload":{"id":1}}']);
});
