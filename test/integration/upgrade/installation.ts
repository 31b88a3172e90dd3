import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadTopology, readTable, tailTable, toJson } from "../../../src/index.js";
import type { Log } from "../../../src/log/log.js";
import { openLog } from "../../../src/log/open.js";
import { silentLogger } from "../../../src/logger.js";
import { folderWith } from "../../flow/topology/harness.js";
import { outboxOf } from "../../log/messages.js";
import { uniqueName } from "../../services/kafka.js";
import { startService } from "../../services/process.js";
import { type Day, flowsOf, TOPICS } from "./workload.js";

export const FLOWS = Object.keys(flowsOf("", { maxAmount: 0, sinks: [] }));
export const TABLES = FLOWS.flatMap((flow) => ["bronze", "silver", "quarantine"].map((layer) => `${flow}.${layer}`));

interface StartOptions {
  readonly dataDir?: string;
  /** See kill-at.js. */
  readonly killAt?: number;
}

/** One topology with its input and its data, on which any release's command can be run. */
export class Installation {
  readonly name = uniqueName("upgrade");
  readonly folder = folderWith();
  private readonly file = join(this.folder, "topology.json");
  private startCount = 0;

  constructor(
    private readonly brokers: string[],
    private readonly sinks: object[] = [],
  ) {
    mkdirSync(join(this.folder, "extracts"));
    this.configure();
  }

  configure({ maxAmount = 100, commitIntervalMs = 20 } = {}) {
    const { name, brokers, sinks } = this;
    const settings = {
      name,
      kafka: { brokers, session_timeout_ms: 2000 },
      runtime: { commit_interval_ms: commitIntervalMs, file_poll_ms: 100 },
      flows: flowsOf(name, { maxAmount, sinks }),
    };
    writeFileSync(this.file, JSON.stringify(settings));
  }

  /** `release` is the folder of a built Cupel. */
  start(release: string, [command, ...rest]: string[], { dataDir = "data", killAt }: StartOptions = {}) {
    const killer = killAt === undefined ? [] : ["--import", new URL("kill-at.js", import.meta.url).href];
    const args = [command, this.file, ...rest, "--data-dir", join(this.folder, dataDir)];
    const service = startService(
      process.execPath,
      [...killer, join(release, "dist/cli/main.js"), ...args],
      join(this.folder, `${this.startCount++}.log`),
      { env: { ...process.env, KILL_AT: String(killAt) } },
    );
    onTestFinished(() => service.stop("SIGKILL"));
    return service;
  }

  /** Returns what the command printed. */
  async must(release: string, ...args: string[]) {
    const service = this.start(release, args);
    expect(await service.exitCode, service.output()).toBe(0);
    return service.output();
  }

  async feed(days: Day[]) {
    await this.send(days);
    this.deliverExtracts(days);
  }

  async send(days: Day[]) {
    await this.withLog("write", async (log) => {
      const config = { "retention.ms": "-1" };
      const topics = Object.entries(TOPICS);
      await log.createTopics(
        topics.map(([topic, partitions]) => ({ name: `${this.name}-${topic}`, partitions, config })),
      );
      for (const { atMs, messages } of days) {
        const rows = messages.map(({ topic, partition, key, value }) => [
          `${this.name}-${topic}`,
          partition,
          key,
          value,
        ]);
        await log.append(outboxOf(rows, atMs));
      }
    });
  }

  deliverExtracts(days: Day[]) {
    for (const { extract } of days) {
      const path = join(this.folder, "extracts", extract.name);
      writeFileSync(path, extract.text);
      utimesSync(path, 1, 1);
    }
  }

  async withLog<Result>(access: "read" | "write", work: (log: Log) => Promise<Result>) {
    const log = await openLog(await this.topology(), { access, logger: silentLogger });
    return work(log).finally(() => log.close());
  }

  topology() {
    return loadTopology(this.file, { dataDir: join(this.folder, "data") });
  }

  async rows(table: string) {
    return gather(readTable(await this.topology(), table));
  }

  async events(table: string) {
    return gather(tailTable(await this.topology(), table));
  }

  /** Every row of every table, with its ids, hashes and nulls. */
  async tables() {
    const linesOf = async (table: string) => (await this.rows(table)).map((row) => this.lineOf(row)).sort();
    return Object.fromEntries(await Promise.all(TABLES.map(async (table) => [table, await linesOf(table)])));
  }

  /** Without what tells one run or installation from another, and without the wording of findings. */
  lineOf({ sys_validate_at, sys_job_id, sys_dq_messages, ...row }) {
    const codes = sys_dq_messages?.map(({ error_code }) => error_code) ?? null;
    // An unreadable message's hash covers the name of its topic.
    const sys_hash_key = row.origin_topic ? null : (row.sys_hash_key ?? null);
    const members = Object.entries({ ...row, sys_hash_key, codes }).map(([name, value]) => `${name}=${toJson(value)}`);
    return members.sort().join(" ").replaceAll(this.name, "NAME");
  }
}

async function gather<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) {
    all.push(item);
  }
  return all;
}
