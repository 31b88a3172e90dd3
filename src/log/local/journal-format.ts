import { crc32c } from "@node-rs/crc32";
import { CupelError } from "../../errors.js";
import { wholeBatches } from "../batches/reader.js";
import { type Change, Contents, type Topic } from "../embedded/contents.js";
import type { Position, TopicPartition } from "../log.js";

// A journal is a line with the version, a frame with a snapshot of the contents, and a frame for each write since.
// A frame is a mark, the checksum of the rest, the sizes of its two parts, JSON, and record batches.
const FORMAT_VERSION = 1;
export const FIRST_LINE: Buffer = Buffer.from(`cupel local log ${FORMAT_VERSION}\n`);

const MARK: Buffer = Buffer.from([0xff, 0xc0, 0x9e, 0x1f]);
const CRC_AT = 4;
const JSON_SIZE_AT = 8;
const BATCHES_SIZE_AT = 12;
const FRAME_HEADER_BYTES = 16;

export interface Frame {
  readonly json: Buffer;
  readonly batches: Buffer;
  readonly end: number;
}

interface Snapshot {
  readonly topics: [string, Topic][];
  readonly groups: [string, [string, Position][]][];
}

type StoredChange = Exclude<Change, { kind: "append" }> | { readonly kind: "append"; readonly to: TopicPartition };

export function checkVersion(journal: Buffer, path: string): void {
  const version = /^cupel local log (\d+)\n/.exec(journal.toString("latin1", 0, 32))?.[1];
  if (version !== undefined && Number(version) !== FORMAT_VERSION) {
    throw new CupelError(
      `${path} has format version ${version}, and this Cupel reads version ${FORMAT_VERSION}. ` +
        "Use the Cupel that wrote it, or choose another data directory.",
    );
  }
}

/** The start of a new journal. The contents's tails must be empty. */
export function encodeSnapshot(contents: Contents): Buffer {
  const groups: Snapshot["groups"] = [...contents.groups].map(([name, offsets]) => [name, [...offsets]]);
  const snapshot: Snapshot = { topics: [...contents.topics], groups };
  return Buffer.concat([FIRST_LINE, encodeFrame(snapshot, [])]);
}

export function decodeSnapshot(frame: Frame): Contents {
  const { topics, groups } = JSON.parse(frame.json.toString()) as Snapshot;
  const contents = new Contents();
  for (const [name, topic] of topics) {
    contents.topics.set(name, topic);
  }
  for (const [name, offsets] of groups) {
    contents.groups.set(name, new Map(offsets));
  }
  return contents;
}

export function encodeChanges(changes: readonly Change[]): Buffer {
  const stored = changes.map((each): StoredChange => (each.kind === "append" ? { kind: "append", to: each.to } : each));
  const batches = changes.flatMap((change) => (change.kind === "append" ? [change.batch] : []));
  return encodeFrame(stored, batches);
}

export function decodeChanges(frame: Frame): Change[] {
  const batches = wholeBatches(frame.batches);
  const stored = JSON.parse(frame.json.toString()) as StoredChange[];
  return stored.map((change) => (change.kind === "append" ? { ...change, batch: batches.next().value } : change));
}

/** The frame at that place, unless it is cut off or fails its checksum. */
export function frameAt(bytes: Buffer, at: number): Frame | undefined {
  const start = at + FRAME_HEADER_BYTES;
  if (start > bytes.length || !bytes.subarray(at, at + MARK.length).equals(MARK)) {
    return undefined;
  }
  const middle = start + bytes.readUInt32BE(at + JSON_SIZE_AT);
  const end = middle + bytes.readUInt32BE(at + BATCHES_SIZE_AT);
  if (end > bytes.length || crc32c(bytes.subarray(at + JSON_SIZE_AT, end)) !== bytes.readUInt32BE(at + CRC_AT)) {
    return undefined;
  }
  return { json: bytes.subarray(start, middle), batches: bytes.subarray(middle, end), end };
}

/** A crash can tear only the last frame. A sound one after a bad one means that committed data was damaged. */
export function hasFrameAfter(bytes: Buffer, badAt: number): boolean {
  for (let at = bytes.indexOf(MARK, badAt + 1); at >= 0; at = bytes.indexOf(MARK, at + 1)) {
    if (frameAt(bytes, at) !== undefined) {
      return true;
    }
  }
  return false;
}

function encodeFrame(content: unknown, batches: readonly Buffer[]): Buffer {
  const json = Buffer.from(JSON.stringify(content));
  const frame = Buffer.concat([MARK, Buffer.alloc(FRAME_HEADER_BYTES - MARK.length), json, ...batches]);
  frame.writeUInt32BE(json.length, JSON_SIZE_AT);
  frame.writeUInt32BE(frame.length - FRAME_HEADER_BYTES - json.length, BATCHES_SIZE_AT);
  frame.writeUInt32BE(crc32c(frame.subarray(JSON_SIZE_AT)), CRC_AT);
  return frame;
}
