import type { Coordinates } from "../../flow/records/delivery.js";
import { isKeyedByRow } from "../../flow/records/row-key.js";
import type { Flow } from "../../flow/topology/plan.js";
import type { RawInput } from "../../formats/input/format.js";
import { arrivalAtPosition } from "../../history/places.js";
import type { Change } from "../../sources/change.js";
import { needsEscape } from "../../values/json-writer.js";
import type { Work } from "./work.js";

export function hasPartitions({ context }: Work, sourceIndex: number): boolean {
  const source = context.compiled.flow.sources[sourceIndex];
  return source?.topic === undefined ? source?.format === "kcat" : context.partitionCount(source.topic) > 1;
}

/**
 * A producer scatters messages without a key over the partitions, many in each millisecond. Only their positions can
 * then tell the order of one row's changes.
 */
export function inLogOrder(
  work: Work,
  at: Coordinates,
  { position, operation }: Change,
  raw: () => RawInput | undefined,
): Coordinates {
  // An arrival is stored without escapes.
  const isUsable = position !== undefined && at.load === undefined && !needsEscape(position);
  // A truncate never has a key, and is placed by its position anyway.
  const isScattered = isUsable && operation !== "truncate" && hasPartitions(work, at.source) && raw()?.key === null;
  return isScattered && ordersByPosition(work.context.compiled.flow, at.source)
    ? { ...at, arrival: arrivalAtPosition(at.arrival, at.source, position) }
    : at;
}

/** A dump may be of one partition, whose order is exact, or may merely have left the keys out. */
function ordersByPosition(flow: Flow, sourceIndex: number): boolean {
  return flow.decoding >= 2 && (flow.sources[sourceIndex]?.topic !== undefined || isKeyedByRow(flow));
}
