import { z } from "zod";
import { kafkaSettings } from "../log/kafka/settings.js";

const timestampUnit = z.enum(["seconds", "millis", "micros", "nanos"]);

export const sourceSettings = z.strictObject({
  topic: z.string().min(1).optional().describe("The Kafka topic to read."),
  cluster: kafkaSettings
    .pick({ brokers: true, client_id: true, tls: true, sasl: true })
    .optional()
    .describe("Another cluster that has the topic, or an Event Hubs namespace. By default the topology's own."),
  files: z
    .string()
    .min(1)
    .optional()
    .describe("A glob of files to read, relative to the topology file, or with `s3://` or `abfss://`."),
  flow: z.string().min(1).optional().describe("Another flow's table to read, as `FLOW.LAYER`."),
  delta: z
    .string()
    .min(1)
    .optional()
    .describe(
      "A Delta table's URL, or its folder relative to the topology file. Its appends are read, or its snapshots with " +
        "`extract: full`, or its change data feed with `envelope: delta-cdf`.",
    ),
  format: z
    .enum(["json", "avro", "protobuf", "json-schema", "csv", "parquet", "kcat"])
    .optional()
    .describe("By default `json` for topics, and by extension for files."),
  envelope: z
    .string()
    .default("none")
    .describe(
      "The change feed's envelope: `debezium`, `debezium-flat`, `maxwell`, `canal`, `goldengate`, `dms`, " +
        "`delta-cdf`, `sqlserver-cdc` or `none`.",
    ),
  name: z.string().optional().describe("Shown in `sys_source_name`. By default the topic, the glob or the table."),
  schema: z.string().optional().describe("Column types, as Spark DDL."),
  infer_types: z
    .boolean()
    .optional()
    .describe("CSV: columns that `schema` leaves out get the type that each file's first rows show."),
  kafka_columns: z
    .boolean()
    .optional()
    .describe("Topics: a row has Spark's Kafka columns, with the decoded value under `parsed_records`."),
  select: z
    .array(z.string())
    .min(1)
    .optional()
    .describe("SQL expressions that give this source's rows the flow's columns. For files they can read `_metadata`."),
  where: z
    .string()
    .optional()
    .describe("SQL, which also sees the aliases of `select`. A row that fails it is skipped."),
  once: z.boolean().optional().describe("Reads only the files or messages that are there when it is first read."),
  rescued_column: z
    .string()
    .min(1)
    .optional()
    .describe("A column that keeps, as JSON text, the values that do not fit their types. Their records stay valid."),
  table: z
    .string()
    .min(1)
    .optional()
    .describe("In a feed of many tables, the one to read, as `TABLE` or `SCHEMA.TABLE`. The others are skipped."),
  decimals: z
    .enum(["base64", "string"])
    .optional()
    .describe("Debezium's JSON without a schema: how decimals are encoded. By default `base64`."),
  unavailable_value: z
    .string()
    .min(1)
    .optional()
    .describe("Debezium's `unavailable.value.placeholder`, if it is not `__debezium_unavailable_value`."),
  timestamp_unit: z
    .union([timestampUnit, z.record(z.string(), timestampUnit)])
    .optional()
    .describe(
      "The unit of numbers in timestamp columns, for all columns or by name. For Debezium by default `micros`.",
    ),
  date_numbers: z
    .enum(["unix", "spreadsheet"])
    .optional()
    .describe("What a number in a date column is: days since 1970, or a spreadsheet's serial. Debezium: `unix`."),
  date_order: z
    .enum(["dmy", "mdy"])
    .optional()
    .describe("How to read a date such as 01/02/2024. By default, as the other dates of a source's CSV files show."),
  decimal_mark: z
    .enum([".", ","])
    .optional()
    .describe("How to read a number such as 1,234. By default, as the other numbers of a source's CSV files show."),
  encoding: z
    .string()
    .min(1)
    .optional()
    .describe("Text files: such as `shift_jis`. By default UTF-8 or UTF-16, and for CSV also Windows-1252."),
  delimiter: z
    .string()
    .length(1)
    .optional()
    .describe("CSV: what separates cells. By default a comma, semicolon, tab or bar, as the file shows."),
  header_row: z
    .int()
    .min(0)
    .optional()
    .describe(
      "CSV: the header's line number. By default it is detected. With 0 there is none, and `schema` names the columns.",
    ),
  units_rows: z
    .int()
    .min(0)
    .max(20)
    .optional()
    .describe(
      "CSV: how many lines under the header, such as units, to skip. By default a row of units is quarantined.",
    ),
  footer_rows: z.int().min(0).max(1000).optional().describe("CSV: how many rows at the end, such as totals, to skip."),
  trim: z.boolean().optional().describe("CSV: false keeps the spaces around a cell that is not in quotes."),
  null_values: z.array(z.string()).optional().describe("CSV: cells that mean null, besides the empty one."),
  dated_names: z
    .boolean()
    .default(false)
    .describe("Takes a load's time from the date in its file's name, or in its `load_id`."),
  overwrites: z
    .enum(["report", "load"])
    .optional()
    .describe(
      "Files: with `load`, each new content under one name is a load. By default it is reported, and not loaded.",
    ),
  extract: z
    .enum(["changes", "full"])
    .default("changes")
    .describe("With `full`, a key that a complete load lacks is deleted."),
  snapshots: z
    .enum(["filtered", "full"])
    .optional()
    .describe(
      "Debezium: with `full`, a key that a complete snapshot lacks is deleted. By default a snapshot may be " +
        "`filtered`, so such keys are only counted.",
    ),
  heartbeat_topic: z
    .string()
    .min(1)
    .optional()
    .describe(
      "The topic of the connector's heartbeats. For Debezium by default `__debezium-heartbeat.PREFIX`, if it exists.",
    ),
  partial_updates: z
    .boolean()
    .optional()
    .describe("A column that an update leaves out keeps its value. One that it sets to null is still cleared."),
  min_extract_ratio: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe("A full extract with fewer rows than this share of the one before deletes nothing."),
  start: z.enum(["earliest", "latest"]).default("earliest").describe("Topics: where a new flow begins to read."),
  start_version: z
    .int()
    .min(0)
    .optional()
    .describe("Delta: skip the versions before this one, and begin with all the rows that the table had then."),
  skip_change_commits: z
    .boolean()
    .optional()
    .describe("Delta appends: skip a version that updates or deletes rows. By default it stops the flow."),
  load_id: z.string().optional().describe("Topics: the column that names each message's load, or `header:NAME`."),
  load_end: z
    .strictObject({
      when: z
        .string()
        .describe("SQL that is true for the message that ends a load. That message is not loaded as a row."),
      count: z
        .string()
        .optional()
        .describe(
          "That message's column with the load's row count. Without it, every partition must carry such a message.",
        ),
    })
    .optional()
    .describe("Topics: how the end of a load is marked."),
});

export type SourceSettings = z.output<typeof sourceSettings>;

/** True if the columns that the flow names are not the source's own. */
export function replacesColumns({ select, kafka_columns }: SourceSettings): boolean {
  return kafka_columns === true || (select !== undefined && !select.includes("*"));
}

/** False for topics and dumps of topics. */
export function filesAreLoads({ files, delta, format }: SourceSettings): boolean {
  return (files ?? delta) !== undefined && format !== "kcat";
}
