import type { Envelope } from "./envelope.js";

/** Plain rows. */
export const none: Envelope = {
  name: "none",
  tombstoneDeletes: true,
  recognizes: () => false,
  unwrap: (row) => [{ operation: "upsert", code: "", row }],
  rowFields: (fields) => fields,
};
