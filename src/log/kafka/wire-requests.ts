import type { AbortedTransaction } from "../batches/reader.js";
import type { Position, TopicPartition } from "../log.js";
import type { Outcome } from "./apis.js";
import { byTopic, keyOf } from "./collections.js";
import type { WireReader, WireRequest } from "./wire.js";

export const READ_UNCOMMITTED = 0;
export const READ_COMMITTED = 1;
const ALL_REPLICAS = -1;
const PRODUCE_TIMEOUT_MS = 20_000;
const MAX_FETCH_BYTES: number = 32 * 1024 * 1024;

export interface SealedBatch extends TopicPartition {
  readonly bytes: Buffer;
}

export interface Written extends Outcome {
  readonly baseOffset: number;
}

/** Takes one batch for each partition, and answers by `keyOf`. Version 7 is the first that may carry zstd. */
export function produceRequest(
  transactionalId: string | null,
  batches: readonly SealedBatch[],
): WireRequest<Map<string, Written>> {
  return {
    apiKey: 0,
    version: 7,
    write(writer) {
      writer.string(transactionalId).int16(ALL_REPLICAS).int32(PRODUCE_TIMEOUT_MS);
      writer.array(
        byTopic(batches, (batch) => batch),
        ({ topic, partitions }) =>
          writer.string(topic).array(partitions, (batch) => writer.int32(batch.partition).bytes(batch.bytes)),
      );
    },
    read(reader) {
      const response = readPartitions(reader, () => {
        const written = { errorCode: reader.int16(), baseOffset: reader.int64() };
        reader.skip(8 + 8); // The append time and the log's start.
        return written;
      });
      return { response, throttleMs: reader.int32() };
    },
  };
}

export interface Wanted extends Position {
  /** Before decompression. Only the request's first partition with data gets a batch that is larger. */
  readonly maxBytes: number;
}

export interface Answer extends Outcome {
  readonly lastStableOffset: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly records: Buffer;
}

/** Takes each partition once, and answers by `keyOf`. Version 10 is the first that may carry zstd. */
export function fetchRequest(wanted: readonly Wanted[], waitMs: number): WireRequest<Map<string, Answer>> {
  const [asConsumer, minBytes, noSession, noEpoch, unknownStart, nothingForgotten] = [-1, 1, 0, -1, -1, 0];
  return {
    apiKey: 1,
    version: 10,
    write(writer) {
      writer.int32(asConsumer).int32(waitMs).int32(minBytes).int32(MAX_FETCH_BYTES).int8(READ_COMMITTED);
      writer.int32(noSession).int32(noEpoch);
      writer.array(
        byTopic(wanted, (each) => each),
        ({ topic, partitions }) =>
          writer.string(topic).array(partitions, ({ partition, offset, maxBytes }) => {
            writer.int32(partition).int32(noEpoch).int64(offset).int64(unknownStart);
            writer.int32(Math.min(maxBytes, MAX_FETCH_BYTES));
          }),
      );
      writer.int32(nothingForgotten);
    },
    read(reader) {
      const throttleMs = reader.int32();
      reader.skip(2 + 4); // The session's error and id.
      const response = readPartitions(reader, () => {
        const errorCode = reader.int16();
        reader.skip(8); // The high watermark.
        const lastStableOffset = reader.int64();
        reader.skip(8); // The log's start.
        const aborted = reader.array(() => ({ producerId: reader.int64(), firstOffset: reader.int64() }));
        return { errorCode, lastStableOffset, aborted, records: reader.bytes() };
      });
      return { response, throttleMs };
    },
  };
}

/** Metadata for no topic, which kafkajs would turn into all topics. It needs a login, but no ACL. */
export const probeRequest: WireRequest<void> = {
  apiKey: 3,
  version: 4,
  write: (writer) => void writer.int32(0).int8(0),
  read: (reader) => ({ response: undefined, throttleMs: reader.int32() }),
};

function readPartitions<Entry>(reader: WireReader, read: () => Entry): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  reader.array(() => {
    const topic = reader.string();
    reader.array(() => entries.set(keyOf({ topic, partition: reader.int32() }), read()));
  });
  return entries;
}
