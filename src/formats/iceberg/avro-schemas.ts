import type { DataType } from "../../values/schema.js";
import { decimalBytes } from "../parquet/elements.js";
import type { Partitioning } from "./partitioning.js";

/** The Avro schemas of manifests and manifest lists. Readers find each field by its id. */

const FIRST_FORMAT_WITH_ROW_IDS = 3;

function required(id: number, name: string, type: unknown): object {
  return { name, type, "field-id": id };
}

function optional(id: number, name: string, type: unknown): object {
  return { name, type: ["null", type], default: null, "field-id": id };
}

function record(name: string, fields: readonly object[]): object {
  return { type: "record", name, fields };
}

function list(elementId: number, items: unknown): object {
  return { type: "array", items, "element-id": elementId };
}

/** A map from column ids. Its value's id follows its key's. */
function byColumn(keyId: number, valueType: string): object {
  const pair = [required(keyId, "key", "int"), required(keyId + 1, "value", valueType)];
  return { type: "array", logicalType: "map", items: record(`k${keyId}_v${keyId + 1}`, pair) };
}

export function manifestListSchema(formatVersion: number): object {
  const summary = record("r508", [
    required(509, "contains_null", "boolean"),
    optional(518, "contains_nan", "boolean"),
    optional(510, "lower_bound", "bytes"),
    optional(511, "upper_bound", "bytes"),
  ]);
  return record("manifest_file", [
    required(500, "manifest_path", "string"),
    required(501, "manifest_length", "long"),
    required(502, "partition_spec_id", "int"),
    required(517, "content", "int"),
    required(515, "sequence_number", "long"),
    required(516, "min_sequence_number", "long"),
    required(503, "added_snapshot_id", "long"),
    required(504, "added_files_count", "int"),
    required(505, "existing_files_count", "int"),
    required(506, "deleted_files_count", "int"),
    required(512, "added_rows_count", "long"),
    required(513, "existing_rows_count", "long"),
    required(514, "deleted_rows_count", "long"),
    optional(507, "partitions", list(508, summary)),
    optional(519, "key_metadata", "bytes"),
    ...(formatVersion < FIRST_FORMAT_WITH_ROW_IDS ? [] : [optional(520, "first_row_id", "long")]),
  ]);
}

export function manifestSchema(formatVersion: number, partitionFields: Partitioning["fields"]): object {
  const partition = partitionFields.map(({ "field-id": id, name, resultType }) =>
    optional(id, avroName(name), partitionType(resultType, id)),
  );
  const ofFormat3 = [
    optional(142, "first_row_id", "long"),
    optional(144, "content_offset", "long"),
    optional(145, "content_size_in_bytes", "long"),
  ];
  const file = record("r2", [
    required(134, "content", "int"),
    required(100, "file_path", "string"),
    required(101, "file_format", "string"),
    required(102, "partition", record("r102", partition)),
    required(103, "record_count", "long"),
    required(104, "file_size_in_bytes", "long"),
    optional(108, "column_sizes", byColumn(117, "long")),
    optional(109, "value_counts", byColumn(119, "long")),
    optional(110, "null_value_counts", byColumn(121, "long")),
    optional(137, "nan_value_counts", byColumn(138, "long")),
    optional(125, "lower_bounds", byColumn(126, "bytes")),
    optional(128, "upper_bounds", byColumn(129, "bytes")),
    optional(131, "key_metadata", "bytes"),
    optional(132, "split_offsets", list(133, "long")),
    optional(135, "equality_ids", list(136, "int")),
    optional(140, "sort_order_id", "int"),
    optional(143, "referenced_data_file", "string"),
    ...(formatVersion < FIRST_FORMAT_WITH_ROW_IDS ? [] : ofFormat3),
  ]);
  return record("manifest_entry", [
    required(0, "status", "int"),
    optional(1, "snapshot_id", "long"),
    optional(3, "sequence_number", "long"),
    optional(4, "file_sequence_number", "long"),
    required(2, "data_file", file),
  ]);
}

function partitionType(type: DataType, id: number): unknown {
  switch (type.kind) {
    case "bigint":
      return "long";
    case "binary":
      return "bytes";
    case "date":
      return { type: "int", logicalType: "date" };
    case "timestamp":
      return { type: "long", logicalType: "timestamp-micros", "adjust-to-utc": true };
    case "decimal": {
      const { precision = 0, scale } = type;
      return {
        type: "fixed",
        name: `decimal_${id}`,
        size: decimalBytes(precision),
        logicalType: "decimal",
        precision,
        scale,
      };
    }
    default:
      return type.kind;
  }
}

/** Escapes what Avro allows in no name, as Iceberg's own writers do. */
function avroName(name: string): string {
  const escaped = name.replace(/\W/g, (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase()}`);
  return escaped.replace(/^\d/, "_$&");
}
