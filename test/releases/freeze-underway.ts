// Made `underway` and `reviewed` in test/releases/fixtures/2: `npx jiti test/releases/freeze-underway.ts`.
// They are what a stopped run leaves on its route topics, and a catalog's topic on Kafka.
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { forget } from "../../src/engine/operations/forget.js";
import { requeue } from "../../src/engine/operations/requeue.js";
import { startRun } from "../../src/engine/run.js";
import { Catalog } from "../../src/index.js";
import type { Log } from "../../src/log/log.js";
import { withLog } from "../../src/log/open.js";
import { silentLogger as logger } from "../../src/logger.js";
import { sleep } from "../../src/waiting.js";
import { outboxOf, type Row, readAll } from "../log/messages.js";
import { startKafka } from "../services/kafka.js";
import { temporaryFolder } from "../services/process.js";
import { deliverPeople, FORMAT_2 } from "./shop.js";
import { loadUnderway, routedTypes } from "./underway.js";

type Order = { id: number; amount: number; note?: string };

const KILLED = new Error("The command ends before a task has acted on it.");

if (existsSync(join(FORMAT_2, "underway/data"))) {
  throw new Error("Format 2 is frozen. A later format gets a folder and a script of its own.");
}
await freezeRoutes();
await freezeCatalog();

async function freezeRoutes(): Promise<void> {
  const folder = copyOf("underway");
  const topology = await loadUnderway(folder, 100);
  await withLog(topology, { access: "write", logger }, async (log) => {
    await log.createTopics([{ name: "orders", partitions: 2, config: {} }]);
    const firstRows = [1, 2, 3, 4].map((id) => change(id, null, { id, amount: id }));
    await log.append(
      outboxOf([...firstRows, change(5, null, { id: 5, amount: 500 }), ["orders", 0, null, "not JSON"]]),
    );
    deliverPeople(folder, "2024-01-01", ["id,city", "1,Oslo", "2,Bergen", "3,Bodø", "4,Alta"]);
    await (await startRun(topology, { log, logger, once: true })).done;

    await log.append(
      outboxOf([
        change(11, { id: 1, amount: 1 }, { id: 1, amount: 10 }),
        change(12, { id: 2, amount: 2 }, { id: 2, amount: 20 }),
        change(13, { id: 3, amount: 3 }, { id: 3, amount: 30 }),
        change(14, { id: 4, amount: 4 }, { id: 4, amount: 40 }),
        change(15, { id: 1, amount: 10 }, { id: 1, amount: 10, note: "new column" }),
        change(16, { id: 3, amount: 30 }, null),
      ]),
    );
    deliverPeople(folder, "2024-02-01", ["id,city", "1,Molde", "3,Hamar"]);
    await runWithoutRoutes(log);

    const killedAtJoin = withMethods(log, { joinGroup: () => Promise.reject(KILLED) });
    await requeue(topology, "orders", { log: killedAtJoin, logger }).catch(unlessKilled);
    await forget(topology, "orders", "4", { log: killedAtJoin, logger }).catch(unlessKilled);
  });
  // LevelDB's diary and lock hold no state.
  for (const file of globSync("**/{LOCK,LOG,LOG.old}", { cwd: folder, absolute: true, dot: true })) {
    rmSync(file);
  }
  cpSync(folder, join(FORMAT_2, "underway"), { recursive: true });

  /** The tasks read all their sources, and get nothing of what they send each other. */
  async function runWithoutRoutes(log: Log): Promise<void> {
    const fetch: Log["fetch"] = async (positions, options) => {
      const results = await log.fetch(positions, options);
      await sleep(10);
      return results.map((fetched, index) => {
        const { topic, offset } = positions[index];
        return topic.endsWith(".route") ? { ...fetched, messages: [], nextOffset: offset } : fetched;
      });
    };
    const run = await startRun(topology, { log: withMethods(log, { fetch }), logger });
    const drained = run.drain();
    while (!(await routedTypes(log, "people")).includes("scan") || !(await hasSentAll(log))) {
      await sleep(100);
    }
    await run.stop();
    await drained.catch(() => {});
  }
}

async function hasSentAll(log: Log): Promise<boolean> {
  const [{ end }] = await log.bounds([{ topic: "orders", partition: 0 }]);
  const offsets = await log.groupOffsets("underway");
  const isSourceRead = offsets.some(({ topic, offset }) => topic === "orders" && offset === end);
  const extractRows = await readAll(log, "underway.people.route", 1);
  return isSourceRead && extractRows.some(({ value }) => String(value).includes("f2-end"));
}

async function freezeCatalog(): Promise<void> {
  const [folder, kafka] = [copyOf("reviewed"), await startKafka()];
  try {
    const catalog = await Catalog.open(join(folder, "topology.yaml"), { variables: { BROKERS: kafka.brokers[0] } });
    await catalog.propose({ by: "author", reason: "First version" });
    await catalog.approve({ by: "reviewer" });
    writeFileSync(join(folder, "shout.js"), "export default (row) => row;\n");
    await catalog.propose({ by: "author", reason: "Stop shouting" });
    const topology = await catalog.topology();
    await catalog.close();
    const messages = await withLog(topology, { access: "read", logger }, (log) => readAll(log, "reviewed.catalog"));
    const lines = messages.map(({ key, value }) => `${JSON.stringify({ key: String(key), value: String(value) })}\n`);
    writeFileSync(join(FORMAT_2, "reviewed/catalog.jsonl"), lines.join(""));
  } finally {
    await kafka.stop();
  }
}

function copyOf(name: string): string {
  const folder = temporaryFolder("freeze");
  cpSync(join(FORMAT_2, name), folder, { recursive: true });
  return folder;
}

/** All go to one partition, so that the other task's keys are routed. */
function change(lsn: number, before: Order | null, after: Order | null): Row {
  const op = before === null ? "c" : after === null ? "d" : "u";
  const source = { connector: "postgresql", lsn, ts_ms: lsn * 1000 };
  return ["orders", 0, JSON.stringify({ id: (after ?? before)?.id }), JSON.stringify({ before, after, op, source })];
}

function withMethods(log: Log, methods: Partial<Log>): Log {
  return new Proxy(log, { get: (_, name) => methods[name] ?? log[name]?.bind(log) });
}

function unlessKilled(error: unknown): void {
  if (error !== KILLED) {
    throw error;
  }
}
