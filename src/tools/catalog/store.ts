import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { CupelError, UsageError } from "../../errors.js";
import type { Topology } from "../../flow/topology/plan.js";
import { MAX_CATALOG_ENTRY_BYTES } from "../../limits.js";
import type { Log } from "../../log/log.js";
import { type Backoff, backoffMs, jittered, sleep } from "../../waiting.js";
import { CATALOG_FORMAT, type Decision, type Entry } from "./entry.js";
import { FolderJournal } from "./folder-journal.js";
import type { Journal } from "./journal.js";
import { Ledger } from "./ledger.js";
import { TopicJournal } from "./topic-journal.js";

export type Location = Pick<Topology, "name" | "env" | "kafka" | "dataDir">;

const ATTEMPTS = 30;
const BACKOFF: Backoff = { firstMs: 25, longestMs: 800 };

/** One environment's catalog. Calls must not overlap. */
export class Store {
  readonly ledger: Ledger = new Ledger();

  constructor(private readonly journal: Journal) {}

  /** Creates nothing until something is recorded. The log is only used where there are brokers. */
  static async open(log: Log, { name, env, kafka, dataDir }: Location): Promise<Store> {
    if (env !== undefined && !/^[\w-]{1,100}$/.test(env)) {
      throw new UsageError('For the catalog, name the environment with the letters a to z, digits, "_" and "-".');
    }
    const title = env === undefined ? `${name}.catalog` : `${name}.catalog-${env}`;
    const isLocal = kafka.brokers.length === 0;
    const store = new Store(
      isLocal ? new FolderJournal(join(dataDir, "catalog", title)) : new TopicJournal(log, title),
    );
    await store.refresh();
    return store;
  }

  async refresh(): Promise<void> {
    this.applyAll(await this.journal.read());
  }

  /** Reads what is new, or waits a while for it. */
  async poll(signal: AbortSignal): Promise<void> {
    this.applyAll(await this.journal.poll(signal));
  }

  /** If someone else records first, the decision is taken again on the new facts. One without items is not recorded. */
  async record(decide: (ledger: Ledger) => Decision | Promise<Decision>): Promise<Decision> {
    await this.refresh();
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const decision = await decide(this.ledger);
      if (decision.items.length === 0) {
        return decision;
      }
      const entry = this.entryOf(decision);
      await this.journal.offer(entry);
      await this.refresh();
      if (!this.ledger.hasTakenEffect(entry.id)) {
        await sleep(jittered(backoffMs(attempt, BACKOFF)));
        await this.refresh();
      }
      if (this.ledger.hasTakenEffect(entry.id)) {
        return decision;
      }
    }
    throw new CupelError("Others keep writing to the catalog. Look at `cupel catalog log`, and try again.");
  }

  private entryOf(decision: Decision): Entry {
    if (Buffer.byteLength(JSON.stringify(decision)) > MAX_CATALOG_ENTRY_BYTES) {
      throw new UsageError(
        `These versions take more than ${MAX_CATALOG_ENTRY_BYTES} bytes with their files. Stage fewer at a time, by name or with --group.`,
      );
    }
    const id = randomBytes(12).toString("hex");
    return {
      format: CATALOG_FORMAT,
      id,
      sequence: this.ledger.sequence + 1,
      at: new Date().toISOString(),
      ...decision,
    };
  }

  private applyAll(entries: readonly Entry[]): void {
    for (const entry of entries) {
      this.ledger.apply(entry);
    }
  }
}
