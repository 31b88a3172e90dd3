import type { Outbox } from "../../log/batches/outbox.js";
import type { Log, Position } from "../../log/log.js";
import { lostTopic } from "../deploy.js";
import { tableTopics } from "../topics.js";
import type { FlowContext } from "./work.js";

/** By topic: an offset that the task's partition has reached, or passed. */
export type Ends = Readonly<Record<string, number>>;

/** Each write is checked anyway, and a request at every poll would show in the load of idle flows. */
const POLLS_PER_CHECK = 6;

/** Stored for a topic that is lost, which may have outgrown its old end by the time that the task starts again. */
export const UNREACHABLE_END: number = Number.MAX_SAFE_INTEGER;

export async function presentEnds(log: Log, topics: readonly string[], partition: number): Promise<Ends> {
  const bounds = await log.bounds(topics.map((topic) => ({ topic, partition })));
  return Object.fromEntries(topics.map((topic, index) => [topic, bounds[index]?.written ?? 0]));
}

/**
 * Knows where a task's partitions of the flow's tables end, which is never earlier than before. A topic that was deleted
 * and made anew looks sound in every other way, and would go on without its earlier rows.
 */
export class TableEnds {
  private readonly topics: readonly string[];
  private readonly ends: Record<string, number> = {};
  private checkedAtMs = 0;

  private constructor(
    private readonly context: FlowContext,
    private readonly partition: number,
    stored: Ends,
  ) {
    this.topics = tableTopics(context.manifest.topics);
    for (const topic of this.topics) {
      this.ends[topic] = stored[topic] ?? 0;
    }
  }

  /** Throws if a topic is shorter than the checkpoint says. The task's previous owner must be fenced. */
  static async open(context: FlowContext, partition: number, stored: Ends = {}): Promise<TableEnds> {
    const tables = new TableEnds(context, partition, stored);
    // Format 1 stored no ends, so those are learnt here. A topic that has had no message has nothing to lose.
    Object.assign(tables.ends, await tables.check(tables.topics.filter((topic) => stored[topic] !== 0)));
    return tables;
  }

  /** For the topics that the task seldom writes to. */
  async checkIfDue(): Promise<void> {
    const intervalMs = POLLS_PER_CHECK * this.context.topology.runtime.partition_poll_ms;
    if (Math.abs(Date.now() - this.checkedAtMs) >= intervalMs) {
      await this.check(this.topics.filter((topic) => this.ends[topic] !== 0));
    }
  }

  /** The least that the ends are once the outbox is committed. Transaction markers can put them further on. */
  after(outbox: Outbox): Ends {
    const ends = { ...this.ends };
    for (const { topic, batches } of outbox.partitions().filter(({ topic }) => this.topics.includes(topic))) {
      ends[topic] = batches.reduce((end, { messageCount }) => end + messageCount, ends[topic] ?? 0);
    }
    return ends;
  }

  /** Takes what a commit has returned. Gives a topic that falls short of what was expected, if there is one. */
  confirm(written: readonly Position[], expected: Ends): string | undefined {
    for (const { topic, offset } of written.filter(({ topic }) => this.topics.includes(topic))) {
      if (offset < (expected[topic] ?? 0)) {
        return topic;
      }
      this.ends[topic] = offset;
    }
    return undefined;
  }

  /** Gives the present ends. */
  private async check(topics: readonly string[]): Promise<Ends> {
    const { context, partition } = this;
    // A commit may end while the broker's answer is on its way.
    const known = { ...this.ends };
    const present = await presentEnds(context.log, topics, partition);
    const lost = topics.find((topic) => (present[topic] ?? 0) < (known[topic] ?? 0));
    if (lost !== undefined) {
      throw lostTopic(context.manifest, lost);
    }
    this.checkedAtMs = Date.now();
    return present;
  }
}
