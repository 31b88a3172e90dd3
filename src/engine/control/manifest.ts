import type { ColumnSet } from "../../flow/columns/column-set.js";
import type { ProtectedColumn } from "../../flow/protect/rules.js";
import type { WrittenRenames } from "../../flow/renames.js";
import { type Decoding, FIRST_DECODING } from "../../formats/decoding.js";
import type { OutputFormat } from "../../formats/output/settings.js";

export interface FlowTopics {
  readonly bronze: string;
  readonly quarantine: string;
  /** By table name. */
  readonly silver: Readonly<Record<string, string>>;
  readonly changelog: string;
  readonly route: string;
}

/** The start of a table's partition, where events have values that were protected afterwards. */
export interface ClearStretch {
  readonly topic: string;
  readonly partition: number;
  /** The offset from which a replay has published every row again, and the one at which it had done so. */
  readonly rowsEnd: number;
  readonly retractionsEnd: number;
  /** The latest timestamp of those events. It tells them from the messages of a topic that was made anew. */
  readonly untilMs: number;
}

/** A replay in place has found a table's topic without what it had held. Offsets from before that mean nothing in it. */
export interface Remaking {
  /** The one that the replay began. */
  readonly generation: number;
  /** The lost events are older than this, and those of the replay are not. */
  readonly atMs: number;
}

/** What was fixed when a flow was created, or last replayed in place or reconciled. */
export interface Manifest {
  readonly flow: string;
  /** Counts the flow's manifests. Of two with one version, the first in the control topic wins. */
  readonly version: number;
  /** `replacing` and `dropping`: a replay in place, or a drop, has begun to change the topics and must be finished. */
  readonly status: "creating" | "live" | "replacing" | "dropping" | "dropped";
  /** The command for which instances leave the flow alone, for as long as it lives. */
  readonly heldBy?: string | undefined;
  /** Random, and new with every rebuilt state. */
  readonly incarnation: string;
  /** Counts replays in place, and new beginnings after a drop. */
  readonly generation: number;
  readonly tasks: number;
  /** The settings that shape the state, as JSON by name. */
  readonly fingerprint: Readonly<Record<string, string>>;
  /** The first release wrote none. Read it with `decodingOf`. */
  readonly decoding?: Decoding | undefined;
  /** After a replay: the order of the key's columns before it, which keeps keys and ids as they were. */
  readonly keyOrder?: readonly string[] | undefined;
  /** Those that it last ran with. They can only grow. */
  readonly renames?: WrittenRenames | undefined;
  /** What all its rows have been through. */
  readonly protection?: readonly ProtectedColumn[] | undefined;
  readonly clearStretches?: readonly ClearStretch[] | undefined;
  /** By topic: the last time that it happened. */
  readonly remadeTopics?: Readonly<Record<string, Remaking>> | undefined;
  readonly columns: ColumnSet;
  /** Raised by each reconcile, which makes the tasks publish their rows again. */
  readonly columnsVersion: number;
  readonly output: OutputFormat;
  readonly topics: FlowTopics;
  /** True if a replay built it beside another topology, so that the next replay may replace it. */
  readonly isReplay?: boolean | undefined;
  /** While `replacing`: the rebuilt flow, on its scratch topics. */
  readonly rebuilt?: Manifest | undefined;
}

export function remakingOf({ remadeTopics = {} }: Manifest, topic: string): Remaking | undefined {
  return Object.hasOwn(remadeTopics, topic) ? remadeTopics[topic] : undefined;
}

export function decodingOf(manifest: Manifest): Decoding {
  return manifest.decoding ?? FIRST_DECODING;
}
