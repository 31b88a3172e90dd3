import type { Row } from "../../values/value.js";
import type { Envelope, EnvelopeEvent } from "./envelope.js";
import { namesIn, qualifiedName, requiredRow, rowIn, timeIn, unknownOperation } from "./parts.js";

const CARRIES_NO_ROW =
  /^(?:CREATE|ALTER|ERASE|QUERY|RENAME|CINDEX|DINDEX|GTID|XACOMMIT|XAROLLBACK|MHEARTBEAT|TIDB_WATERMARK)$/;

/** Canal's flat messages: `{type, isDdl, data: [...], old: [...]}`. Their `id` counts batches, and is no position. */
export const canal: Envelope = {
  name: "canal",
  recognizes: (message) => typeof message.isDdl === "boolean" && typeof message.type === "string",
  unwrap,
  table: (message) => qualifiedName(message.database, message.table),
  keyRow: () => undefined,
};

function unwrap(message: Row): readonly EnvelopeEvent[] | undefined {
  const { type: code, data, old, isDdl } = message;
  if (typeof code !== "string" || !(typeof isDdl === "boolean" || Array.isArray(data))) {
    return undefined;
  }
  const time = timeIn(message.es, "millis");
  if (code === "TRUNCATE") {
    return [{ operation: "truncate", code, row: {}, time }];
  }
  if (isDdl === true || CARRIES_NO_ROW.test(code)) {
    return [];
  }
  if (code !== "INSERT" && code !== "INIT" && code !== "UPDATE" && code !== "DELETE") {
    throw unknownOperation("type", code);
  }
  const operation = code === "DELETE" ? "delete" : "upsert";
  const hasBefore = code === "UPDATE" || code === "DELETE";
  const keyColumns = namesIn(message.pkNames);
  const rows = Array.isArray(data) ? data : [data];
  // If `old` has fewer rows than `data`, nothing says which old values belong to which row.
  const oldRows = Array.isArray(old) && old.length === rows.length ? old : [];
  return rows.map((item, index): EnvelopeEvent => {
    const row = requiredRow(item, "data");
    const before = hasBefore ? { ...row, ...rowIn(oldRows[index]) } : undefined;
    const oldColumns = Object.keys(rowIn(oldRows[index]) ?? {});
    return { operation, code, row, inserts: code === "INSERT", before, oldColumns, keyColumns, time };
  });
}
