import { CupelError } from "../../errors.js";

// Where the fields of a record batch (magic 2) lie: https://kafka.apache.org/documentation/#recordbatch
export const BASE_OFFSET_AT = 0;
export const LENGTH_AT = 8;
export const LEADER_EPOCH_AT = 12;
export const MAGIC_AT = 16;
export const CRC_AT = 17;
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
export const MAX_TIMESTAMP_AT = 35;
export const PRODUCER_ID_AT = 43;
export const PRODUCER_EPOCH_AT = 51;
export const BASE_SEQUENCE_AT = 53;
export const RECORD_COUNT_AT = 57;
export const HEADER_BYTES = 61;

export const MAGIC = 2;

export const COMPRESSION_MASK = 0x07;
export const LOG_APPEND_TIME_FLAG = 0x08;
export const TRANSACTIONAL_FLAG = 0x10;
export const CONTROL_FLAG = 0x20;

/** The bytes are not a record batch that can be read. */
export class BadBatchError extends CupelError {
  override readonly name: string = "BadBatchError";
}

const TWO_TO_32: number = 2 ** 32;

/** Offsets, times and producer ids stay far below 2^53, so they need no bigint. */
export function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * TWO_TO_32 + bytes.readUInt32BE(at + 4);
}

export function writeInt64(bytes: Buffer, at: number, value: number): void {
  const high = Math.floor(value / TWO_TO_32);
  bytes.writeInt32BE(high, at);
  bytes.writeUInt32BE(value - high * TWO_TO_32, at + 4);
}

/** The whole size of the batch that starts at `at`. */
export function batchBytes(bytes: Buffer, at: number): number {
  return LEADER_EPOCH_AT + bytes.readInt32BE(at + LENGTH_AT);
}

/** The offset after the batch that starts at `at`. Compaction keeps it, whatever it removes. */
export function offsetAfter(bytes: Buffer, at: number): number {
  return readInt64(bytes, at + BASE_OFFSET_AT) + bytes.readInt32BE(at + LAST_OFFSET_DELTA_AT) + 1;
}
