import { afterEach, expect, it, vi } from "vitest";
import { pause } from "../../src/engine/operations/pause.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { startWithSinks } from "../../src/sinks/run.js";
import { Rig, second } from "../engine/random/rig.js";
import { remakeSilver } from "../engine/tables/harness.js";
import { freePort } from "../services/process.js";
import { compacted, expectCopy, FLOW, feed, messagesOf, PATIENCE } from "./harness.js";

const DAY_MS = 86_400_000;
const COPY = { name: "copy", kafka: { topic: "out" } };
const row = (id, seconds, city) => ({ id, at: second(seconds), city });
const withSink = (settings = {}, flow = {}) => ({ ...FLOW, ...flow, sinks: [{ ...COPY, ...settings }] });
const CURRENT = { select: ["id", "upper(city) AS city"], where: "sys_is_latest_version AND city <> 'X'" };
const REMOVING = { silver: { strategy: "upsert", deletes: "remove" }, change_type: { delete_when: "city = 'gone'" } };

afterEach(() => vi.useRealTimers());

it.each(["bronze", "silver", "quarantine"])("copies %s, each event once over several runs", async (table) => {
  const rig = await Rig.open(withSink({ table }), { partitions: 2 });
  await feed(rig, row(1, 10, "a"), row(2, 10, "a"), row(1, 30, "b"), "not json");
  await feed(rig, row(1, 20, "b"));
  await feed(rig);
  await expectCopy(rig, rig.log, "out", table);
  expect((await messagesOf(rig.log, "out")).length).toBe((await rig.events(table)).length);
});

it("removes a row that stops matching `where`, and fills anew when that changes", async () => {
  const rig = await Rig.open(withSink(CURRENT));
  await feed(rig, row(1, 10, "a"), row(2, 10, "b"));
  const foreign = new Outbox(Date.now());
  foreign.to("out", 0).add("other", "theirs");
  await rig.log.append(foreign);
  await feed(rig, row(1, 20, "x"));
  expect(await compacted(rig.log, "out")).toEqual(["theirs", '{"id":2,"city":"B"}']);

  await rig.configure(withSink({ ...CURRENT, where: "id = 1" }));
  await feed(rig);
  expect(await compacted(rig.log, "out")).toEqual(["theirs", '{"id":1,"city":"A"}', '{"id":1,"city":"X"}']);
  expect(rig.logs).toEqual([expect.stringContaining("filled anew")]);
});

it("keeps a row aside while its `select` fails", async () => {
  const rig = await Rig.open(withSink({ select: ["cast(city AS INT) AS code"] }, REMOVING));
  await feed(rig, row(1, 10, "7"));
  expect(await feed(rig, row(1, 20, "seven"))).toMatchObject({ rejected: 1, state: "running" });
  expect(await compacted(rig.log, "out")).toEqual([]);
  expect(await messagesOf(rig.log, "rig.t.copy.rejects")).toMatchObject([
    { value: expect.stringContaining("seven"), reason: expect.stringContaining("CAST_INVALID_INPUT") },
  ]);
  await feed(rig, row(1, 30, "8"));
  expect(await compacted(rig.log, "out")).toEqual(['{"code":8}']);
  expect(await compacted(rig.log, "rig.t.copy.rejects")).toEqual([]);
});

it("fills anew after it has lagged past a tombstone, but not after a mere pause", async () => {
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
  const rig = await Rig.open(withSink({}, REMOVING));
  await feed(rig, row(1, 10, "a"), row(2, 10, "b"));
  vi.setSystemTime(Date.now() + 30 * DAY_MS);
  await feed(rig, row(3, 10, "c"));
  expect(rig.logs).toEqual([]);

  await rig.feed(row(1, 20, "gone"));
  await rig.log.compact("rig.t.silver");
  vi.setSystemTime(Date.now() + 30 * DAY_MS);
  await rig.log.compact("rig.t.silver");
  expect((await rig.events("silver")).map(({ event }) => event)).not.toContain("retract");
  await feed(rig);
  await expectCopy(rig, rig.log, "out");
  expect(rig.logs).toEqual([expect.stringContaining("lagged for longer")]);
});

it("leaves the destination alone when the topic has lost messages, until the revision is raised", async () => {
  const rig = await Rig.open(withSink());
  await feed(rig, row(1, 10, "a"), row(2, 10, "b"), row(3, 10, "c"));
  const before = await compacted(rig.log, "out");
  // The flow would fail first.
  await pause(rig.topology, "t", rig.options);
  await remakeSilver(rig, [4]);
  await expect(feed(rig)).rejects.toThrow(/t\.copy is not up to date.*made anew.*revision: 2/);
  expect(await compacted(rig.log, "out")).toEqual(before);
  await rig.configure(withSink({ revision: 2 }));
  await feed(rig);
  await expectCopy(rig, rig.log, "out");
});

it("runs on one member, is awaited by another, and outlives a zombie", async () => {
  const rig = await Rig.open(withSink());
  const first = await startWithSinks(rig.topology, {
    log: rig.log,
    logger: rig.logger,
    state: "memory",
    instance: "first",
  });
  await expect.poll(() => first.sinks()[0].state, PATIENCE).toBe("running");
  expect(await feed(rig, row(1, 10, "a"))).toMatchObject({ state: "elsewhere", written: 0 });
  expect(await compacted(rig.log, "out")).toHaveLength(1);

  rig.log.expel("rig.sinks", "first");
  expect(await feed(rig, row(2, 10, "b"), row(3, 10, "c"))).toMatchObject({ state: "running" });
  await first.stop();
  expect((await messagesOf(rig.log, "out")).map(({ position }) => position)).toHaveLength(3);
});

it("holds up neither the flow nor another sink while it is broken, and says so", async () => {
  const [closedPort, port] = [await freePort(), await freePort()];
  const broken = { name: "broken", postgres: { url: `postgres://user:hush@127.0.0.1:${closedPort}/shop` } };
  const rig = await Rig.open({ ...FLOW, sinks: [broken, COPY] });
  const run = await startWithSinks(rig.topology, { ...rig.options, metrics: { host: "127.0.0.1", port } });
  await rig.send([{ value: row(1, 10, "a") }]);
  await expect(run.drain()).rejects.toThrow(/^Sink t\.broken is not up to date\. Cannot connect to PostgreSQL/);
  await expectCopy(rig, rig.log, "out");
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await run.stop();
  expect(metrics).toContain('cupel_sink_state{flow="t",sink="broken",state="failing"} 1');
  expect(metrics).toMatch(/^cupel_sink_lag\{flow="t",sink="broken"\} [1-9]/m);
  expect(metrics).toContain('cupel_sink_lag{flow="t",sink="copy"} 0');
  expect(rig.logs).toEqual([expect.stringContaining("t.broken is failing")]);
  expect(rig.logs.join()).not.toContain("hush");
});
