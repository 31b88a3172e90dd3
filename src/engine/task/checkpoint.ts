import type { Load } from "../../history/entry.js";
import type { Arrival } from "../../history/places.js";
import type { Landmark, Log } from "../../log/log.js";
import { lastMessage } from "../../log/scan.js";
import type { Habits } from "../../sources/files/habits.js";
import type { FileContent } from "../../sources/source.js";
import type { Manifest } from "../control/manifest.js";
import { CHECKPOINT_KEY } from "../state/keys.js";
import type { Census } from "../state/nodes.js";
import { tableTopics } from "../topics.js";

export interface SourcePosition {
  /** The next to read. */
  offset: number;
  highestTimestampMs: number;
  /** The last message that was read, by which the topic is known again. */
  lastRead?: { readonly offset: number; readonly timestampMs: number } | undefined;
  /** From the last fetch, where the log gives one. It is surer than `lastRead`. */
  landmark?: Landmark | undefined;
  /** Counts the times that the topic was made anew or truncated. It keeps the ids of old and new records apart. */
  epoch?: number | undefined;
  /** Under `once`: where the partition ended when it was first read. */
  endOffset?: number | undefined;
  /** In another flow's table: every retraction before this time that concerns the flow has been read. */
  safeSinceMs?: number | undefined;
}

/** A pass over many keys. It runs in chunks, and has done the state keys up to `cursor` if it has begun. */
export type Sweep = {
  cursor?: string | undefined;
} /** Brings the markers from this index on. If one `isLate`, retired keys need them too. */ & (
  | { readonly kind: "marker"; readonly index: number; isLate?: boolean }
  /** Counts the keys that the snapshot with this index lacks. */
  | { readonly kind: "count"; readonly index: number; missing: number }
  /** For when the flow's initial columns have changed. */
  | { readonly kind: "reconsider" }
  | { readonly kind: "prune"; readonly cutOffMs: number }
  | { readonly kind: "restate" }
  /** Puts one load's rows in the place of another's. */
  | { readonly kind: "swap"; readonly table: number; readonly shown: string; readonly next: string }
);

/** The file that is being loaded. */
export interface FileCursor {
  readonly source: number;
  /** The one that its records name. */
  readonly path: string;
  readonly movedTo?: string | undefined;
  readonly number: number;
  readonly sizeBytes: number;
  readonly modifiedAtMs: number;
  readonly statusChangedAtMs?: number | undefined;
  readonly tag?: string | undefined;
  readonly digest: string;
  /** What is read of it. Absent in format 1, as are the other optional members. */
  readonly content?: FileContent | undefined;
  /** What was loaded of it before it grew. */
  readonly earlier?: FileContent | undefined;
  readonly arrivedAtMs?: number | undefined;
  /** For a dump that has grown. */
  readonly highestTimesMs?: Record<string, number> | undefined;
  readonly inherited?: Habits | undefined;
  shown?: Habits | undefined;
  keySample?: number[] | undefined;
  readonly timeMs: number;
  readonly arrival: Arrival;
  readonly load: Load | undefined;
  line: number;
  rows: number;
  hasUnreadableKey: boolean;
}

/** Where a task stands. It is committed with everything that the task writes, and so it is the truth. */
export interface Checkpoint {
  /** By `source-partition`. */
  readonly positions: Record<string, SourcePosition>;
  inboxOffset: number;
  readonly census: Census;
  /** By topic: an offset that its partition of each table has reached. Absent in format 1. */
  tableEnds?: Readonly<Record<string, number>>;
  /** The rows that quarantine holds in this partition. */
  quarantined: number;
  /** How many of the flow's erasures it has carried out. */
  erasures?: number;
  /** True from a request to carry out the others until that is done. */
  isErasing?: boolean | undefined;
  revisions: number;
  columnsVersion: number;
  /** True once it has noted the twin of one of its keys. */
  hasTwins?: boolean;
  /** The renamed columns that its state and rows are in line with, as JSON. */
  renames?: string | undefined;
  /** True while it brings them in line with others. */
  isRenaming?: boolean | undefined;
  markers: number;
  /** Absent in format 1. */
  sightings?: number;
  /** The encoded origins of the snapshots' ends that it has read, and has yet to announce. */
  snapshotEnds?: string[];
  /** By `logNameOf`: how many of its keys a table's last snapshot lacked, where it was not to delete them. */
  missingKeys?: Record<string, number>;
  /** By source: what looked wrong with its last file. It names no file, since a name can hold a key that is erased. */
  doubts?: Record<number, string | undefined>;
  readonly sweeps: Sweep[];
  /** By table: the place of the load that it shows. */
  readonly shownLoads: Record<number, string>;
  /** The latest time at which a record was received, which is the clock for pruning. */
  streamTimeMs: number;
  prunedAtMs: number;
  lastFileNumber: number;
  file: FileCursor | undefined;
  /** True from a request to look for files until all that were there are loaded. */
  isScanning: boolean;
  /** By `source`, or `source-partition` for dumps of topics. */
  readonly highestFileTimesMs: Record<string, number>;
  /** Loads on topics that have begun and not ended, as `source id`. */
  openLoads: string[];
  /** By `source-partition`: the load that the partition is in, or null after a message that no load can own yet. */
  readonly partitionLoads: Record<string, string | null>;
}

export function firstCheckpoint({ columnsVersion, topics }: Manifest): Checkpoint {
  return {
    positions: {},
    inboxOffset: 0,
    census: { keys: 0, steps: 0, lastStepId: 0 },
    tableEnds: Object.fromEntries(tableTopics(topics).map((topic) => [topic, 0])),
    quarantined: 0,
    revisions: 0,
    columnsVersion,
    markers: 0,
    sightings: 0,
    sweeps: [],
    shownLoads: {},
    streamTimeMs: 0,
    prunedAtMs: 0,
    lastFileNumber: 0,
    file: undefined,
    isScanning: false,
    highestFileTimesMs: {},
    openLoads: [],
    partitionLoads: {},
  };
}

/** A task's last committed checkpoint, read from outside the task. It is the last message of its changelog. */
export async function readCheckpoint(log: Log, manifest: Manifest, partition: number): Promise<Checkpoint | undefined> {
  const last = await lastMessage(log, { topic: manifest.topics.changelog, partition }, CHECKPOINT_KEY);
  return last && JSON.parse(String(last.value));
}

export function missingKeysIn({ missingKeys = {} }: Partial<Checkpoint>): number {
  return Object.values(missingKeys).reduce((sum, count) => sum + count, 0);
}

export function describeMissingKeys(count: number): string {
  const keys = count === 1 ? "1 key is" : `${count} keys are`;
  return `${keys} alive but not in the last snapshot. Unless it was filtered, set \`snapshots: full\` on the source`;
}

/** Keeps a warning about a source's last file for `cupel status`, or without one clears it. */
export function noteDoubt(checkpoint: Checkpoint, source: number, doubt: string | undefined): void {
  checkpoint.doubts = { ...checkpoint.doubts, [source]: doubt };
}
