import { FencedError } from "../../errors.js";
import { MAX_OUTPUT_BYTES } from "../../limits.js";
import { Outbox } from "../../log/batches/outbox.js";
import type { Log, TopicPartition } from "../../log/log.js";
import { untilStable } from "../../log/until-stable.js";
import { sleep } from "../../waiting.js";
import { type Entry, parseEntry } from "./entry.js";
import type { Journal } from "./journal.js";

const FETCH_BYTES = 1024 * 1024;
const POLL_MS = 10_000;
const CONFIG = { "cleanup.policy": "compact", "max.message.bytes": String(MAX_OUTPUT_BYTES) };

/**
 * A compacted topic of one partition. Compaction keeps the later of two messages with one key, which would change who
 * came first. So every entry has a key of its own, and is written in a transaction, which cannot store it twice.
 */
export class TopicJournal implements Journal {
  private readonly partition: TopicPartition;
  private offset = 0;
  private isKnownToExist = false;

  constructor(
    private readonly log: Log,
    private readonly topic: string,
  ) {
    this.partition = { topic, partition: 0 };
  }

  async read(): Promise<Entry[]> {
    if (!(await this.exists())) {
      return [];
    }
    const [bounds] = await this.log.bounds([this.partition]);
    const entries: Entry[] = [];
    let { offset } = this;
    while (offset < (bounds?.end ?? 0)) {
      offset = await this.fetch(offset, entries, 100);
    }
    this.offset = offset;
    return entries;
  }

  async poll(signal: AbortSignal): Promise<Entry[]> {
    const entries: Entry[] = [];
    if (await this.exists()) {
      this.offset = await this.fetch(this.offset, entries, POLL_MS, signal);
    } else {
      await sleep(POLL_MS, signal);
    }
    return entries;
  }

  async offer(entry: Entry): Promise<void> {
    if (!(await this.exists())) {
      await this.log.createTopics([{ name: this.topic, partitions: 1, config: CONFIG }]);
    }
    const outbox = new Outbox(Date.now());
    outbox.to(this.topic, 0).add(entry.id, JSON.stringify(entry));
    try {
      // All writers share one id, so that each ends the transaction which a killed one left open.
      const producer = await this.log.openProducer(this.topic);
      await producer.commit(outbox, this.topic, []).finally(() => producer.close());
    } catch (error) {
      if (!(error instanceof FencedError)) {
        throw error;
      }
    }
    await untilStable(this.log, [this.partition]);
  }

  private async exists(): Promise<boolean> {
    this.isKnownToExist ||= (await this.log.describeTopics([this.topic])).has(this.topic);
    return this.isKnownToExist;
  }

  /** Adds to the entries, and returns the offset to go on from. */
  private async fetch(offset: number, entries: Entry[], waitMs: number, signal?: AbortSignal): Promise<number> {
    const [fetched] = await this.log.fetch([{ ...this.partition, offset }], { waitMs, maxBytes: FETCH_BYTES, signal });
    for (const message of fetched?.messages ?? []) {
      entries.push(parseEntry(String(message.value), `Message ${message.offset} of ${this.topic}`));
    }
    return fetched?.nextOffset ?? offset;
  }
}
