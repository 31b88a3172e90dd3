import { expect, test } from "vitest";
import { requeue } from "../../../src/engine/operations/requeue.js";
import { parseStart } from "../../../src/engine/replay/parse-start.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { RegisteredFormat } from "../../../src/formats/input/registered.js";
import { encodeHeaders, Outbox } from "../../../src/log/batches/outbox.js";
import { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { silentLogger } from "../../../src/logger.js";
import { Sample } from "../../../src/tools/catalog/sample.js";
import { detectTopic } from "../../../src/tools/init/detect.js";
import { buildTopology } from "../../../src/tools/library/load.js";
import { Rig, START_MS } from "../../engine/random/rig.js";
import { framed, long, record, sized } from "../avro/bytes.js";
import { startFaultyRegistry } from "../avro/faulty-registry.js";
import { codecFor } from "../output/harness.js";

const hex = (text: string) => Buffer.from(text, "hex");
const avro = (types: Record<string, unknown>, name = "R") => ({ schema: JSON.stringify(record(name, types)) });
const message = (value: Buffer, headers: Record<string, Buffer> = {}, key: Buffer | null = null) => ({
  key,
  value,
  header: (name: string) => headers[name],
});

// As Confluent's Python client wrote them with `header_schema_id_serializer`. The Avro body looks like an id itself.
const AVRO = {
  path: "/schemas/guids/6ec84e46-e1ce-459c-b3fe-a6eed5146930",
  schema: avro({ id: "long", name: "string" }),
  headers: { __value_schema_id: hex("016ec84e46e1ce459cb3fea6eed5146930") },
  value: hex("00087a65726f"),
};
const PROTOBUF = {
  path: "/schemas/guids/55c97568-27a8-4fdd-86a5-4d6ca91df96a",
  schema: {
    schemaType: "PROTOBUF",
    schema: "CgtwbGFjZS5wcm90bxIDZ2VvIiUKBVBsYWNlEgwKBGNpdHkYASABKAkSDgoGaGVpZ2h0GAIgASgSYgZwcm90bzM=",
  },
  header: hex("0155c9756827a84fdd86a54d6ca91df96a00"),
  value: hex("0a044f736c6f10ffffffffffffffffff01"),
};

async function decoded(format: RegisteredFormat, input: ReturnType<typeof message>) {
  await format.prepare([input]);
  const { key, value } = format.framed(input);
  return { key: key && format.decodeKey(key).value, value: format.decodeValue(value).value };
}

test("one id is another schema for each subject, and its references stay in its context", async () => {
  const registry = await startFaultyRegistry();
  registry.add("other-value", avro({ wrong: "long" }));
  registry.add("part", avro({ wrong: "long" }, "Part"));
  const references = [{ name: "Part", subject: "part", version: 1 }];
  registry.fixed
    .set("/schemas/ids/1?subject=a-key", avro({ id: "long" }))
    .set("/schemas/ids/1?subject=a-value", avro({ amount: "long" }))
    .set("/schemas/ids/1?subject=b-value", { ...avro({ part: "Part" }), subject: ":.east:b-value", references })
    .set("/subjects/:.east:part/versions/1", avro({ x: "long" }, "Part"));
  const settings = { url: registry.url };
  const bytes = framed(1, long(7));
  expect(await decoded(new RegisteredFormat(settings, "a", 2), message(bytes, {}, bytes))).toEqual({
    key: { id: 7 },
    value: { amount: 7 },
  });
  expect((await decoded(new RegisteredFormat(settings, "b", 2), message(bytes))).value).toEqual({ part: { x: 7 } });

  const codec = await codecFor("avro", registry.url);
  const readBack = async (topic: string) => (await codec.decode([{ key: null, value: bytes }], topic))[0]?.value;
  expect([await readBack("a"), await readBack("b")]).toEqual(['{"amount":7}', '{"part":{"x":7}}']);
});

test("a schema under another subject is found in a registry that looks only in the given one", async () => {
  const registry = await startFaultyRegistry();
  const value = framed(registry.add("com.example.R", avro({ id: "long" })), long(7));
  registry.fault = ({ url }) => (url?.includes("subject=") ? 404 : undefined);
  expect((await decoded(new RegisteredFormat({ url: registry.url }, "t", 2), message(value))).value).toEqual({ id: 7 });
});

test("four zeros begin an 8-byte id, unless the registry has a schema 0", async () => {
  const registry = await startFaultyRegistry();
  const value = Buffer.concat([Buffer.alloc(4), framed(registry.add("t-value", avro({ id: "long" })), long(7))]);
  const read = async () => (await decoded(new RegisteredFormat({ url: registry.url }, "t", 2), message(value))).value;
  expect(await read()).toEqual({ id: 7 });
  registry.fixed.set("/schemas/ids/0?subject=t-value", avro({ first: "long" }));
  expect(await read()).toEqual({ first: 0 });
});

test("an Avro body is located in the message's own bytes", async () => {
  const registry = await startFaultyRegistry();
  registry.fixed.set(AVRO.path, AVRO.schema);
  const short = framed(registry.add("t-value", AVRO.schema), long(1), sized("a"));
  const inputs = [message(short), message(Buffer.concat([Buffer.alloc(4), short])), message(AVRO.value, AVRO.headers)];
  const format = new RegisteredFormat({ url: registry.url }, "t", 2);
  expect(format.avroBodyOf(message(short), "value")).toBeUndefined();
  await format.prepare(inputs);
  expect(inputs.map((input) => format.avroBodyOf(input, "value")?.start)).toEqual([5, 9, 0]);
});

test("Protobuf has its indexes in the header too, so a key can have no bytes at all", async () => {
  const registry = await startFaultyRegistry();
  registry.fixed.set(PROTOBUF.path, PROTOBUF.schema);
  const format = new RegisteredFormat({ url: registry.url }, "t", 2, { format: "protobuf" });
  const headers = { __key_schema_id: PROTOBUF.header, __value_schema_id: PROTOBUF.header };
  expect(await decoded(format, message(PROTOBUF.value, headers, Buffer.alloc(0)))).toEqual({
    key: { city: "", height: 0 },
    value: { city: "Oslo", height: -(2n ** 63n) },
  });
});

test.each<[Record<string, Buffer>, RegExp]>([
  [{ __value_schema_id: Buffer.from("1") }, /header __value_schema_id is not/],
  [{ "apicurio.value.globalId": Buffer.from("1") }, /header apicurio.value.globalId is not/],
  [{ "apicurio.value.contentId": Buffer.alloc(8, 0xff) }, /has no schema with the content id/],
  [{ "apicurio.value.globalId": hex("0000000000000001"), "apicurio.value.encoding": Buffer.from("JSON") }, /BINARY/],
  [AVRO.headers, /has no schema with the guid 6ec84e46/],
])("with the headers %o a message is bad input, though its bytes could be read", async (headers, error) => {
  const registry = await startFaultyRegistry();
  const input = message(framed(registry.add("t-value", avro({ id: "long" })), long(7)), headers);
  const format = new RegisteredFormat({ url: registry.url }, "t", 2);
  await format.prepare([input]);
  expect(() => format.decodeValue(format.framed(input).value)).toThrow(error);
});

async function rigWithHeaderMessage() {
  const registry = await startFaultyRegistry();
  const rig = await Rig.open({ key: "id" });
  const outbox = new Outbox(START_MS);
  outbox.to("in", 0).add(null, AVRO.value, encodeHeaders(AVRO.headers));
  await rig.log.append(outbox);
  const configure = async (format: string) => {
    const flows = { t: { source: { topic: "in", format }, key: "id" } };
    rig.topology = await buildTopology({ name: "rig", kafka: { schema_registry: { url: registry.url } }, flows });
  };
  return { registry, rig, configure };
}

test.each([
  ["requeued", (rig: Rig) => requeue(rig.topology, "t", rig.options)],
  [
    "replayed",
    (rig: Rig) => replay(rig.topology, "t", { ...rig.options, from: parseStart("bronze", false), inPlace: true }),
  ],
])("a quarantined message keeps the id in its header until it is %s", async (_, feedBack) => {
  const { registry, rig, configure } = await rigWithHeaderMessage();
  await configure("json");
  await rig.run();
  await configure("avro");
  await feedBack(rig);
  await rig.run();
  expect(JSON.stringify(await rig.rows("quarantine"))).toMatch(/__value_schema_id/);

  registry.fixed.set(AVRO.path, AVRO.schema);
  await feedBack(rig);
  await rig.run();
  expect(await rig.show("silver", "id", "name")).toEqual(["0 zero"]);
  expect(await rig.rows("quarantine")).toEqual([]);
});

test("init recognises a topic by the ids in its headers", async () => {
  const { registry, rig } = await rigWithHeaderMessage();
  registry.fixed.set(AVRO.path, AVRO.schema);
  await expect(detectTopic(rig.log, "in", undefined)).rejects.toThrow(/--schema-registry/);
  expect(await detectTopic(rig.log, "in", { url: registry.url })).toMatchObject({
    settings: { format: "avro" },
    deliveries: [[{ row: { id: 0, name: "zero" } }]],
  });
});

test("the catalog's sample keeps the ids in headers", async () => {
  const { registry, rig, configure } = await rigWithHeaderMessage();
  registry.fixed.set(AVRO.path, AVRO.schema);
  await configure("avro");
  const copy = new MemoryLog();
  await new Sample(rig.log, ".", 10, silentLogger).sourcesFor(rig.topology, rig.topology.flows[0], copy, []);
  expect((await detectTopic(copy, "in", { url: registry.url })).deliveries).toMatchObject([
    [{ row: { name: "zero" } }],
  ]);
});
