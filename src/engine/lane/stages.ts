import { isImageOf } from "../../flow/records/before-images.js";
import { orderOf, type Place } from "../../history/places.js";
import { identityOf } from "../../history/redelivery.js";
import type { Rules } from "../../history/rules.js";
import { StoredRow } from "../../values/stored-row.js";
import type { Row } from "../../values/value.js";
import type { Key } from "../state/key-bytes.js";
import { decodeOrigin } from "../state/origin-codec.js";
import { linksAfter, noteKeyOf } from "../state/stored-timeline.js";
import { advanceClock, noteCommitTime } from "../task/clock.js";
import type { StoredMarkers } from "../task/markers.js";
import type { OpenKeys } from "../task/open-keys.js";
import type { Publisher } from "../task/publisher.js";
import type { Work } from "../task/work.js";
import { HighestText } from "./bytes/highest-text.js";
import { areEqual, EMPTY, endWordOf, lengthOf, putText, requireRoom, scratch, textOf } from "./bytes/scratch.js";
import { advance } from "./history/advance.js";
import type { FlatEntry, FlatFrame, FlatRow, FlatSlot, FlatView, Tail } from "./history/flat.js";
import { endOwnLoad, isBeyond } from "./history/markers.js";
import { FOLLOWS_PLACING, placeAtEnd } from "./history/placement.js";
import { TailReader } from "./history/read-tail.js";
import { countColumns, flatRowOf } from "./history/rows.js";
import { slotsFor } from "./history/slots.js";
import { putHead, putNode } from "./history/write-tail.js";
import { Events, type Prepared } from "./output/events.js";
import type { Exit, LaneRecord } from "./record.js";

export interface LaneNeighbours {
  readonly keys: OpenKeys;
  readonly markers: StoredMarkers;
  readonly publisher: Publisher;
}

/** One record on its way. Each stage adds to it. */
export class Passage {
  /** Where its key's head and last node lie. They are equal for a new key. */
  tailStart = 0;
  tailEnd = 0;
  tail: Tail | undefined = undefined;
  frame: FlatFrame | undefined = undefined;
  slots: readonly FlatSlot[] = NO_SLOTS;
  prepared: Prepared | undefined = undefined;
  readonly keyEndWord: number;

  constructor(
    readonly record: LaneRecord,
    /** Its place in its run. */
    readonly index: number,
  ) {
    this.keyEndWord = endWordOf(record.key);
  }
}

const NO_VIEWS: readonly FlatView[] = [];
const NO_LINKS: readonly number[] = [];
const NO_SLOTS: readonly FlatSlot[] = [];

/** What the lane does with a record, in this order. Only the last two stages change anything, and they cannot refuse. */
export class Stages {
  private readonly reader: TailReader;
  private readonly events: Events;
  private readonly newestCommit = new HighestText();

  constructor(
    private readonly work: Work,
    private readonly neighbours: LaneNeighbours,
  ) {
    this.reader = new TailReader(work.nodes);
    this.events = new Events(work, neighbours.publisher);
  }

  readonly fetch = (passage: Passage): Exit | undefined => {
    const { stateKey } = passage.record;
    if (this.neighbours.keys.waits(stateKey)) {
      return "order";
    }
    passage.tailStart = scratch.length;
    this.putTail(stateKey);
    passage.tailEnd = scratch.length;
    return undefined;
  };

  readonly read = (passage: Passage): Exit | undefined => {
    passage.tail =
      passage.tailEnd > passage.tailStart ? this.reader.read(passage.tailStart, passage.tailEnd) : undefined;
    return undefined;
  };

  readonly advance = (passage: Passage): Exit | undefined => {
    const { record, tail } = passage;
    const rules = this.work.revisions.rulesFor(record.keyColumns);
    const entry = placeAtEnd(record.entry, tail, rules);
    if (entry === undefined || !isBeyond(this.neighbours.markers.markers.reach, entry)) {
      return "order";
    }
    const objection = tail && this.objectionTo(record, tail, rules);
    if (objection !== undefined) {
      return objection;
    }
    const views = entry.isDelete ? NO_VIEWS : this.viewsOf(record, rules);
    if (views === undefined) {
      return "findings";
    }
    passage.frame = advance(rules, tail?.frame, entry, views);
    passage.slots = slotsFor(passage.frame, tail);
    return undefined;
  };

  readonly prepare = (passage: Passage): Exit | undefined => {
    const { key, keyColumns } = passage.record;
    const { silver } = this.work.revisions.rulesFor(keyColumns);
    passage.prepared = this.events.prepare(key, silver, passage.tail?.frame, passage.frame as FlatFrame);
    return this.needsPadding(passage.prepared, keyColumns) ? "columns" : undefined;
  };

  store({ record, tail: earlier, slots, frame: own }: Passage): void {
    const frame = own as FlatFrame;
    const { nodes } = this.work;
    const { origin, place, placing } = frame.entry;
    const follows = placing === FOLLOWS_PLACING;
    if (lengthOf(origin.position) > 0 && (follows || (earlier && areEqual(earlier.frame.entry.place, place)))) {
      this.noteOriginal(record.stateKey, frame.entry);
    }
    const tail: Tail = {
      id: nodes.newId(slots.reduce((sum, { row }) => sum + row.units, 0)),
      horizonId: earlier?.horizonId ?? 0,
      newest: origin.arrival,
      newestPlace: place,
      newestDependent: follows ? origin.arrival : (earlier?.newestDependent ?? EMPTY),
      highestPosition: lengthOf(origin.logPosition) > 0 ? origin.logPosition : (earlier?.highestPosition ?? EMPTY),
      size: (earlier?.size ?? 0) + 1,
      markersMet: this.neighbours.markers.count,
      pruned: earlier?.pruned ?? EMPTY,
      links: earlier === undefined ? NO_LINKS : linksAfter(earlier),
      slots,
      frame,
    };
    nodes.census.keys += earlier === undefined ? 1 : 0;
    const headStart = scratch.length;
    putHead(tail);
    const nodeStart = scratch.length;
    putNode(tail, true);
    nodes.heads.put(record.stateKey, scratch, headStart, nodeStart, false);
    if (slots.some(({ reference }) => reference !== undefined)) {
      scratch.length = nodeStart;
      putNode(tail, false);
    }
    nodes.putNode(tail.id, scratch, nodeStart);
    scratch.length = headStart;
  }

  publish({ record, prepared }: Passage): void {
    const { origin } = record.entry;
    this.events.publish(record.key, prepared as Prepared);
    advanceClock(this.work, origin.receivedAtMs);
    this.newestCommit.raiseTo(origin.committedAt);
  }

  /** Must come before each commit. */
  settle(): void {
    noteCommitTime(this.work.batch, this.newestCommit.take());
  }

  /** True if the markers that are being swept over the keys mean nothing to this one. */
  isSpared(key: string): boolean {
    const { keys, markers } = this.neighbours;
    const start = scratch.length;
    this.putTail(key);
    const tail = keys.waits(key) || scratch.length === start ? undefined : this.reader.read(start, scratch.length);
    return tail !== undefined && endOwnLoad(markers.unmetAfter(tail.markersMet), tail.frame.entry);
  }

  /** No search would find it when it is delivered again. */
  private noteOriginal(key: Key, { origin: flat, isDelete, row, place }: FlatEntry): void {
    const origin = decodeOrigin(textOf(flat.text));
    const identity = identityOf({ origin, kind: isDelete ? "delete" : "upsert", row: this.storedRowOf(row) });
    this.work.state.put(noteKeyOf(key.toString(), identity), orderOf(textOf(place) as Place, origin.arrival));
  }

  private storedRowOf(row: FlatRow): StoredRow {
    return new StoredRow(textOf(row.members), this.events.schemaOf(row));
  }

  private putTail(key: Key): void {
    requireRoom(0);
    const found = this.work.nodes.appendTail(scratch, key);
    if (typeof found === "string") {
      requireRoom(found.length);
      scratch.utf8(found);
    }
  }

  private objectionTo({ image }: LaneRecord, tail: Tail, rules: Rules): Exit | undefined {
    const last = tail.frame.entry;
    const { markers } = this.neighbours;
    const hasMetAll = tail.markersMet === markers.count || endOwnLoad(markers.unmetAfter(tail.markersMet), last);
    if (!hasMetAll || tail.frame.tables.length !== rules.silver.length) {
      return "history";
    }
    return image === undefined || last.isDelete || this.showsRow(image, last.row) ? undefined : "before_image";
  }

  private showsRow(image: FlatRow | (() => Row), row: FlatRow): boolean {
    if (typeof image === "function") {
      return isImageOf(image(), this.storedRowOf(row));
    }
    const isSame = areEqual(image.members, row.members) && areEqual(image.schemaId, row.schemaId);
    row.columnCount = isSame ? image.columnCount : row.columnCount;
    return isSame;
  }

  /** Undefined if a table has something against the record. */
  private viewsOf({ entry, checked }: LaneRecord, { silver }: Rules): FlatView[] | undefined {
    const views: FlatView[] = new Array(silver.length);
    for (let index = 0; index < silver.length; index++) {
      const view = checked && silver[index]?.view(checked, checked.row, checked.content);
      if (view === undefined) {
        views[index] = { row: entry.row, tracked: entry.content };
      } else if (view.kind !== "outside" && view.findings.length > 0) {
        return undefined;
      } else if (view.kind === "shown") {
        const row = view.row === checked?.row ? entry.row : flatRowOf(view.row, this.work.context.control.schemas);
        views[index] = { row, tracked: view.tracked === checked?.content ? entry.content : putText(view.tracked) };
      } else {
        views[index] = view.kind === "outside" ? "outside" : "skipped";
      }
    }
    return views;
  }

  private needsPadding({ silver }: Prepared, keyColumns: readonly string[]): boolean {
    const { revisions, columns } = this.work;
    for (const { table, version } of silver) {
      const width = revisions.paddingOf(table, version.entry, columns.list).fullWidth(() => keyColumns);
      if (width !== undefined && width !== countColumns(version.row)) {
        return true;
      }
    }
    return false;
  }
}
