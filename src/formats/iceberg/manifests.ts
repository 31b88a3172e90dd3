import { extremeOf } from "../../sql/values/compare.js";
import { sumOf } from "../../values/collections.js";
import { integerFromBytes } from "../../values/integer-bytes.js";
import type { DataType } from "../../values/schema.js";
import { column, type Row, type Value } from "../../values/value.js";
import { decimalBytes } from "../parquet/elements.js";
import type { StoragePath } from "../storage/storage.js";
import { encodeRecords, readRecords } from "./avro-files.js";
import { manifestSchema } from "./avro-schemas.js";
import type { Long, Snapshot } from "./metadata.js";
import { type Partitioning, partitionMember } from "./partitioning.js";
import { type Plain, singleValue } from "./single-values.js";

export const Content = { data: 0, positionDeletes: 1, equalityDeletes: 2 } as const;
export const Status = { existing: 0, added: 1, deleted: 2 } as const;

export type ByColumn<Item> = readonly { readonly key: number; readonly value: Item }[];

export interface Metrics {
  readonly value_counts?: ByColumn<number> | null;
  readonly null_value_counts?: ByColumn<number> | null;
  readonly nan_value_counts?: ByColumn<number> | null;
  readonly lower_bounds?: ByColumn<Buffer> | null;
  readonly upper_bounds?: ByColumn<Buffer> | null;
}

/** A data file, a file of deletes, or one deletion vector within a file. */
export interface ContentFile extends Metrics {
  readonly content: number;
  readonly file_path: string;
  readonly file_format: string;
  readonly partition: Row;
  readonly record_count: number;
  readonly file_size_in_bytes: number;
  readonly first_row_id?: Long | null;
  readonly referenced_data_file?: string | null;
  readonly content_offset?: number | null;
  readonly content_size_in_bytes?: number | null;
}

export interface Entry {
  readonly status: number;
  readonly snapshot_id: Long;
  readonly sequence_number: number;
  readonly file_sequence_number: number | null;
  readonly data_file: ContentFile;
}

/** A manifest, as a manifest list describes it. */
export interface Manifest {
  readonly manifest_path: string;
  readonly manifest_length: number;
  readonly partition_spec_id: number;
  /** 0 for data files, and 1 for deletes. */
  readonly content: number;
  readonly sequence_number: number;
  readonly min_sequence_number: number;
  readonly added_snapshot_id: Long;
  readonly added_files_count: number;
  readonly existing_files_count: number;
  readonly deleted_files_count: number;
  readonly added_rows_count: number;
  readonly existing_rows_count: number;
  readonly deleted_rows_count: number;
  readonly partitions: readonly object[] | null;
  readonly first_row_id?: Long | null;
}

/** The snapshot that is being made. */
export interface Draft {
  readonly formatVersion: number;
  readonly snapshotId: Long;
  readonly sequenceNumber: number;
}

export function liveFileCount(manifest: Manifest): number {
  return manifest.added_files_count + manifest.existing_files_count;
}

/** Tells apart the deletion vectors that share a file. */
export function keyOf({ file_path: path, content_offset: offset }: ContentFile): string {
  return typeof offset === "number" ? `${path}#${offset}` : path;
}

/** Without its metrics, which take memory and quote its rows. */
export function bareFile(file: ContentFile): ContentFile {
  const { content, file_path, file_format, partition, record_count, file_size_in_bytes } = file;
  const { first_row_id, referenced_data_file, content_offset, content_size_in_bytes } = file;
  const ofVector = { referenced_data_file, content_offset, content_size_in_bytes };
  return { content, file_path, file_format, partition, record_count, file_size_in_bytes, first_row_id, ...ofVector };
}

export function readManifestList(root: StoragePath, snapshot: Snapshot): Promise<Manifest[]> {
  return readRecords(root.at(snapshot["manifest-list"]));
}

/** The entries of the files that count, with all that they inherit from the manifest list filled in. */
export async function readLiveEntries(root: StoragePath, manifest: Manifest): Promise<Entry[]> {
  if (liveFileCount(manifest) === 0) {
    return [];
  }
  const entries = await readRecords<Entry>(root.at(manifest.manifest_path), manifest.manifest_length);
  let nextRowId = manifest.first_row_id ?? null;
  return entries
    .filter(({ status }) => status !== Status.deleted)
    .map((entry) => {
      let file = entry.data_file;
      if (nextRowId !== null && (file.first_row_id ?? null) === null) {
        file = { ...file, first_row_id: nextRowId };
        nextRowId = BigInt(nextRowId) + BigInt(file.record_count);
      }
      const inherited = entry.status === Status.added ? manifest.sequence_number : null;
      return {
        status: entry.status,
        snapshot_id: entry.snapshot_id ?? manifest.added_snapshot_id,
        sequence_number: entry.sequence_number ?? inherited ?? 0,
        file_sequence_number: entry.file_sequence_number ?? inherited,
        data_file: file,
      };
    });
}

/** The entries are all of data files or all of deletes, and of this partitioning. */
export async function writeManifest(
  root: StoragePath,
  path: string,
  entries: readonly Entry[],
  { spec, schema, fields }: Partitioning,
  draft: Draft,
): Promise<Manifest> {
  const isOfData = entries.every(({ data_file }) => data_file.content === Content.data);
  const partitions = fields.map(({ "field-id": id, resultType: type }) => {
    const member = partitionMember(id);
    const values = entries.map(({ data_file }) => plainPartitionValue(column(data_file.partition, member), type));
    return { member, type, values };
  });
  const records = entries.map((entry, index) => {
    const members = partitions.map(({ member, type, values }) => [member, avroValue(values[index] ?? null, type)]);
    return { ...entry, data_file: { ...entry.data_file, partition: Object.fromEntries(members) } };
  });
  const bytes = await encodeRecords(manifestSchema(draft.formatVersion, fields), records, {
    schema: JSON.stringify(schema),
    "schema-id": String(schema["schema-id"]),
    "partition-spec": JSON.stringify(spec.fields),
    "partition-spec-id": String(spec["spec-id"]),
    "format-version": String(draft.formatVersion),
    content: isOfData ? "data" : "deletes",
  });
  await root.at(path).write(bytes);

  const filesThatAre = (status: number): ContentFile[] =>
    entries.filter((entry) => entry.status === status).map(({ data_file }) => data_file);
  const [added, existing] = [filesThatAre(Status.added), filesThatAre(Status.existing)];
  const deleted = filesThatAre(Status.deleted);
  const liveNumbers = entries.filter(({ status }) => status !== Status.deleted).map((entry) => entry.sequence_number);
  return {
    manifest_path: path,
    manifest_length: bytes.length,
    partition_spec_id: spec["spec-id"],
    content: isOfData ? 0 : 1,
    sequence_number: draft.sequenceNumber,
    min_sequence_number: Math.min(draft.sequenceNumber, ...liveNumbers),
    added_snapshot_id: draft.snapshotId,
    added_files_count: added.length,
    existing_files_count: existing.length,
    deleted_files_count: deleted.length,
    added_rows_count: recordsIn(added),
    existing_rows_count: recordsIn(existing),
    deleted_rows_count: recordsIn(deleted),
    partitions: partitions.map(({ values, type }) => summaryOf(values, type)),
  };
}

export function recordsIn(files: readonly ContentFile[]): number {
  return sumOf(files, (file) => file.record_count);
}

/** A decimal that was read from a manifest is bytes, as many as its precision took then. */
function plainPartitionValue(value: Value, { kind }: DataType): Value {
  return kind === "decimal" && value instanceof Buffer ? integerFromBytes(value) : value;
}

function avroValue(value: Value, type: DataType): Value {
  if (value === null || type.kind !== "decimal") {
    return value instanceof Uint8Array ? Buffer.from(value) : value;
  }
  const digits = singleValue(value as Plain, type);
  const sign = Buffer.alloc(decimalBytes(type.precision ?? 0) - digits.length, (value as Long) < 0 ? 0xff : 0);
  return Buffer.concat([sign, digits]);
}

function summaryOf(values: readonly Value[], type: DataType): object {
  const boundOf = (value: Value): Buffer | null => (value === null ? null : singleValue(value as Plain, type));
  return {
    contains_null: values.includes(null),
    contains_nan: false,
    lower_bound: boundOf(extremeOf(values, -1)),
    upper_bound: boundOf(extremeOf(values, 1)),
  };
}
