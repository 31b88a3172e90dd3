import { decodeOrigin } from "../../../engine/state/origin-codec.js";
import { sortableCell } from "../../../engine/tables/as-of.js";
import { splitCells } from "../../../engine/tables/cells.js";
import { DELETED_FLAG, FATAL_FLAG, RECORD_ID_KEY } from "../../../flow/headers.js";
import { isChangeFeed } from "../../../flow/records/content.js";
import type { Flow } from "../../../flow/topology/plan.js";
import { AFTER, type Origin, orderOf } from "../../../history/entry.js";
import { findEnvelope } from "../../../sources/envelopes/registry.js";
import { xxh64 } from "../../../values/hash.js";
import type { IndexedRow } from "../index/rows.js";
import type { TableIndex } from "../index/table-index.js";
import type { Cells, RowReader } from "../row-reader.js";
import { byOrder, idIn, newestOf } from "./newest.js";

/** A bronze row without its columns, at the place that the engine gave it. */
export interface PlacedRecord {
  readonly address: string;
  readonly id: string;
  readonly place: string;
  readonly order: string;
  readonly isRedelivery: boolean;
  readonly isValidDelete: boolean;
}

interface Arrived extends Pick<PlacedRecord, "address" | "id" | "order" | "isValidDelete"> {
  /** Undefined for a record that follows the one that arrived before it. */
  readonly ownPlace: string | undefined;
  /** What a redelivery shares with its original. */
  readonly identity: string | undefined;
}

/**
 * A key's records in the order of its history. No message holds a record's place, so it is worked out again from the
 * origin and the sequence columns, which every preset has. A version's id is a hash of its first place.
 */
export async function placedRecords(
  index: TableIndex,
  reader: RowReader,
  flow: Flow,
  key: string,
  beginsVersion: (place: string) => boolean,
): Promise<{ records: PlacedRecord[]; isCut: boolean }> {
  const { items, isCut } = await newestOf(index.rowsOf(key), (address, row) => arrivedOf(address, row, reader, flow));
  const originals = new Map<string | undefined, PlacedRecord>();
  let newestPlace = "!";
  const records = items.map(({ order: arrival, ownPlace, identity, ...rest }): PlacedRecord => {
    const place = ownPlace ?? newestPlace.split(AFTER)[0] + AFTER + arrival;
    const original = identity === undefined ? undefined : originals.get(identity);
    // A whole transaction can share one position, so a twin that begins a version of its own was a new change.
    if (original !== undefined && (original.place === place || !beginsVersion(place))) {
      return { ...rest, place: original.place, order: original.order + arrival, isRedelivery: true };
    }
    const record = { ...rest, place, order: orderOf(place, arrival), isRedelivery: false };
    originals.set(identity, record);
    newestPlace = place;
    return record;
  });
  return { records: records.sort(byOrder), isCut };
}

function arrivedOf(address: string, row: IndexedRow, reader: RowReader, flow: Flow): Arrived {
  const origin = decodeOrigin(row.origin);
  const cells = reader.businessCells(splitCells(row.value));
  const isDelete = row.flags.includes(DELETED_FLAG);
  const { source, position, committedAt, code } = origin;
  return {
    address,
    id: idIn(row, RECORD_ID_KEY),
    order: origin.arrival,
    ownPlace: ownPlaceOf(origin, cells, flow),
    identity: position && xxh64(JSON.stringify([source, position, committedAt, code, isDelete ? [] : [...cells]])),
    isValidDelete: isDelete && !row.flags.includes(FATAL_FLAG),
  };
}

function ownPlaceOf(origin: Origin, cells: Cells, flow: Flow): string | undefined {
  if (flow.sequence_by !== undefined) {
    const own = origin.markerRow === undefined ? cells : splitCells(`{${origin.markerRow}}`);
    const parts = flow.sequence_by.map((name) => sortableCell(own.get(name)));
    const hasOwnColumns = origin.operation === "upsert" || origin.markerRow !== undefined;
    return hasOwnColumns && !parts.includes(undefined) ? parts.join("") : undefined;
  }
  const source = flow.sources[origin.source];
  if (source?.extract === "full" || !isChangeFeed(flow)) {
    return origin.load?.place ?? origin.arrival;
  }
  return (findEnvelope(source?.envelope ?? "")?.ordersByPosition ? origin.position : undefined) ?? origin.arrival;
}
