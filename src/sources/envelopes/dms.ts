import type { Row } from "../../values/value.js";
import type { Envelope, EnvelopeEvent } from "./envelope.js";
import {
  opaquePosition,
  qualifiedName,
  requiredRow,
  rowIn,
  timeIn,
  unknownOperation,
  withoutColumns,
} from "./parts.js";

const BEFORE_PREFIX = "BI_";

/** AWS Database Migration Service: `{data, metadata}`. */
export const dms: Envelope = {
  name: "dms",
  recognizes: (message) => typeof rowIn(message.metadata)?.["record-type"] === "string",
  unwrap,
  keyRow: () => undefined,

  table(message) {
    const metadata = rowIn(message.metadata);
    return qualifiedName(metadata?.["schema-name"], metadata?.["table-name"]);
  },
};

function unwrap(message: Row): readonly EnvelopeEvent[] | undefined {
  const metadata = rowIn(message.metadata);
  const code = metadata?.operation;
  if (metadata?.["record-type"] === "control") {
    return [];
  }
  if (metadata === undefined || typeof code !== "string") {
    return undefined;
  }
  const time = timeIn(metadata.timestamp, "millis");
  const position = opaquePosition(metadata["stream-position"]);
  if (code !== "load" && code !== "insert" && code !== "update" && code !== "delete") {
    throw unknownOperation("metadata.operation", code);
  }
  const data = requiredRow(message.data, "data");
  const row = withoutColumns(data, (name) => name.startsWith(BEFORE_PREFIX));
  const before = code === "update" ? (beforeImage(data) ?? rowIn(message["before-image"])) : undefined;
  const operation = code === "delete" ? "delete" : "upsert";
  return [{ operation, code, row, inserts: code === "insert", before, time, position }];
}

function beforeImage(data: Row): Row | undefined {
  const columns = Object.entries(data).filter(([name]) => name.startsWith(BEFORE_PREFIX));
  if (columns.length === 0) {
    return undefined;
  }
  return Object.fromEntries(columns.map(([name, value]) => [name.slice(BEFORE_PREFIX.length), value]));
}
