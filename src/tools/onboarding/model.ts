import type { z } from "zod";
import type { flowSettings, silverSettings } from "../../flow/topology/settings.js";
import type { sinkSettings } from "../../flow/topology/sink-settings.js";
import type { sourceSettings } from "../../sources/settings.js";
import type { Block } from "./block.js";

export type SourceInput = z.input<typeof sourceSettings>;
export type ClusterInput = NonNullable<SourceInput["cluster"]>;
export type SinkInput = z.input<typeof sinkSettings>;
export type FlowInput = z.input<typeof flowSettings>;
export type SilverInput = z.input<typeof silverSettings>;
export type RuleInput = NonNullable<FlowInput["quality"]>[number];
export type LayerName = "bronze" | "silver";

export interface TableName {
  readonly catalog: string | undefined;
  readonly database: string | undefined;
  readonly table: string;
}

export interface Source {
  readonly settings: SourceInput;
  readonly isSnapshot: boolean;
  /** A table by name: another flow's, or a Delta table that the companion file locates. */
  readonly reads: { readonly name: TableName; readonly block: Block; readonly key: string } | undefined;
}

/** One of `cdc_apply_changes`, `cdc_apply_changes_flows` and `apply_changes_from_snapshot`. */
export interface Changes {
  readonly block: Block;
  readonly isFromSnapshots: boolean;
  readonly keys: string[];
  readonly sequenceBy?: string[];
  readonly strategy: "upsert" | "historize";
  readonly where?: string[];
  readonly deleteWhen?: string;
  readonly truncateWhen?: string;
  readonly columns?: string[];
  readonly exceptColumns?: string[];
  readonly track?: string[];
  readonly trackExcept?: string[];
  readonly ignoreNulls?: SilverInput["ignore_null_updates"];
}

/** A bronze or silver table of the file. */
export interface Layer {
  readonly kind: LayerName;
  readonly block: Block;
  readonly name: TableName;
  readonly quarantine: TableName | undefined;
  /** For silver, the first is its bronze table, unless it merges `flows`. */
  readonly sources: Source[];
  readonly rules: RuleInput[];
  readonly changes: Changes | undefined;
  readonly sinks: SinkInput[];
  readonly rowFilter: string | undefined;
  readonly quarantineFilter: string | undefined;
}

/** One item of the file's list. */
export interface Entry {
  readonly block: Block;
  readonly group: string | undefined;
  readonly bronze: Layer | undefined;
  readonly silver: Layer | undefined;
}

export function qualified({ catalog, database, table }: TableName): string {
  return [catalog, database, table].filter((part) => part !== undefined).join(".");
}
