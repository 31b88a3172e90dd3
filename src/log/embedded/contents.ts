import { CupelError } from "../../errors.js";
import { firstIndex } from "../../values/search.js";
import { BASE_OFFSET_AT, offsetAfter, writeInt64 } from "../batches/layout.js";
import { MissingTopicError, type Position, type TopicPartition, type TopicSpec } from "../log.js";

/** A file of batches. Bytes past `byteLength` are not committed. */
export interface Segment {
  readonly id: string;
  readonly byteLength: number;
  readonly nextOffset: number;
  readonly maxTimestampMs: number;
}

export interface Partition {
  start: number;
  end: number;
  segments: readonly Segment[];
  /** The batches after the segments, in memory. */
  tail: Buffer[];
}

export interface Topic {
  readonly config: Readonly<Record<string, string>>;
  readonly partitions: readonly Partition[];
}

export type Change =
  | { readonly kind: "create"; readonly spec: TopicSpec }
  | { readonly kind: "delete"; readonly topic: string }
  | { readonly kind: "append"; readonly to: TopicPartition; readonly batch: Buffer }
  | { readonly kind: "trim"; readonly position: Position }
  | { readonly kind: "offset"; readonly group: string; readonly position: Position };

export function partitionKey({ topic, partition }: TopicPartition): string {
  return `${partition}:${topic}`;
}

/** All that a log holds. The same changes always lead to the same contents, so a journal can be replayed into one. */
export class Contents {
  readonly topics: Map<string, Topic> = new Map();
  readonly groups: Map<string, Map<string, Position>> = new Map();

  topic(name: string): Topic {
    const topic = this.topics.get(name);
    if (topic === undefined) {
      throw new MissingTopicError(name);
    }
    return topic;
  }

  partition({ topic, partition }: TopicPartition): Partition {
    const found = this.topic(topic).partitions[partition];
    if (found === undefined) {
      throw new CupelError(`The topic ${topic} has no partition ${partition}. Check the number of its partitions.`);
    }
    return found;
  }

  partitions(): Partition[] {
    return [...this.topics.values()].flatMap((topic) => topic.partitions);
  }

  copy(): Contents {
    const copy = new Contents();
    for (const [name, { config, partitions }] of this.topics) {
      copy.topics.set(name, { config, partitions: partitions.map((each) => ({ ...each, tail: [...each.tail] })) });
    }
    for (const [name, offsets] of this.groups) {
      copy.groups.set(name, new Map(offsets));
    }
    return copy;
  }

  applyAll(changes: readonly Change[]): this {
    for (const change of changes) {
      this.apply(change);
    }
    return this;
  }

  private apply(change: Change): void {
    switch (change.kind) {
      case "create":
        this.create(change.spec);
        break;
      case "delete":
        this.delete(change.topic);
        break;
      case "append":
        append(this.partition(change.to), change.batch);
        break;
      case "trim":
        trim(this.partition(change.position), change.position.offset);
        break;
      case "offset":
        this.setOffset(change.group, change.position);
        break;
    }
  }

  private create({ name, partitions, config }: TopicSpec): void {
    if (!this.topics.has(name)) {
      const empty = (): Partition => ({ start: 0, end: 0, segments: [], tail: [] });
      this.topics.set(name, { config: { ...config }, partitions: Array.from({ length: partitions }, empty) });
    }
  }

  private delete(topic: string): void {
    for (const partition of this.topics.get(topic)?.partitions.keys() ?? []) {
      for (const offsets of this.groups.values()) {
        offsets.delete(partitionKey({ topic, partition }));
      }
    }
    this.topics.delete(topic);
  }

  private setOffset(group: string, { topic, partition, offset }: Position): void {
    const offsets = this.groups.get(group) ?? new Map<string, Position>();
    this.groups.set(group, offsets.set(partitionKey({ topic, partition }), { topic, partition, offset }));
  }
}

function append(partition: Partition, batch: Buffer): void {
  // The checksum leaves the base offset out, so that it can be assigned last.
  writeInt64(batch, BASE_OFFSET_AT, partition.end);
  partition.end = offsetAfter(batch, 0);
  partition.tail.push(batch);
}

function trim(partition: Partition, offset: number): void {
  partition.start = Math.max(partition.start, offset);
  partition.segments = partition.segments.filter((segment) => segment.nextOffset > offset);
  partition.tail = partition.tail.filter((batch) => offsetAfter(batch, 0) > offset);
}

/** A copy of the tail's batches from the one that holds `offset` on: about `maxBytes`, and at least one if any. */
export function readTail({ tail }: Partition, offset: number, maxBytes: number): Buffer {
  const first = firstIndex(tail, (batch) => offsetAfter(batch, 0) > offset);
  let last = first;
  let byteLength = 0;
  do {
    byteLength += tail[last++]?.length ?? 0;
  } while (last < tail.length && byteLength < maxBytes);
  return Buffer.concat(tail.slice(first, last));
}
