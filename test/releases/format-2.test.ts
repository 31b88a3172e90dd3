import { cpSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { JOURNAL_PREFIX } from "../../src/engine/state/keys.js";
import { LevelStores } from "../../src/engine/state/level-store.js";
import { Catalog, queryTables, readHealth, readTable, replayFlow, runSteps, type Topology } from "../../src/index.js";
import { withLog } from "../../src/log/open.js";
import { silentLogger } from "../../src/logger.js";
import { collect } from "../../src/values/collections.js";
import { storedRows, workspace } from "../formats/delta/harness.js";
import { readAll } from "../log/messages.js";
import { temporaryFolder } from "../services/process.js";
import {
  copyOfShop,
  deliverLateExtract,
  FORMAT_2,
  loadShop,
  ORDERS,
  optionsFor,
  runOnce,
  sendOrders,
  VERSIONS,
  versionsIn,
} from "./shop.js";
import { loadUnderway, routedTypes } from "./underway.js";

// What format 2 stores beyond the flows in earlier-releases.test.ts.

const rowsOf = (topology: Topology, table: string) => collect(readTable(topology, table));

function messagesIn(topology: Topology, topic: string) {
  return withLog(topology, { access: "read", logger: silentLogger }, (log) => readAll(log, topic));
}

it("goes on with its extracts, rename, protection, erasure and pause, and its sinks where they were", async () => {
  const folder = copyOfShop();
  const topology = await loadShop(folder);
  const sentBefore = (await messagesIn(topology, "partner")).length;
  const pausedBefore = await rowsOf(topology, "paused.bronze");
  deliverLateExtract(folder);

  expect(await runOnce(topology)).toEqual([]);

  const silver = await rowsOf(topology, "people.silver");
  expect(versionsIn(silver)).toEqual(VERSIONS);
  expect(new Set(silver.filter(({ id }) => id === 1).map(({ email }) => email)).size, "one hash").toBe(1);
  expect(versionsIn(await storedRows(join(folder, "lake")))).toEqual(VERSIONS);
  const sent = await messagesIn(topology, "partner");
  const values = new Map(sent.map(({ key, value }) => [String(key), JSON.parse(String(value))]));
  expect(versionsIn([...values.values()].filter(Boolean))).toEqual(VERSIONS);
  expect(
    sent
      .slice(sentBefore)
      .map(({ value }) => JSON.parse(String(value)).city)
      .sort(),
  ).toEqual(["Hamar", "Oslo"]);
  expect(await rowsOf(topology, "paused.bronze")).toEqual(pausedBefore);
});

it.each(["state", "changelog alone"])("finds a busy task's heads in the journal, with its %s", async (way) => {
  const folder = copyOfShop();
  const topology = await loadShop(folder);
  const entries = new Map(
    (await messagesIn(topology, "shop.orders.changelog")).map(({ key, value }) => [String(key), value]),
  );
  expect([...entries].some(([key, page]) => key.startsWith(JOURNAL_PREFIX) && page !== null)).toBe(true);
  if (way !== "state") {
    rmSync(join(folder, "data/state"), { recursive: true });
  }
  await withLog(topology, { access: "write", logger: silentLogger }, (log) => sendOrders(log, 4));

  await runOnce(topology);

  const events = (await messagesIn(topology, "shop.orders.silver")).slice(-2 * ORDERS);
  const changes = events.map(({ value }) => JSON.parse(String(value))).map(({ id, v }) => `${id} ${v}`);
  const closesAndOpens = Array.from({ length: ORDERS }, (_, id) => [`${id} 3`, `${id} 4`]);
  expect(changes).toEqual(closesAndOpens.flat());
});

it("keeps an erased person out of a replay from the files", async () => {
  const folder = copyOfShop();
  const topology = await loadShop(folder);
  deliverLateExtract(folder);
  await replayFlow(topology, "people", { inPlace: true });
  await runOnce(topology);

  expect(versionsIn(await rowsOf(topology, "people.silver"))).toEqual(VERSIONS);
});

it.each(["state", "changelog alone"])("takes up the messages on its route topics, with its %s", async (way) => {
  const folder = temporaryFolder("underway");
  cpSync(join(FORMAT_2, "underway"), folder, { recursive: true });
  for (const date of ["2024-01-01", "2024-02-01"]) {
    utimesSync(join(folder, `people/${date}.csv`), 1, 1);
  }
  if (way !== "state") {
    rmSync(join(folder, "data/state"), { recursive: true });
  }
  // With the higher limit, the order that was requeued passes its rule.
  const topology = await loadUnderway(folder, 1000);
  await withLog(topology, { access: "read", logger: silentLogger }, async (log) => {
    expect(await routedTypes(log, "orders")).toEqual(["columns", "delivery", "forget", "undecoded"]);
    expect(await routedTypes(log, "people")).toEqual(["delivery", "scan"]);
    const routed = await readAll(log, "underway.orders.route", 1);
    expect(
      routed.some(({ key }) => key !== null),
      "one is from the lane",
    ).toBe(true);
  });

  expect(await runOnce(topology)).toEqual([]);

  const orders = await rowsOf(topology, "orders.silver");
  expect(versionsIn(orders.map((row) => ({ ...row, city: `${row.amount} ${row.note ?? "-"}` })))).toEqual([
    "1 1 - past",
    "1 10 - past",
    "1 10 new column now",
    "2 2 - past",
    "2 20 - now",
    "3 3 - past",
    "3 30 - gone",
    "3 30 - past",
    "5 500 - now",
  ]);
  expect(await rowsOf(topology, "orders.quarantine")).toMatchObject([
    { sys_dq_messages: [{ error_code: "invalid_json" }] },
  ]);
  expect(versionsIn(await rowsOf(topology, "people.silver"))).toEqual([
    "1 Molde now",
    "1 Oslo past",
    "2 Bergen gone",
    "2 Bergen past",
    "3 Bodø past",
    "3 Hamar now",
    "4 Alta gone",
    "4 Alta past",
  ]);
});

it("adds to the tables of its steps", async () => {
  const topology = await loadShop(copyOfShop());
  await runSteps(topology, { period: "202404" });
  const column = async (sql: string) => (await collect(queryTables(topology, sql))).map(({ text }) => text);

  const months = await column("SELECT month_year || ' ' || people AS text FROM monthly ORDER BY 1");
  expect(months).toEqual(["202401 3", "202403 2", "202404 2"]);
  expect(await column("SELECT people::VARCHAR AS text FROM latest_archive ORDER BY 1")).toEqual(["2", "3"]);
});

it("takes its catalog's flows for those of the file", async () => {
  const folder = copyOfShop();
  const catalog = await Catalog.open(join(folder, "topology.yaml"), optionsFor(folder));
  try {
    const { flows, steps } = await catalog.topology();
    expect([...flows, ...steps].map(({ name }) => name).sort()).toEqual([
      "latest",
      "monthly",
      "orders",
      "paused",
      "people",
    ]);
    expect(await catalog.propose({ by: "author", reason: "Nothing has changed" })).toEqual([]);
  } finally {
    await catalog.close();
  }
});

it("shows its health reports and its last verification", async () => {
  const health = await readHealth(await loadShop(copyOfShop()));
  expect(health.find(({ flow }) => flow === "people")).toMatchObject({
    sinks: [
      { sink: "lake", rejectedRows: 0 },
      { sink: "partner", rejectedRows: 0 },
    ],
    instance: expect.any(String),
    verifications: [{ against: null, verdict: "equal", differences: 0 }],
  });
});

it("finds a large task's frames in both of its databases", async () => {
  const { folder } = workspace();
  cpSync(join(FORMAT_2, "large-task"), folder, { recursive: true });
  const stores = await LevelStores.open(folder);
  const store = await stores.open("t", 0);
  expect(await store.getMany(["sbvv", "sc100", "sc101"])).toEqual(["1023", "1024", "1025"]);
  await store.close();
  await stores.close();
});
