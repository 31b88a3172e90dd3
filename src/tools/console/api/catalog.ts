import type { Field } from "../api.js";

export interface CatalogVersion {
  /** Such as `flow orders`. */
  readonly subject: string;
  readonly version: number;
  readonly status: string;
  readonly author: string;
  readonly reason: string;
  readonly createdAt: string;
  readonly updatedAt: string;
  /** True if it is staged, and another version has gone live since. */
  readonly isOutdated: boolean;
  /** True if it takes the flow or step away. */
  readonly retires: boolean;
  /** The version that it is compared with: for a staged one the active one, else the one that it was based on. */
  readonly against: number | undefined;
  /** The names of the settings and files that differ from that. */
  readonly changed: readonly string[];
}

export interface CatalogEvent {
  readonly at: string;
  readonly action: string;
  readonly subject: string;
  readonly version: number;
  readonly by: string;
  readonly reason: string;
}

export interface Catalog {
  /** Counts the entries, so it changes when anything does. */
  readonly sequence: number;
  readonly versions: readonly CatalogVersion[];
  /** Newest first. */
  readonly log: readonly CatalogEvent[];
}

export interface ChangedSetting {
  readonly setting: string;
  /** As YAML. Undefined where the setting is not given. */
  readonly before: string | undefined;
  readonly after: string | undefined;
}

export interface ChangedFile {
  readonly file: string;
  /** The stretch of lines that differs, and the number of its first. */
  readonly line: number;
  readonly before: readonly string[];
  readonly after: readonly string[];
}

export interface ChangedRow {
  readonly change: "added" | "removed" | "changed";
  readonly key: string;
  /** Of a row that changed, only the columns that did. */
  readonly fields: readonly Field[];
}

export interface ChangedTable {
  readonly name: string;
  readonly added: number;
  readonly removed: number;
  readonly changed: number;
  /** The first few. */
  readonly rows: readonly ChangedRow[];
}

export interface Trial {
  readonly records: number;
  readonly tables: readonly ChangedTable[];
  /** What could not be sampled, and which version stopped on the sample. */
  readonly notes: readonly string[];
}

/** What approving a version would do. */
export interface Effect {
  /** Why it needs a replay. Empty if it needs none, and undefined if that is not known. */
  readonly replay: readonly string[] | undefined;
  readonly notes: readonly string[];
  /** Undefined if no rows were compared. */
  readonly trial: Trial | undefined;
  /** Why the trial failed, or why rows are only counted. */
  readonly withheld: string | undefined;
  /** What a trial would do that nobody has approved, such as "read the topic shop.orders". It then needs a request. */
  readonly unapproved: readonly string[];
  /** True if the console takes such requests. */
  readonly takesRequests: boolean;
  /** The command that makes the same comparison. */
  readonly command: string;
}

export interface VersionDetail {
  readonly sequence: number;
  readonly version: CatalogVersion;
  readonly settings: readonly ChangedSetting[];
  readonly files: readonly ChangedFile[];
  /** Only a staged version has one. */
  readonly effect: Effect | undefined;
  /** Newest first. */
  readonly log: readonly CatalogEvent[];
}
