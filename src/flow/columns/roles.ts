import type { DataType } from "../../values/schema.js";

export type Layer = "bronze" | "silver";

export const LAYERS: readonly Layer[] = ["bronze", "silver"];

export interface RoleTraits {
  readonly type: DataType;
  readonly description: string;
  /** Set where the engine has no value for some rows. */
  readonly nullable?: true;
  /** Set where the role means nothing in the other layer. */
  readonly only?: Layer;
}

const TEXT: DataType = { kind: "string" };
const FLAG: DataType = { kind: "boolean" };
const TIME: DataType = { kind: "timestamp" };
const FINDINGS: DataType = {
  kind: "array",
  element: {
    kind: "struct",
    fields: [
      { name: "error_code", type: TEXT },
      { name: "error_message", type: TEXT },
      { name: "error_severity", type: TEXT },
      { name: "affected_fields", type: { kind: "array", element: TEXT } },
    ],
  },
};

const TRAITS = {
  valid_from: { type: TIME, only: "silver", description: "When the version begins." },
  valid_until: { type: TIME, only: "silver", description: "When the version ends." },
  is_latest: { type: FLAG, description: "True for the key's last valid record or open version." },
  content_hash: { type: TEXT, description: "Hash of the content." },
  tracked_hash: { type: TEXT, description: "Hash of the tracked columns." },
  untracked_hash: { type: TEXT, description: "Hash of the content that is not tracked." },
  is_deleted: { type: FLAG, description: "True for a delete." },
  is_missing: { type: FLAG, description: "True where a full extract lacked the key." },
  change_type: { type: TEXT, description: "I for an insert, U for an update, D for a delete." },
  modified_at: { type: TIME, description: "When the content changed." },
  received_at: { type: TIME, description: "The message's timestamp, or the load's time." },
  validated_at: { type: TIME, description: "When the quality rules ran." },
  last_seen_at: { type: TIME, description: "When this content was last received." },
  job_id: { type: TEXT, description: "The id of the load, or else of the run." },
  sequence_in_load: { type: { kind: "bigint" }, nullable: true, description: "The line or row number in the load." },
  source_name: { type: TEXT, description: "The name of the source." },
  source_code: { type: TEXT, description: "The code of the source, of at most 20 characters." },
  file_name: { type: TEXT, nullable: true, description: "The file that had the record." },
  dq_status: { type: { kind: "int" }, description: "0 passed, 1 warning, 2 fatal." },
  dq_messages: { type: FINDINGS, description: "What the quality rules found." },
  is_duplicate: { type: FLAG, only: "bronze", description: "True where a later record repeats this one." },
  record_id: { type: TEXT, description: "The id of the record." },
  version_id: { type: TEXT, only: "silver", nullable: true, description: "The id of the version." },
  system_info: { type: TEXT, description: "JSON text with version, strategy, created_at and user." },
  spec_version: { type: { kind: "int" }, nullable: true, description: "The flow's catalog version that made the row." },
  business_key: { type: TEXT, nullable: true, description: "The key columns, joined." },
  inferred: { type: FLAG, description: "True for a placeholder of a key that is referred to but not yet seen." },
  source_end: { type: TIME, nullable: true, description: "The end date that the source supplies." },
  expression: { type: TEXT, nullable: true, description: "The result of a SQL expression." },
  constant: { type: TEXT, description: "A constant." },
} satisfies Record<string, RoleTraits>;

/** Something that the engine computes for a row, and that a system column can show. */
export type Role = keyof typeof TRAITS;

export const ROLES: Readonly<Record<Role, RoleTraits>> = TRAITS;

export const ROLE_NAMES: readonly Role[] = Object.keys(TRAITS) as Role[];

export function isRole(text: string): text is Role {
  return Object.hasOwn(ROLES, text);
}

export function fitsLayer(role: Role, layer: Layer): boolean {
  return (ROLES[role].only ?? layer) === layer;
}

export function isHashRole(role: Role): boolean {
  return role === "content_hash" || role === "tracked_hash" || role === "untracked_hash";
}
