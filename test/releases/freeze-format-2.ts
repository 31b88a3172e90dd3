// Made what test/releases/fixtures/2 stores: `npm run build && npx jiti test/releases/freeze-format-2.ts`.
// It is kept as the record of how, and as the pattern for the next format. It needs `pg_dump`.
import { cpSync, existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { startRun } from "../../src/engine/run.js";
import { LevelStores } from "../../src/engine/state/level-store.js";
import { openPath } from "../../src/formats/storage/open.js";
import { listAll } from "../../src/formats/storage/storage.js";
import type { Topology } from "../../src/index.js";
import type { Log } from "../../src/log/log.js";
import { withLog } from "../../src/log/open.js";
import { silentLogger } from "../../src/logger.js";
import { sleep } from "../../src/waiting.js";
import { startIcebergCatalog } from "../services/iceberg.js";
import { startPostgres } from "../services/postgres.js";
import { runProgram, temporaryFolder } from "../services/process.js";
import { startS3 } from "../services/s3.js";
import { deliverPeople, FORMAT_2, loadShop, ORDERS, sendOrders, VARIABLES } from "./shop.js";

if (existsSync(join(FORMAT_2, "data"))) {
  throw new Error("Format 2 is frozen. A later format gets a folder and a script of its own.");
}

const folder = temporaryFolder("freeze");
const shop = join(folder, "shop");
cpSync(FORMAT_2, folder, { recursive: true });

const [postgres, s3] = await Promise.all([startPostgres(), startS3()]);
const catalog = await startIcebergCatalog(s3);
try {
  await runFlowsOfFormat1();
  await runShop();
  await writeLargeTask();
  await dumpPostgres();
  await downloadIceberg();
} finally {
  await catalog.stop();
  await Promise.all([postgres.stop(), s3.stop()]);
}
// LevelDB's diary and lock hold no state.
for (const file of globSync("**/{LOCK,LOG,LOG.old}", { cwd: folder, absolute: true, dot: true })) {
  rmSync(file);
}
cpSync(folder, FORMAT_2, { recursive: true });
rmSync(folder, { recursive: true });

function cupel(cwd: string, command: string, ...args: string[]): Promise<string> {
  const env = { ...process.env, ...s3.env, ...VARIABLES, POSTGRES_URL: postgres.url, CATALOG_URL: catalog.url };
  const words = [...command.split(" "), "topology.yaml", ...args, "--data-dir", "data"];
  return runProgram(process.execPath, [resolve("dist/cli/main.js"), ...words], { cwd, env });
}

async function runFlowsOfFormat1(): Promise<void> {
  for (const file of globSync("input/*", { cwd: folder, absolute: true })) {
    utimesSync(file, 1, 1);
  }
  await cupel(folder, "run", "--once");
}

async function runShop(): Promise<void> {
  await withShopLog((log) => log.createTopics([{ name: "orders", partitions: 1, config: {} }]));
  await cupel(shop, "catalog propose", "--by", "author", "--reason", "First version");
  await cupel(shop, "catalog approve", "--by", "reviewer");

  deliverPeople(shop, "2024-01-01", [
    "id,email,town",
    "1,a@example.com,Oslo",
    "2,b@example.com,Bergen",
    "3,c@example.com,Bodø",
  ]);
  await runWithEachSink();
  await cupel(shop, "steps run", "--period", "202401");

  deliverPeople(shop, "2024-03-01", [
    "id,email,city",
    "1,a@example.com,Molde",
    "3,c@example.com,Bodø",
    "4,d@example.com,Alta",
  ]);
  await cupel(shop, "run", "--once");
  await cupel(shop, "forget", "people", "3", "--follow", "--yes");
  await cupel(shop, "steps run", "--period", "202403");
  // The manifest then says that the topic was made anew.
  await withShopLog((log) => log.deleteTopics(["shop.paused.quarantine"]));
  await cupel(shop, "replay", "paused", "--from", "bronze", "--in-place", "--yes");
  await cupel(shop, "pause", "paused");
  await runWithEachSink();
  await cupel(shop, "verify", "people");
  await withShopLog(keepOrdersBusy);
}

async function withShopLog(action: (log: Log, topology: Topology) => Promise<unknown>): Promise<void> {
  const topology = await loadShop(shop);
  await withLog(topology, { access: "write", logger: silentLogger }, (log) => action(log, topology));
}

/** It comes last, because each commit with little in it drops a page of the journal of heads. */
async function keepOrdersBusy(log: Log, topology: Topology): Promise<void> {
  const run = await startRun(topology, { log, logger: silentLogger });
  for (const step of [1, 2, 3]) {
    await sendOrders(log, step);
    while (run.counts().find(({ flow }) => flow === "orders")?.records !== step * ORDERS) {
      await sleep(10);
    }
  }
  await run.stop();
}

async function runWithEachSink(): Promise<void> {
  await cupel(shop, "run", "--once", "--env", "postgres");
  await cupel(shop, "run", "--once", "--env", "iceberg");
  await cupel(shop, "run", "--once");
}

/** The blocks of frames on both sides of where a second LevelDB takes over. A flow would need megabytes to get there. */
async function writeLargeTask(): Promise<void> {
  const stores = await LevelStores.open(join(folder, "large-task"));
  const store = await stores.open("t", 0);
  await store.write(new Map(Object.entries({ sbvv: "1023", sc100: "first", sc101: "1025" })));
  await store.write(new Map([["sc100", "1024"]]));
  await store.close();
  await stores.close();
}

async function dumpPostgres(): Promise<void> {
  const dump = await runProgram("pg_dump", ["--inserts", "--no-owner", postgres.url]);
  // The rest is comments, psql's own commands, and settings that not every server has.
  const statements = dump.split("\n").filter((line) => !/^(--|\\|SET |SELECT |$)/.test(line));
  writeFileSync(join(shop, "postgres.sql"), `${statements.join("\n")}\n`);
}

async function downloadIceberg(): Promise<void> {
  const bucket = openPath(catalog.bucket, { storage: { "s3://": s3.settings } });
  for (const { path } of await listAll(bucket, { isDeep: true })) {
    const file = join(shop, "iceberg", path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, await bucket.at(path).read());
  }
}
