import { posix } from "node:path";
import type { RawInput } from "../formats/input/format.js";
import { parseDdl } from "../values/ddl.js";
import { Instant } from "../values/instant.js";
import type { DataType, Field, Schema } from "../values/schema.js";
import { topicAddressOf } from "./addresses.js";
import type { Change } from "./change.js";

type TypedRow = Pick<Change, "row" | "schema">;

/** Where a row came from. The id of a topic's record is `SOURCE-PARTITION-OFFSET`. */
interface Place {
  readonly recordId: string;
  readonly receivedAtMs: number;
  readonly fileName: string | undefined;
}

export interface FileFacts {
  readonly path: string;
  readonly sizeBytes: number;
  readonly modifiedAtMs: number;
}

export const METADATA_COLUMN = "_metadata";
export const PARSED_COLUMN = "parsed_records";

export const METADATA_FIELD: Field = {
  name: METADATA_COLUMN,
  type: {
    kind: "struct",
    fields: parseDdl("file_path STRING, file_name STRING, file_size BIGINT, file_modification_time TIMESTAMP"),
  },
};

export const KAFKA_FIELDS: readonly Field[] = parseDdl(
  "key BINARY, value BINARY, topic STRING, partition INT, offset BIGINT, timestamp TIMESTAMP, timestampType INT",
);

const schemaWithMetadata = cached((schema) => ({
  fields: [...schema.fields.filter(({ name }) => name !== METADATA_COLUMN), METADATA_FIELD],
  complete: schema.complete,
}));

const kafkaSchema = cached(({ fields }) => {
  const type: DataType = fields.length === 0 ? { kind: "any" } : { kind: "struct", fields };
  return { fields: [...KAFKA_FIELDS, { name: PARSED_COLUMN, type }], complete: true };
});

/** `file` is the one being read. A row that is fed back from quarantine has none, and so no size. */
export function withMetadata({ row, schema }: TypedRow, at: Place, file: FileFacts | undefined): TypedRow {
  const own = file?.path === at.fileName ? file : undefined;
  const metadata = {
    file_path: at.fileName ?? null,
    file_name: at.fileName === undefined ? null : posix.basename(at.fileName),
    file_size: own?.sizeBytes ?? null,
    file_modification_time: new Instant(own?.modifiedAtMs ?? at.receivedAtMs),
  };
  return { row: { ...row, [METADATA_COLUMN]: metadata }, schema: schemaWithMetadata(schema) };
}

/** A message as Spark's Kafka source shows it, with the decoded value beside its bytes. */
export function kafkaRow({ row, schema }: TypedRow, topic: string, at: Place, raw: RawInput | undefined): TypedRow {
  const address = topicAddressOf(at.recordId);
  const copyOf = (bytes: Buffer | null | undefined): Buffer | null => (bytes ? Buffer.from(bytes) : null);
  return {
    row: {
      key: copyOf(raw?.key),
      value: copyOf(raw?.value),
      topic,
      partition: address?.partition ?? null,
      offset: address?.offset ?? null,
      timestamp: new Instant(at.receivedAtMs),
      timestampType: 0,
      [PARSED_COLUMN]: raw?.value === null ? null : row,
    },
    schema: kafkaSchema(schema),
  };
}

function cached(derive: (schema: Schema) => Schema): (schema: Schema) => Schema {
  const derived = new WeakMap<Schema, Schema>();
  return (schema) => {
    const result = derived.get(schema) ?? derive(schema);
    derived.set(schema, result);
    return result;
  };
}
