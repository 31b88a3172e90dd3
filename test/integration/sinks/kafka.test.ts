import { afterAll, beforeAll, expect, it } from "vitest";
import { startWithSinks } from "../../../src/sinks/run.js";
import { Rig, second } from "../../engine/random/rig.js";
import { uniqueName } from "../../services/kafka.js";
import {
  ADMIN,
  CONNECTION_STRING,
  PASSWORD,
  type SecuredKafka,
  startSecuredKafka,
} from "../../services/kafka-secured.js";
import { compacted, expectCopy, FLOW, feed, messagesOf, PATIENCE } from "../../sinks/harness.js";
import { createTopic, openLog } from "../kafka/harness.js";

const row = (id, seconds, city) => ({ id, at: second(seconds), city });
let other: SecuredKafka;

beforeAll(async () => {
  other = await startSecuredKafka();
});
afterAll(() => other?.stop());

async function openRig(sink) {
  const name = uniqueName("sink");
  const flow = { ...FLOW, source: { topic: `${name}.in` }, sinks: [{ name: "copy", ...sink }] };
  return Rig.open(flow, { name, partitions: 2, log: await openLog() });
}

function eventHub(name, connectionString = CONNECTION_STRING) {
  const port = Number(other.listener("SASL")[0].split(":")[1]);
  return { eventhub: { connection_string: connectionString, name, port, ca: other.files.ca } };
}

async function expectEachEventOnce(rig, log, topic) {
  await feed(rig, row(1, 10, "a"), row(1, 30, "b"), row(2, 10, "a"));
  await feed(rig, row(1, 20, "b"));
  await expectCopy(rig, log, topic);
  const events = (await rig.events("silver")).map(({ event }) => event).sort();
  expect(events).toContain("retract");
  await expect.poll(async () => (await messagesOf(log, topic)).map(({ event }) => event).sort()).toEqual(events);
}

it("writes each event once to its own cluster, also when `--once` runs beside the member that has the sink", async () => {
  const topic = uniqueName("out");
  const rig = await openRig({ kafka: { topic } });
  await expectEachEventOnce(rig, rig.log, topic);

  const member = await startWithSinks(rig.topology, { log: await openLog(), logger: rig.logger, state: "memory" });
  await expect.poll(() => member.sinks()[0].state, PATIENCE).toBe("running");
  expect(await feed(rig, row(3, 10, "c"))).toMatchObject({ written: 0 });
  await member.stop();
  await expectCopy(rig, rig.log, topic);
});

it("writes each event once to another cluster", async () => {
  const topic = uniqueName("out");
  const sasl = { mechanism: "plain", username: ADMIN, password: PASSWORD };
  const rig = await openRig({
    kafka: { topic, cluster: { brokers: other.listener("SASL"), tls: { ca: other.files.ca }, sasl } },
  });
  const log = await openLog({ brokers: other.listener("PLAINTEXT") });
  await expectEachEventOnce(rig, log, topic);
});

it("writes to an event hub's kind of listener without transactions", async () => {
  const log = await openLog({ brokers: other.listener("PLAINTEXT") });
  const topic = await createTopic(log, 3);
  const rig = await openRig(eventHub(topic));
  await expectEachEventOnce(rig, log, topic);
  // Transactions would have left their markers between the messages.
  const bounds = await log.bounds([0, 1, 2].map((partition) => ({ topic, partition })));
  expect(bounds.reduce((sum, { end }) => sum + end, 0)).toBe((await messagesOf(log, topic)).length);
});

it.each(["kafka", "eventhub"])("keeps aside a row that is too large for %s, and sends the others", async (kind) => {
  const log = await openLog({ brokers: other.listener("PLAINTEXT") });
  const topic = await createTopic(log, 1);
  const sink =
    kind === "kafka" ? { kafka: { topic, cluster: { brokers: other.listener("PLAINTEXT") } } } : eventHub(topic);
  const rig = await Rig.open({ ...FLOW, sinks: [{ name: "copy", ...sink }] }, { name: uniqueName("sink") });
  const rows = [1_100_000, 600_000, 600_000].map((length, id) => row(id, 10, "x".repeat(length)));
  expect(await feed(rig, ...rows)).toMatchObject({ written: 2, rejected: 1 });
  await expect.poll(async () => (await compacted(log, topic)).length).toBe(2);
  expect((await messagesOf(rig.log, `${rig.name}.t.copy.rejects`)).map(({ reason }) => reason)).toEqual([
    expect.stringContaining("the topic takes"),
  ]);
});

it("names a wrong connection string or a missing event hub, and never prints the key", async () => {
  const sinks = [
    { name: "key", ...eventHub("hub", `${CONNECTION_STRING}wrong`) },
    { name: "hub", ...eventHub("missing") },
  ];
  const rig = await Rig.open({ ...FLOW, sinks });
  const { message } = await feed(rig, row(1, 10, "a")).catch((error) => error);
  expect(message).toMatch(/t\.key .*refused the login.*connection_string.*\n.*t\.hub .*has no event hub missing/);
  expect([message, ...rig.logs].join()).not.toContain(PASSWORD);
});
