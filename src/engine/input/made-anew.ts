import { rethrowUnless } from "../../errors.js";
import { type Log, OffsetOutOfRangeError, type TopicPartition } from "../../log/log.js";
import type { Control } from "../control/control.js";
import { remakingOf } from "../control/manifest.js";
import type { Cluster } from "../deploy.js";
import type { SourcePosition } from "../task/checkpoint.js";

const PEEK = { waitMs: 0, maxBytes: 16 * 1024 };

/**
 * The offset from which a partition no longer holds what was read up to this position: 0 if its topic was made anew,
 * later if it was truncated, and undefined if it is the same. Either may have outgrown the old offsets by now.
 */
export async function replacedFrom(
  { log, control }: Pick<Cluster, "log" | "control">,
  partition: TopicPartition,
  position: SourcePosition,
): Promise<number | undefined> {
  const byLandmark = await replacedByLandmark(log, partition, position);
  if (byLandmark !== undefined) {
    return byLandmark;
  }
  const isSame = (await isSameByWitness(log, partition, position)) ?? !wasRemade(control, partition.topic, position);
  return isSame ? undefined : 0;
}

async function replacedByLandmark(
  log: Log,
  partition: TopicPartition,
  { offset, landmark }: SourcePosition,
): Promise<number | undefined> {
  try {
    await (landmark && log.fetch([{ ...partition, offset, landmark }], PEEK));
    return undefined;
  } catch (error) {
    rethrowUnless(error, OffsetOutOfRangeError);
    return error.replacedFrom;
  }
}

/** Without a landmark, the last message read serves as a witness, for as long as the topic keeps it. */
async function isSameByWitness(
  log: Log,
  partition: TopicPartition,
  position: SourcePosition,
): Promise<boolean | undefined> {
  const { lastRead } = position;
  const [{ start = 0, written = 0 } = {}] = await log.bounds([partition]);
  if (position.offset > written) {
    return false;
  }
  if (lastRead === undefined || lastRead.offset < start) {
    return undefined;
  }
  const [fetched] = await log.fetch([{ ...partition, offset: lastRead.offset }], PEEK);
  const witness = fetched?.messages[0];
  return witness?.offset === lastRead.offset ? witness.timestampMs === lastRead.timestampMs : undefined;
}

/** Compaction soon takes the witness from another flow's table, so there a replay's word counts too. */
function wasRemade(control: Control, topic: string, { offset, lastRead, safeSinceMs }: SourcePosition): boolean {
  const readAtMs = lastRead?.timestampMs ?? safeSinceMs ?? Number.POSITIVE_INFINITY;
  return offset > 0 && control.newestManifests().some((each) => readAtMs < (remakingOf(each, topic)?.atMs ?? 0));
}
