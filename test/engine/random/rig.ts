import { expect } from "vitest";
import { startRun } from "../../../src/engine/run.js";
import { MemoryStores } from "../../../src/engine/state/memory-store.js";
import { readEvents } from "../../../src/engine/tables/events.js";
import { resolveTable } from "../../../src/engine/tables/resolve.js";
import type { Topology } from "../../../src/flow/topology/plan.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import type { Log } from "../../../src/log/log.js";
import { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { buildTopology } from "../../../src/tools/library/load.js";

export const START_MS = Date.UTC(2024, 2, 1);
export const OPEN_END = "9999-12-31T23:59:59.999999Z";

export interface Sent {
  value: unknown;
  key?: unknown;
  partition?: number;
  atMs?: number;
  topic?: string;
}

export function iso(epochMillis: number) {
  return new Date(epochMillis).toISOString().replace("Z", "000Z");
}

/** A time in seconds after the start of 2024. */
export function second(seconds: number) {
  return iso(Date.UTC(2024, 0, 1, 0, 0, seconds));
}

/** One topology on a log in memory, whose flow `t` reads the topic `in` unless it says otherwise. */
export class Rig {
  readonly logs: string[] = [];
  readonly logger = {
    debug() {},
    info() {},
    warn: (_, message) => this.logs.push(message),
    error: (_, message) => this.logs.push(message),
  };
  stores = new MemoryStores();
  topology: Topology;
  /** Set it once compaction may have removed the events that later ones follow from. */
  isCompacted = false;
  private sentCount = 0;

  private constructor(
    readonly log: Log,
    readonly name: string,
    private readonly baseDir: string | undefined,
  ) {}

  static async open(
    flow,
    { partitions = 1, log = new MemoryLog() as Log, name = "rig", baseDir = undefined, more = {} } = {},
  ) {
    const rig = new Rig(log, name, baseDir);
    await log.createTopics([{ name: flow.source?.topic ?? "in", partitions, config: {} }]);
    await rig.configure(flow, more);
    return rig;
  }

  async configure(flow, moreFlows = {}) {
    const flows = { t: { source: { topic: "in" }, ...flow }, ...moreFlows };
    const runtime = { commit_interval_ms: 1, file_poll_ms: 10, partition_poll_ms: 200 };
    this.topology = await buildTopology({ name: this.name, runtime, flows }, { baseDir: this.baseDir });
  }

  get options() {
    return { log: this.log, logger: this.logger, state: this.stores };
  }

  async send(messages: readonly Sent[]) {
    const encode = (part) =>
      part === undefined || part === null || typeof part === "string" ? (part ?? null) : JSON.stringify(part);
    for (const { value, key, partition = 0, atMs, topic } of messages) {
      const outbox = new Outbox(atMs ?? START_MS + 1000 * this.sentCount++);
      outbox.to(topic ?? this.topology.flows[0].sources[0].topic, partition).add(encode(key), encode(value));
      await this.log.append(outbox);
    }
  }

  /** Sends rows to the first partition, and runs until they are done. */
  async feed(...rows: unknown[]) {
    await this.send(rows.map((value) => ({ value })));
    return this.run();
  }

  async run() {
    const run = await startRun(this.topology, { ...this.options, once: true });
    await run.done;
    return run.counts()[0];
  }

  loseDisk() {
    this.stores = new MemoryStores();
  }

  async events(table: string, topology = this.topology) {
    const events = [];
    for await (const chunk of readEvents(
      this.log,
      topology,
      resolveTable(topology, table.includes(".") ? table : `t.${table}`),
    )) {
      events.push(
        ...chunk.map(({ event, key, value, partition }) => ({
          event,
          key,
          partition,
          row: JSON.parse(value ?? "null"),
        })),
      );
    }
    return events;
  }

  /** Folds the events, and checks on the way that each makes sense after those before it. */
  async rows(table: string, topology = this.topology) {
    return foldChecked(await this.events(table, topology), topology, table, this.isCompacted);
  }

  /** Chosen columns of each row, sorted. */
  async show(table: string, ...columns: string[]) {
    return (await this.rows(table)).map((row) => columns.map((name) => String(row[name] ?? null)).join(" ")).sort();
  }
}

function foldChecked(events, topology: Topology, table: string, isCompacted: boolean) {
  const strategy = resolveTable(topology, table.includes(".") ? table : `t.${table}`).silver?.strategy;
  const rows = new Map();
  const openVersions = new Map();
  const partitions = new Map();
  for (const { event, key, row, partition } of events) {
    const isKnown = rows.has(key);
    const isOpen = rows.get(key)?.sys_is_latest_version === true;
    const makesSense = {
      record: !isKnown,
      mark: isKnown,
      open: !isOpen || strategy === "upsert",
      close: isOpen && !row?.sys_is_latest_version,
      amend: true,
      retract: isKnown && row === null,
    }[event];
    if (!makesSense && !isCompacted) {
      expect.fail(`${table}: ${event} of ${key} does not follow from the events before it`);
    }
    row === null ? rows.delete(key) : rows.set(key, row);
    if (strategy === "historize") {
      const businessKey = key.replace(/,"sys_version_id".*/, "");
      const open = openVersions.get(businessKey) ?? new Set();
      row?.sys_is_latest_version ? open.add(key) : open.delete(key);
      openVersions.set(businessKey, open);
      if (open.size > 1 || (partitions.get(businessKey) ?? partition) !== partition) {
        expect.fail(`${table}: ${businessKey} has two open versions, or is in two partitions`);
      }
      partitions.set(businessKey, partition);
    }
  }
  return [...rows.values()];
}

/** What differs between runs over the same input. */
export function withoutRunColumns(rows) {
  return rows
    .map(({ sys_validate_at, sys_job_id, ...row }) =>
      JSON.stringify(
        Object.entries(row)
          .filter(([, value]) => value !== null)
          .sort(),
      ),
    )
    .sort();
}
