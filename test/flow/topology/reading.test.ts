// biome-ignore-all lint/suspicious/noTemplateCurlyInString: topologies name variables this way
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { buildTopology } from "../../../src/tools/library/load.js";
import { load, problems, withFlow } from "./harness.js";

const PLAIN = withFlow("source: { topic: in, name: Tromsø € }", "key: [id]");

describe("files as people save them", () => {
  const utf16 = (text: string) => Buffer.from(text, "utf16le");
  const json = { name: "t", flows: { f: { source: { topic: "in", name: "Tromsø €" }, key: ["id"] } } };
  it.each([
    ["a byte order mark", `\uFEFF${PLAIN}`],
    ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
    ["CR", PLAIN.replaceAll("\n", "\r")],
    ["UTF-16 LE", utf16(`\uFEFF${PLAIN}`)],
    ["UTF-16 BE", utf16(`\uFEFF${PLAIN}`).swap16()],
    ["UTF-16 without a mark", utf16(PLAIN)],
    ["Windows-1252", Buffer.from(PLAIN.replace("€", "\x80"), "latin1")],
    ["a document marker", `---\n${PLAIN}...\n`],
    ["JSON with tabs", JSON.stringify({ $schema: "x", ...json }, null, "\t")],
    [
      "anchors",
      `x-base: &base { key: [id], group: a }\n${withFlow("<<: *base", "group:", "source: { topic: in, name: Tromsø € }")}`,
    ],
  ])("reads %s", async (_, text) => {
    expect((await load(text)).flows).toEqual((await buildTopology(json)).flows);
  });
});

describe("values", () => {
  it("fills in defaults and topics, and freezes the plan", async () => {
    const [flow] = (await load(withFlow("source: { topic: in }", "key: id", "late_window: 30d", "silver:"))).flows;
    expect(flow).toMatchObject({
      key: ["id"],
      sources: [{ name: "in" }],
      topics: { bronze: "t.f.bronze", quarantine: "t.f.quarantine" },
      silver: [{ name: "silver", topic: "t.f.silver", strategy: "historize" }],
      lateWindowMs: 2_592_000_000,
    });
    expect(Object.isFrozen(flow?.silver[0])).toBe(true);
  });

  it("keeps the spelling of a number where text is due", async () => {
    const { flows } = await load(withFlow("source: { topic: 1.10 }", "key: [007, true]"));
    expect(flows[0]).toMatchObject({ key: ["007", "true"], sources: [{ topic: "1.10" }] });
  });

  it("reads variables as text, numbers and booleans, once", async () => {
    const text = withFlow(
      "source: { topic: '${TOPIC}-${UNSET:-eu}', name: '$${TOPIC} ${NESTED}', dated_names: '${DATED}' }",
      "key: ${KEY}",
      "partitions: ${COUNT}",
      "silver: { ignore_null_updates: '${DATED}', auto_expand: '${UNSET:-}' }",
    );
    const variables = { TOPIC: "in", NESTED: "${KEY}", DATED: "True", KEY: "id", COUNT: "4" };
    expect((await load(text, { variables })).flows[0]).toMatchObject({
      sources: [{ topic: "in-eu", name: "${TOPIC} ${KEY}", dated_names: true }],
      key: ["id"],
      partitions: 4,
      silver: [{ ignore_null_updates: true, auto_expand: true }],
    });
  });

  it.each([
    ["a:1, b:2,[::1]:3", ["a:1", "b:2", "[::1]:3"]],
    ["", []],
  ])("reads the brokers %j", async (BROKERS, brokers) => {
    for (const written of ['["${BROKERS}"]', '"${BROKERS}"']) {
      const topology = await load(`${PLAIN}kafka: { brokers: ${written} }`, { variables: { BROKERS } });
      expect(topology.kafka.brokers).toEqual(brokers);
    }
  });

  it("reads a flow's table in the format that it is written in", async () => {
    const chained = "  g: { source: [{ flow: f.silver }, { flow: f.quarantine }], key: id }";
    const registry = "kafka: { schema_registry: { url: 'http://registry.invalid' } }";
    const { flows } = await load(`${PLAIN}${chained}\noutput: { format: avro }\n${registry}`);
    expect(flows[1]?.sources.map((source) => source.format)).toEqual(["avro", undefined]);
  });

  it("resolves paths against the file", async () => {
    const topology = await load(`${PLAIN}kafka: { tls: { ca: certs/ca.pem } }`);
    expect(topology.kafka.tls).toEqual({ ca: join(topology.baseDir, "certs/ca.pem") });
  });
});

describe("options", () => {
  const TEXT = `name: t
kafka: { brokers: ["\${BROKERS}"] }
flows:
  late: { source: { flow: early.silver }, key: id, group: b }
  early: { source: { files: "*.csv" }, key: id, group: a, partitions: 2 }
environments:
  prod: { name: "\${NAME}", flows: { early: { source: { files: null, topic: in } }, late: null } }
`;

  it("replaces the name, the brokers and the partitions, and orders flows by what they read", async () => {
    const topology = await load(TEXT, { name: "other", brokers: "k:1", partitions: 3 });
    expect(topology.kafka.brokers).toEqual(["k:1"]);
    expect(topology.flows).toMatchObject([
      { name: "early", partitions: 3 },
      { name: "late", sources: [{ topic: "other.early.silver", name: "early.silver" }] },
    ]);
  });

  it("keeps one group, which may read another", async () => {
    const { flows } = await load(TEXT, { brokers: [], group: "b" });
    expect(flows).toMatchObject([{ name: "late", sources: [{ topic: "t.early.silver" }] }]);
  });

  it("lays an environment over the rest", async () => {
    const { name, flows } = await load(TEXT, { brokers: [], env: "prod", variables: { NAME: "live" } });
    expect([name, flows.length, flows[0]?.sources[0]?.files, flows[0]?.key]).toEqual(["live", 1, undefined, ["id"]]);
  });

  it("needs none of the cluster's variables offline", async () => {
    expect((await load(TEXT, { offline: true })).kafka.brokers).toEqual([]);
  });

  it("refuses an unknown environment or group", async () => {
    expect(await problems(TEXT, { brokers: [], env: "prd" })).toEqual([
      't.yaml:6:1: environments: There is no environment "prd". Did you mean "prod"?',
    ]);
    expect(await problems(TEXT, { brokers: [], group: "c" })).toEqual([
      'No flow has the group "c". Choose from: a, b.',
    ]);
  });
});
