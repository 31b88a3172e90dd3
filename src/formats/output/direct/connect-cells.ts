import { toJson } from "../../../values/json-writer.js";
import type { DataType } from "../../../values/schema.js";
import { fitsInteger } from "../../../values/types.js";
import { epochDaysIn, epochSecondsIn } from "../../time-bytes.js";
import { hasNotFinite, schemaOf, toPayload } from "../connect-schema.js";
import { bytesOfInteger, type Cell } from "./cell.js";

const decimalBytes: Buffer = Buffer.alloc(6);

/** Whether the payload has the very bytes of a value that is not null. */
export function staysAsItIs(cell: Cell, type: DataType): boolean {
  switch (type.kind) {
    case "string":
      return cell.isPlainText();
    case "timestamp":
      return !Number.isNaN(epochSecondsIn(cell.bytes, cell.start, cell.end));
    case "boolean":
      return cell.isBoolean();
    case "int":
    case "bigint":
      return fitsInteger(cell.integer(), type);
    case "array":
      return cell.isEmptyArray();
    default:
      return false;
  }
}

/** The JSON of any other value. Undefined if it does not fit the type. */
export function payloadText(cell: Cell, type: DataType): string | undefined {
  if (type.kind === "double" || type.kind === "date") {
    const number = type.kind === "double" ? cell.double() : epochDaysIn(cell.bytes, cell.start, cell.end);
    if (!Number.isNaN(number)) {
      return String(number);
    }
  } else if (type.kind === "decimal") {
    const unscaled = cell.unscaled(type);
    if (!Number.isNaN(unscaled)) {
      const end = decimalBytes.writeIntBE(unscaled, 0, bytesOfInteger(unscaled));
      return `"${decimalBytes.toString("base64", 0, end)}"`;
    }
  }
  const value = cell.fitted(type);
  return value === undefined || hasNotFinite(value) ? undefined : toJson(toPayload(value, schemaOf(type)));
}
