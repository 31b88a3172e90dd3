import { z } from "zod";

export const outputSettings = z.strictObject({
  format: z
    .enum(["json", "avro", "connect-json"])
    .default("json")
    .describe("How bronze and silver messages are written. `avro` needs `kafka.schema_registry`."),
});

export type OutputSettings = z.output<typeof outputSettings>;
export type OutputFormat = OutputSettings["format"];
