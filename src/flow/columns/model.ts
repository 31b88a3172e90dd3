import type { DataType } from "../../values/schema.js";
import type { Role } from "./roles.js";
import type { PresetName } from "./settings.js";

export type HashAlgorithm = "xxh64" | "sha256" | "md5" | "sparksneeze" | "murmur3";

export type ScopeName = "global" | "platform" | "organization" | "project" | "flow";

export interface SystemColumn {
  readonly name: string;
  readonly role: Role;
  /** `any` for a sequence value or an expression whose type only the rows know. */
  readonly type: DataType;
  readonly nullable: boolean;
  readonly description: string;
  /** Where it was defined and renamed, for people: `preset sys`, `project`, `preset sys, renamed in flow`. */
  readonly origin: string;
  readonly expression?: string;
  readonly value?: string | number | boolean;
  readonly sourceColumn?: string;
  readonly withSource?: true;
}

/** A flow's system columns, resolved. Plain JSON data, since it is stored with a deployed flow. Times are ISO text. */
export interface ColumnSet {
  readonly version: 1;
  readonly preset: PresetName;
  readonly hashAlgorithm: HashAlgorithm;
  readonly validity: "source" | "load" | "sequence";
  readonly asOf: "exclusive-start" | "inclusive-start";
  readonly defaultStart: string | null;
  readonly openEnd: string | null;
  /** The validity time of the records that this run receives. It belongs to the run, not to the deployed flow. */
  readonly fixedValidity: string | null;
  readonly sourceCodes: Readonly<Record<string, string>>;
  readonly user: string;
  readonly bronze: readonly SystemColumn[];
  readonly silver: readonly SystemColumn[];
}
