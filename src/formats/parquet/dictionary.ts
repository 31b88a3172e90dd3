import { ByteWriter } from "../../values/byte-writer.js";
import { appendCell, type Cells, hashAt, NULL_CELL, sizeAt } from "./cells.js";

/** So many different values are gathered before a column is judged too varied for a dictionary. */
const TRIED_ENTRIES = 1000;
const NO_ENTRY = -1;

/** Finds the different values of a column. It is used again and again, so a result holds until the next call. */
export class Dictionaries {
  private readonly bytes = new ByteWriter();
  /** By entry, and the end of the last. */
  private readonly starts: Int32Array;
  private readonly indexes: Int32Array;
  /** Entries by their hashes, with linear probing. */
  private readonly table: Int32Array;
  private entryCount = 0;

  constructor(maxRows: number) {
    this.starts = new Int32Array(maxRows + 1);
    this.indexes = new Int32Array(maxRows);
    this.table = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * maxRows)));
  }

  /** Undefined unless each value occurs twice on average. Nulls have no index. */
  of(parts: readonly Cells[]): { entries: Cells; page: Buffer; indexes: Int32Array } | undefined {
    const { bytes, indexes } = this;
    bytes.reset();
    this.table.fill(NO_ENTRY);
    this.entryCount = 0;
    let count = 0;
    let entry = NO_ENTRY;
    for (const cells of parts) {
      let last = NULL_CELL;
      for (let row = 0; row < cells.starts.length; row++) {
        const start = cells.starts[row] as number;
        if (start === NULL_CELL) {
          continue;
        }
        if (start !== last && (entry === NO_ENTRY || !this.holds(entry, cells, start))) {
          entry = this.entryFor(cells, start);
          if (entry > TRIED_ENTRIES && 2 * entry > count) {
            return undefined;
          }
        }
        last = start;
        indexes[count++] = entry;
      }
    }
    if (count === 0 || 2 * this.entryCount > count) {
      return undefined;
    }
    const entries = {
      words: bytes.words,
      starts: this.starts.subarray(0, this.entryCount),
      width: parts[0]?.width ?? 0,
    };
    return { entries, page: bytes.view(), indexes: indexes.subarray(0, count) };
  }

  private entryFor(cells: Cells, start: number): number {
    const { table } = this;
    const mask = table.length - 1;
    let slot = hashAt(cells, start) & mask;
    while (table[slot] !== NO_ENTRY && !this.holds(table[slot] as number, cells, start)) {
      slot = (slot + 1) & mask;
    }
    if (table[slot] === NO_ENTRY) {
      table[slot] = this.entryCount++;
      appendCell(this.bytes, cells, start);
      this.starts[this.entryCount] = this.bytes.length;
    }
    return table[slot] as number;
  }

  /** From the end, where values of one kind mostly differ. */
  private holds(entry: number, cells: Cells, start: number): boolean {
    const own = this.starts[entry] as number;
    const { words } = this.bytes;
    let left = sizeAt(cells, start);
    if (left !== (this.starts[entry + 1] as number) - own) {
      return false;
    }
    while (left >= 4 && words.getInt32(own + left - 4, true) === cells.words.getInt32(start + left - 4, true)) {
      left -= 4;
    }
    while (left > 0 && words.getUint8(own + left - 1) === cells.words.getUint8(start + left - 1)) {
      left--;
    }
    return left === 0;
  }
}
