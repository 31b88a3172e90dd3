import { DIGIT_BITS, FIELD_BASE, LAST_DIGIT, present } from "../../state/fields.js";
import { KINDS, NEW_ENTRY, NO_ROW } from "../../state/frame-codec.js";
import { FORMAT_2 } from "../../state/head-codec.js";
import type { Nodes } from "../../state/nodes.js";
import { completed, type Reference, TEMPORARY } from "../../state/row-slots.js";
import { bytes, EMPTY, NO_SPAN, putText, type Span, spanOf, textOf } from "../bytes/scratch.js";
import { afterUnits } from "../bytes/units.js";
import {
  type FlatEntry,
  type FlatFrame,
  type FlatRow,
  type FlatSlot,
  type FlatTable,
  type FlatVersion,
  type Tail,
  UNCOUNTED,
} from "./flat.js";
import { readOrigin } from "./origin.js";

export const UPSERT_KIND: number = KINDS.indexOf("upsert");
export const DELETE_KIND: number = KINDS.indexOf("delete");
/** A frame's flags if it is valid, has a latest record, and counts no copies. */
export const VALID_FRAME: number = 1 | 4;
export const OWN_ENTRY = 1;
/** A table's flags are at least this if its version was numbered, while the flow had `transaction_order`. */
const FIRST_STEP = 8;
const SMALL_BITS = 30;

/** Thrown where the state holds what only the general path knows, such as a finding or a truncate. */
export class UnusualTailError extends Error {}

const NO_ENTRIES: readonly FlatEntry[] = [];
const UNUSUAL: UnusualTailError = new UnusualTailError();

/** Reads the fields that `readHead`, `readSlots` and `readFrame` read, in their order, from the scratch buffer. */
export class TailReader {
  private at = 0;
  private end = 0;
  private slots: FlatSlot[] = [];
  private entries: readonly FlatEntry[] = NO_ENTRIES;

  constructor(private readonly nodes: Pick<Nodes, "homeOf">) {}

  /** Throws `UnusualTailError`. */
  read(start: number, end: number): Tail {
    this.at = start;
    this.end = end;
    this.expect(FORMAT_2);
    const id = this.count();
    const horizonId = this.count();
    const newest = this.textOr(NO_SPAN);
    const newestPlace = this.textOr(NO_SPAN);
    const newestDependent = this.text();
    const highestPosition = this.textOr(NO_SPAN);
    const size = this.count();
    const markersMet = this.count();
    this.expectNothing();
    const pruned = horizonId === 0 ? EMPTY : this.text();
    const links = this.links();
    this.readSlots();
    const frame = this.frame();
    const { origin, place } = frame.entry;
    return {
      id,
      horizonId,
      newest: newest === NO_SPAN ? origin.arrival : newest,
      newestPlace: newestPlace === NO_SPAN ? place : newestPlace,
      newestDependent,
      highestPosition: highestPosition === NO_SPAN ? origin.logPosition : highestPosition,
      size,
      markersMet,
      pruned,
      links,
      slots: this.slots,
      frame,
    };
  }

  private links(): number[] {
    const links: number[] = new Array(this.listLength());
    for (let index = 0; index < links.length; index++) {
      links[index] = this.count();
    }
    return links;
  }

  private readSlots(): void {
    this.slots = new Array(this.listLength());
    for (let index = 0; index < this.slots.length; index++) {
      const schemaId = this.text();
      const frameId = this.count();
      const reference = frameId > TEMPORARY ? this.reference(frameId) : undefined;
      const wholeUnits = reference === undefined ? 0 : this.count();
      const storedUnits = this.count();
      let members = this.take(storedUnits);
      if (reference !== undefined && storedUnits < wholeUnits) {
        members = putText(completed(textOf(members), wholeUnits, reference, this.nodes.homeOf(reference)));
      }
      const row = { members, units: Math.max(storedUnits, wholeUnits), schemaId, columnCount: UNCOUNTED };
      this.slots[index] = { row, reference, isTemporary: frameId === TEMPORARY };
    }
  }

  private reference(frameId: number): Reference {
    return { frameId, slot: this.count(), prefixLength: this.count(), suffixLength: this.count() };
  }

  private frame(): FlatFrame {
    this.entries = NO_ENTRIES;
    const entry = this.entry();
    this.expect(VALID_FRAME);
    this.expectNothing();
    const highestPosition = this.textOr(entry.origin.logPosition);
    this.expect(OWN_ENTRY);
    const modifiedAt = this.textOr(entry.time);
    const flags = this.count();
    this.expectNothing();
    const tables = this.at < this.end ? [this.table(entry)] : [];
    while (this.at < this.end) {
      tables.push(this.table(entry));
    }
    return { entry, highestPosition, modifiedAt, atFirstPlace: (flags & 1) !== 0, inserted: (flags & 2) !== 0, tables };
  }

  private entry(): FlatEntry {
    const reference = this.count();
    if (reference !== NEW_ENTRY) {
      return present(this.entries[reference - 1]);
    }
    const origin = readOrigin(this.text());
    const kind = this.count();
    if (origin === undefined || (kind !== UPSERT_KIND && kind !== DELETE_KIND)) {
      throw UNUSUAL;
    }
    const placing = this.count();
    const place = this.textOr(origin.arrival);
    const tieBreak = this.textOr(origin.arrival);
    const row = present(this.row());
    const content = this.text();
    const time = this.textOr(origin.committedAt);
    const createdAt = this.text();
    const stamp = this.text();
    this.expectNothing();
    this.expectNothing();
    const revision = this.count();
    const validatedAtMs = this.hugeCount();
    const runId = this.text();
    const isDelete = kind === DELETE_KIND;
    const entry: FlatEntry = {
      origin,
      isDelete,
      placing,
      place,
      tieBreak,
      row,
      content,
      time,
      createdAt,
      stamp,
      revision,
      validatedAtMs,
      runId,
    };
    this.entries = this.entries === NO_ENTRIES ? [entry] : [...this.entries, entry];
    return entry;
  }

  private table(entry: FlatEntry): FlatTable {
    const flags = this.count();
    if (flags >= FIRST_STEP) {
      throw UNUSUAL;
    }
    const open = flags & 1 ? this.version() : undefined;
    const boundary = this.textOr(open === undefined ? entry.time : open.from);
    const content = this.textOr(entry.content);
    const sent = this.row();
    this.expect(NO_ROW);
    this.expectNothing();
    return { open, boundary, content, placeTaken: (flags & 2) !== 0, sent };
  }

  private version(): FlatVersion {
    const entry = this.entry();
    const place = this.textOr(entry.place);
    const from = this.textOr(entry.time);
    const tracked = this.textOr(entry.content);
    const modifiedAt = this.textOr(entry.time);
    const row = present(this.row());
    this.expectNothing();
    this.expectNothing();
    const flags = this.count();
    const isFirst = (flags & 1) !== 0;
    return {
      entry,
      place,
      from,
      tracked,
      modifiedAt,
      row,
      isFirst,
      inserted: (flags & 2) !== 0,
      raised: (flags & 4) !== 0,
    };
  }

  private row(): FlatRow | undefined {
    const number = this.count();
    return number === NO_ROW ? undefined : present(this.slots[number - 1]).row;
  }

  /** For a list that is empty, or a flag that is not set. */
  private expectNothing(): void {
    this.expect(0);
  }

  private expect(count: number): void {
    if (bytes[this.at++] !== LAST_DIGIT + count) {
      throw UNUSUAL;
    }
  }

  private listLength(): number {
    const length = this.count();
    if (length > this.end - this.at) {
      throw UNUSUAL;
    }
    return length;
  }

  private count(): number {
    const first = bytes[this.at] as number;
    if (first < LAST_DIGIT) {
      return this.longCount();
    }
    this.at++;
    return first - LAST_DIGIT;
  }

  /** Kept apart from those that 30 bits do not hold, whose arithmetic would make doubles of all counts. */
  private longCount(): number {
    const start = this.at;
    let value = 0;
    for (let shift = 0; shift < SMALL_BITS && this.at < this.end; shift += DIGIT_BITS) {
      const code = bytes[this.at++] as number;
      value |= (code & (FIELD_BASE - 1)) << shift;
      if (code >= LAST_DIGIT) {
        return value;
      }
    }
    this.at = start;
    return this.hugeCount();
  }

  private hugeCount(): number {
    let value = 0;
    for (let weight = 1; this.at < this.end; weight *= FIELD_BASE) {
      const code = bytes[this.at++] as number;
      value += (code & (FIELD_BASE - 1)) * weight;
      if (code >= LAST_DIGIT) {
        return value;
      }
    }
    throw UNUSUAL;
  }

  private text(): Span {
    return this.take(this.count());
  }

  private textOr(usual: Span): Span {
    const count = this.count();
    return count === 0 ? usual : this.take(count - 1);
  }

  private take(units: number): Span {
    if (this.at + units > this.end) {
      throw UNUSUAL;
    }
    const start = this.at;
    this.at = afterUnits(start, units);
    return units === 0 ? EMPTY : spanOf(start, this.at);
  }
}
