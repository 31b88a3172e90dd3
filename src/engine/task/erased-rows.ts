import { outcomeOf } from "../../errors.js";
import { tableColumns } from "../../flow/columns/layout.js";
import { RAW_FLAG } from "../../flow/headers.js";
import { keyOf } from "../../flow/keys.js";
import { parseJson, tryParseJson } from "../../values/json-reader.js";
import { isRow, type Row } from "../../values/value.js";
import type { Undecoded } from "../inbox.js";
import { businessColumns, flagsOf, isMarkerOrigin, originOf, schemaIdOf, undecodedOf } from "../read-back.js";
import { cellJoiner } from "../tables/cells.js";
import type { TableEvent } from "../tables/event.js";
import { businessKeyOf } from "../tables/key-filter.js";
import type { FlowContext } from "./work.js";

/** True for a row of bronze or quarantine that an erasure covers, whatever the flow's key was at the time. */
export async function isErasedRow(context: FlowContext, { key, value, message }: TableEvent): Promise<boolean> {
  const { control, manifest, compiled } = context;
  const origin = value === null ? undefined : originOf(message);
  if (value === null || origin === undefined || isMarkerOrigin(origin)) {
    return false;
  }
  const cells = businessKeyOf(key);
  const keyUnder = (columns: readonly string[]): string => {
    if (columns.every((name) => cells.has(name))) {
      return cellJoiner(columns)(columns.map((name) => cells.get(name) as string));
    }
    const schema = control.schemas.schemaOf(schemaIdOf(message));
    const row = businessColumns(parseJson(value) as Row, tableColumns(manifest.columns, "bronze"), schema);
    return keyOf(compiled.renames.first.row(row), columns);
  };
  if (control.forgottenOf(manifest.flow).covers(origin, keyUnder)) {
    return true;
  }
  if (!flagsOf(message).includes(RAW_FLAG)) {
    return false;
  }
  const input = undecodedOf(origin, JSON.parse(value));
  await compiled.sources[origin.source]?.decoder.prepare(input.raw === undefined ? [] : [input.raw]);
  return isErasedMessage(context, input);
}

/** True for a message that gave no record, yet shows an erased key: in its rows, or else as JSON in its key or value. */
export function isErasedMessage({ control, manifest, compiled }: FlowContext, { at, raw, part }: Undecoded): boolean {
  const forgotten = control.forgottenOf(manifest.flow);
  if (raw === undefined || forgotten.all.length === 0) {
    return false;
  }
  const isErased = (row: Row): boolean =>
    forgotten.covers(at, (columns) => keyOf(compiled.renames.first.row(row), columns));
  const changes = outcomeOf(() => compiled.sources[at.source]?.decoder.decode(raw));
  if (Array.isArray(changes) && changes.length > 0) {
    // Its other changes may be those of other keys, which must not be lost.
    return changes.every(({ row }, index) => index !== (part ?? index) || isErased(row));
  }
  return [raw.key, raw.value].some((bytes) => {
    const json = tryParseJson(String(bytes));
    return isRow(json) && isErased(isRow(json.payload) ? json.payload : json);
  });
}
