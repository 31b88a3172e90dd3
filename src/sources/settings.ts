import { z } from "zod";

export const sourceSettings = z.strictObject({
  topic: z.string().min(1).optional().describe("The Kafka topic to read."),
  files: z.string().min(1).optional().describe("A glob of files to read, relative to the topology file."),
  flow: z.string().min(1).optional().describe("Another flow's table to read, as `FLOW.LAYER`."),
  format: z
    .enum(["json", "avro", "csv", "parquet", "kcat"])
    .optional()
    .describe("For files, by extension; for topics, `json`."),
  envelope: z.string().default("none").describe("The change feed's envelope."),
  name: z.string().optional().describe("Shown in `sys_source_name`. By default the topic, the glob or the table."),
  schema: z.string().optional().describe("Column types, as Spark DDL."),
  dated_names: z
    .boolean()
    .default(false)
    .describe("A load's time is the date or date-time in its file's name or its id."),
  extract: z
    .enum(["changes", "full"])
    .default("changes")
    .describe("With `full`, a key that a complete load lacks is deleted."),
  min_extract_ratio: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe("A full extract with fewer rows than this share of the one before deletes nothing."),
  load_id: z.string().optional().describe("Topics: the column that names each message's load, or `header:NAME`."),
  load_end: z
    .strictObject({
      when: z.string().describe("SQL that is true for the message that ends a load. That message is no row."),
      count: z
        .string()
        .optional()
        .describe("The marker's column with the load's row count. Without it, every partition must carry a marker."),
    })
    .optional()
    .describe("Topics: how the end of a load is marked."),
});

export type SourceSettings = z.output<typeof sourceSettings>;
