import type { Row } from "../../values/value.js";

/** True for a transaction's boundary or a change of schema, which a router may put among a table's rows. */
export function isNotice(message: Row): boolean {
  if (message.status === "BEGIN" || message.status === "END") {
    return message.event_count !== undefined && message.data_collections !== undefined;
  }
  return Array.isArray(message.tableChanges) && message.ddl !== undefined && message.source !== undefined;
}

export function isHeartbeat(message: Row): boolean {
  return message.ts_ms !== undefined && Object.keys(message).length === 1;
}
