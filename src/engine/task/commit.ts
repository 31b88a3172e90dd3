import type { Outbox } from "../../log/batches/outbox.js";
import type { Position, Producer, TopicPartition } from "../../log/log.js";
import { CHECKPOINT_KEY, PROGRESS_KEY } from "../state/keys.js";
import type { Change, Store } from "../state/store.js";
import type { Progress } from "./restore.js";

export interface Commit {
  /** Bronze, silver, quarantine and routed messages. */
  readonly outbox: Outbox;
  readonly changes: Map<string, Change>;
  readonly checkpoint: string;
  /** The input positions. The group's offsets only mirror them, for lag tools. */
  readonly offsets: readonly Position[];
}

export interface CommitTarget {
  readonly producer: Producer;
  readonly store: Store;
  readonly group: string;
  readonly changelog: TopicPartition;
  readonly lineage: string;
}

/**
 * One transaction, and only then the disk, which is therefore never ahead of the log. If this throws, the outcome is
 * unknown: the caller must drop its overlay and its producer, and take over anew. Returns what `Producer.commit` does.
 */
export async function commit(
  { outbox, changes, checkpoint, offsets }: Commit,
  target: CommitTarget,
): Promise<Position[]> {
  const { producer, store, group, changelog, lineage } = target;
  changes.set(CHECKPOINT_KEY, checkpoint);
  const writer = outbox.to(changelog.topic, changelog.partition);
  for (const [key, value] of changes) {
    writer.add(key, value);
  }

  const ends = await producer.commit(outbox, group, offsets);

  const offset = ends.find(({ topic }) => topic === changelog.topic)?.offset ?? 0;
  const progress: Progress = { lineage, offset, completeAtMs: Date.now() };
  changes.set(PROGRESS_KEY, JSON.stringify(progress));
  await store.write(changes);
  return ends;
}
