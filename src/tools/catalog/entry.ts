import { CupelError, newerFormat } from "../../errors.js";

export const CATALOG_FORMAT = 1;

export type Kind = "flow" | "step";
export type Action = "propose" | "promote" | "approve" | "reject" | "rollback";

/** Settings as they were written: `${NAME}` is still a reference. */
export type Written = string | number | boolean | null | readonly Written[] | WrittenMap;

export interface WrittenMap {
  readonly [name: string]: Written;
}

/** All that a flow or step needs in order to run, apart from its input and its variables. */
export interface Spec {
  readonly settings: WrittenMap;
  /** The top-level settings that a flow inherits. */
  readonly inherited: WrittenMap;
  /** The text of the files that the settings name, by their path from the topology's folder. */
  readonly files: Readonly<Record<string, string>>;
}

export interface VersionId {
  readonly kind: Kind;
  readonly name: string;
  readonly version: number;
}

/** A version that has no number yet. */
export interface Draft extends Omit<VersionId, "version"> {
  /** Null retires the flow or step. */
  readonly spec: Spec | null;
  /** Where a promoted version came from, as `ENVIRONMENT@VERSION`. */
  readonly origin?: string | undefined;
}

/** Only an entry that stages holds more than the ids. */
export type Item = VersionId & Partial<Draft>;

/** What someone did to one or several versions. It takes effect whole or not at all. */
export interface Decision {
  readonly action: Action;
  readonly by: string;
  readonly reason: string;
  readonly items: readonly Item[];
}

export interface Entry extends Decision {
  readonly format: number;
  /** Random, so that a writer knows its own entry. */
  readonly id: string;
  /** One more than the last entry that its writer had seen. Of two with one number, the first counts. */
  readonly sequence: number;
  readonly at: string;
}

export function parseEntry(text: string, place: string): Entry {
  let entry: Partial<Entry> | null = null;
  try {
    entry = JSON.parse(text);
  } catch {
    // Reported below, with whatever else is no entry.
  }
  if (typeof entry?.format === "number" && entry.format > CATALOG_FORMAT) {
    throw newerFormat(place, entry.format);
  }
  if (entry?.format !== CATALOG_FORMAT || !Number.isInteger(entry.sequence) || !Array.isArray(entry.items)) {
    throw new CupelError(`${place} is damaged, or Cupel did not write it. Restore the catalog from a backup.`);
  }
  return entry as Entry;
}
