import type { Log, TopicPartition } from "../../log/log.js";
import type { SourcePosition } from "../task/checkpoint.js";

const FETCH_BYTES = 16 * 1024;

/**
 * True if the partition is not the one that was read up to this position. A topic that is made anew may outgrow the
 * old offsets before anyone looks, so the last message read serves as a witness, for as long as the topic keeps it.
 */
export async function isMadeAnew(log: Log, partition: TopicPartition, position: SourcePosition): Promise<boolean> {
  const { lastRead } = position;
  const [{ start = 0, written = 0 } = {}] = await log.bounds([partition]);
  if (position.offset > written) {
    return true;
  }
  if (lastRead === undefined || lastRead.offset < start) {
    return false;
  }
  const [fetched] = await log.fetch([{ ...partition, offset: lastRead.offset }], { waitMs: 0, maxBytes: FETCH_BYTES });
  const witness = fetched?.messages[0];
  return witness?.offset === lastRead.offset && witness.timestampMs !== lastRead.timestampMs;
}
