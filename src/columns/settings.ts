import { z } from "zod";

export const columnSettings = z.strictObject({
  preset: z
    .enum(["sys", "sparksneeze", "deltavault", "databricks", "dbt"])
    .optional()
    .describe("The convention to start from."),
});

export type ColumnSettings = z.output<typeof columnSettings>;
