import type { DataType } from "../../values/schema.js";
import type { ColumnSet } from "./model.js";
import type { Layer, Role } from "./roles.js";
import type { PresetName } from "./settings.js";

interface PresetColumn {
  readonly role: Role;
  /** Without the prefix. */
  readonly stem: string;
  readonly type?: DataType;
  readonly only?: Layer;
}

export interface Preset extends Pick<ColumnSet, "validity" | "asOf" | "openEnd" | "hashAlgorithm"> {
  readonly prefix: string;
  readonly columns: readonly PresetColumn[];
}

export const PRESETS: Readonly<Record<PresetName, Preset>> = {
  sys: {
    prefix: "sys_",
    validity: "source",
    asOf: "exclusive-start",
    openEnd: "9999-12-31T23:59:59.999999Z",
    hashAlgorithm: "xxh64",
    columns: [
      { role: "valid_from", stem: "valid_from" },
      { role: "valid_until", stem: "valid_until" },
      { role: "is_latest", stem: "is_latest_version" },
      { role: "is_deleted", stem: "is_deleted" },
      { role: "is_duplicate", stem: "is_duplicate" },
      { role: "content_hash", stem: "hash_key", only: "bronze" },
      { role: "modified_at", stem: "modified_at" },
      { role: "received_at", stem: "received_at" },
      { role: "validated_at", stem: "validate_at" },
      { role: "job_id", stem: "job_id" },
      { role: "source_name", stem: "source_name" },
      { role: "file_name", stem: "source_file_name" },
      { role: "dq_status", stem: "dq_status" },
      { role: "dq_messages", stem: "dq_messages" },
      { role: "record_id", stem: "record_id", only: "bronze" },
      { role: "version_id", stem: "version_id" },
    ],
  },
  sparksneeze: {
    prefix: "_META_",
    validity: "load",
    asOf: "inclusive-start",
    openEnd: "2999-12-31T23:59:59.000000Z",
    hashAlgorithm: "sparksneeze",
    columns: [
      { role: "valid_from", stem: "valid_from" },
      { role: "valid_until", stem: "valid_to" },
      { role: "is_latest", stem: "active" },
      { role: "content_hash", stem: "row_hash" },
      { role: "system_info", stem: "system_info" },
    ],
  },
  deltavault: {
    prefix: "dv_row_",
    validity: "load",
    asOf: "inclusive-start",
    openEnd: null,
    hashAlgorithm: "xxh64",
    columns: [
      { role: "valid_from", stem: "start_date" },
      { role: "valid_until", stem: "end_date" },
      { role: "is_latest", stem: "is_current" },
      { role: "content_hash", stem: "hash_diff" },
      { role: "tracked_hash", stem: "hash_diff_scd2", only: "silver" },
      { role: "is_missing", stem: "is_deleted" },
      { role: "change_type", stem: "change_type" },
      { role: "received_at", stem: "load_ts" },
      { role: "job_id", stem: "load_id", type: { kind: "bigint" } },
      { role: "source_code", stem: "record_source" },
      { role: "source_name", stem: "record_source_name" },
    ],
  },
  databricks: {
    prefix: "__",
    validity: "sequence",
    asOf: "inclusive-start",
    openEnd: null,
    hashAlgorithm: "xxh64",
    columns: [
      { role: "valid_from", stem: "START_AT" },
      { role: "valid_until", stem: "END_AT" },
    ],
  },
  dbt: {
    prefix: "dbt_",
    validity: "source",
    asOf: "inclusive-start",
    openEnd: null,
    hashAlgorithm: "xxh64",
    columns: [
      { role: "valid_from", stem: "valid_from" },
      { role: "valid_until", stem: "valid_to" },
      { role: "modified_at", stem: "updated_at" },
      { role: "version_id", stem: "scd_id" },
      { role: "is_deleted", stem: "is_deleted" },
    ],
  },
};
