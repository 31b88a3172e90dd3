import { taskOfKey } from "../../../src/flow/keys.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import type { Log } from "../../../src/log/log.js";

export const DELETED = "deleted";
const START_MS = Date.UTC(2024, 0, 1);
const MESSAGES_PER_APPEND = 5000;

/** Debezium's changes to a table, in rounds that each touch every key. A tenth are duplicates, a twentieth deletes. */
export class Workload {
  readonly events: number;

  constructor(
    readonly keys: number,
    readonly rounds: number,
  ) {
    this.events = keys * rounds;
  }

  /** What each of a key's records says. */
  contents(id: number) {
    return Array.from({ length: this.rounds }, (_, round) => contentOf(id, round));
  }

  message(index: number) {
    const [id, round] = [index % this.keys, Math.floor(index / this.keys)];
    const content = contentOf(id, round);
    const isNew = round === 0 || contentOf(id, round - 1) === DELETED;
    const source = { connector: "postgresql", table: "items", lsn: 1000 + index, ts_ms: START_MS + index };
    const change =
      content === DELETED
        ? { op: "d", before: { id }, after: null }
        : { op: isNew ? "c" : "u", before: null, after: { id, label: content } };
    return { id, key: JSON.stringify({ id }), value: JSON.stringify({ ...change, source }) };
  }

  /** Every fourth key goes to another partition than its task's, and so takes the hop through the route topic. */
  async send(log: Log, topic: string, partitions: number, from = 0, until = this.events) {
    for (let start = from; start < until; start += MESSAGES_PER_APPEND) {
      const outbox = new Outbox(Date.now());
      for (let index = start; index < Math.min(until, start + MESSAGES_PER_APPEND); index++) {
        const { id, key, value } = this.message(index);
        const partition = (taskOfKey(key, partitions) + (id % 4 === 0 ? 1 : 0)) % partitions;
        outbox.to(topic, partition).add(key, value);
      }
      await log.append(outbox);
    }
  }

  asLines() {
    return Array.from({ length: this.events }, (_, index) => `${this.message(index).value}\n`).join("");
  }
}

function contentOf(id: number, round: number): string {
  if (round > 0 && (id + round) % 20 === 0) {
    return DELETED;
  }
  return round > 0 && (id + round) % 10 === 5 ? contentOf(id, round - 1) : `label ${round}`;
}
