import type { Row } from "../../values/value.js";
import type { Envelope, EnvelopeEvent } from "./envelope.js";
import {
  namesIn,
  nestedFields,
  opaquePosition,
  qualifiedName,
  requiredRow,
  rowIn,
  timeIn,
  unknownOperation,
} from "./parts.js";

/** Oracle GoldenGate's operation format: `{table, op_type, op_ts, pos, before, after}`. */
export const goldengate: Envelope = {
  name: "goldengate",
  recognizes: (message) =>
    typeof message.op_type === "string" &&
    message.op_ts !== undefined &&
    (rowIn(message.after) ?? rowIn(message.before)) !== undefined,
  unwrap,
  rowFields: (fields) => nestedFields(fields, "after", "before"),
  table: (message) => qualifiedName(message.table),
  keyRow: () => undefined,
};

function unwrap(message: Row): readonly EnvelopeEvent[] | undefined {
  const code = message.op_type;
  if (typeof code !== "string") {
    return undefined;
  }
  const image = rowIn(message.before);
  const before = image === undefined || Object.keys(image).length === 0 ? undefined : image;
  const common = {
    code,
    keyColumns: namesIn(message.primary_keys),
    time: timeIn(message.op_ts, "millis"),
    position: opaquePosition(message.pos),
  };
  switch (code) {
    case "I":
      return [{ ...common, operation: "upsert", row: requiredRow(message.after, "after"), inserts: true }];
    case "U":
      // A column that `after` leaves out did not change: one that became null is there, as null.
      return [{ ...common, operation: "upsert", row: { ...before, ...requiredRow(message.after, "after") }, before }];
    case "D":
      return [{ ...common, operation: "delete", row: { ...(before ?? rowIn(message.after)) }, before }];
    case "T":
      return [{ ...common, operation: "truncate", row: {} }];
    default:
      throw unknownOperation("op_type", code);
  }
}
