import type { Decoding } from "../../formats/decoding.js";
import type { OutputSettings } from "../../formats/output/settings.js";
import type { SourceSettings } from "../../sources/settings.js";
import type { ColumnSet } from "../columns/column-set.js";
import type { FlowSettings, SilverSettings, TopologySettings } from "./settings.js";
import type { StepSettings } from "./step-settings.js";

/** A validated topology with its defaults filled in. Plain, immutable data. */
export interface Topology extends Readonly<Pick<TopologySettings, "name" | "kafka" | "runtime" | "catalog">> {
  /** The environment that it was loaded for. */
  readonly env?: string | undefined;
  /** Absolute. Paths in the settings are relative to it. */
  readonly baseDir: string;
  /** Absolute. */
  readonly dataDir: string;
  /** A flow comes after the flows that it reads. */
  readonly flows: readonly Flow[];
  /** In running order. */
  readonly steps: readonly Step[];
}

export interface Flow
  extends Omit<FlowSettings, "source" | "silver" | "columns" | "topics" | "late_window" | "output"> {
  readonly name: string;
  readonly sources: readonly FlowSource[];
  readonly silver: readonly SilverTable[];
  readonly columns: ColumnSet;
  readonly output: OutputSettings;
  readonly topics: { readonly bronze: string; readonly quarantine: string };
  readonly lateWindowMs: number | undefined;
  /** The latest, until the flow's manifest says otherwise. */
  readonly decoding: Decoding;
  /** Set when the flow runs from the catalog. */
  readonly specVersion: number | undefined;
}

/** A source that names another flow's table has that table's `topic`. */
export interface FlowSource extends SourceSettings {
  readonly name: string;
  /** With `cluster`: the topic's name there. `topic` then has one that no other cluster's topic shares. */
  readonly remoteTopic?: string | undefined;
}

export interface SilverTable extends SilverSettings {
  readonly topic: string;
}

/** `query` holds the text of a `query_file` too. */
export interface Step extends Omit<StepSettings, "query_file"> {
  readonly name: string;
  /** Set when the step runs from the catalog. */
  readonly specVersion: number | undefined;
}
