import { z } from "zod";

export const catalogSettings = z.strictObject({
  self_approval: z.boolean().default(false).describe("Lets authors approve and reject their own versions."),
  version_column: z
    .boolean()
    .default(true)
    .describe("Adds the role `spec_version` to the system columns of flows that run from the catalog."),
});

export type CatalogSettings = z.output<typeof catalogSettings>;
