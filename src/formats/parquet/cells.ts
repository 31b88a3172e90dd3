import { ByteWriter, copyWords, setBytes } from "../../values/byte-writer.js";
import { bufferOf } from "../../values/bytes.js";

// Values as Parquet's plain encoding has them. They go from JSON or from one file to another without becoming objects.

/** For a value that starts with its length, as text and bytes do. */
export const ANY_WIDTH = -1;
export const LENGTH_BYTES = 4;
export const NULL_CELL = -1;

/** From this length on, the call into native code is quicker than a loop. */
const LONG_CELL_BYTES = 128;
export const NO_WORDS: DataView = new DataView(new ArrayBuffer(0));

/** One column of some rows. A boolean takes a byte. A nested column has only nulls, and empty lists of no width. */
export interface Cells {
  readonly words: DataView;
  /** By row, or `NULL_CELL`. Equal values may share their bytes. */
  readonly starts: Int32Array;
  readonly width: number;
}

export interface CellRows {
  readonly rowCount: number;
  /** By name. A column that is not among them is null. */
  readonly columns: ReadonlyMap<string, Cells>;
}

export function nullCells(rowCount: number, width: number): Cells {
  return { words: NO_WORDS, starts: new Int32Array(rowCount).fill(NULL_CELL), width };
}

export function sizeAt({ words, width }: Cells, start: number): number {
  return width === ANY_WIDTH ? LENGTH_BYTES + words.getInt32(start, true) : width;
}

/** Without its length. */
export function bytesAt(cells: Cells, start: number): Buffer {
  const { words, width } = cells;
  const skipped = width === ANY_WIDTH ? LENGTH_BYTES : 0;
  return bufferOf(new Uint8Array(words.buffer, words.byteOffset + start + skipped, sizeAt(cells, start) - skipped));
}

export function appendCell(target: ByteWriter, cells: Cells, start: number): void {
  const { words } = cells;
  const size = sizeAt(cells, start);
  target.reserve(size);
  if (size < LONG_CELL_BYTES) {
    copyWords(words, start, start + size, target.words, target.length);
  } else {
    setBytes(target.bytes, new Uint8Array(words.buffer, words.byteOffset + start, size), target.length);
  }
  target.length += size;
}

export function hashAt(cells: Cells, start: number): number {
  const { words } = cells;
  const end = start + sizeAt(cells, start);
  let hash = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    hash = mixed(hash ^ words.getInt32(at, true));
  }
  for (; at < end; at++) {
    hash = mixed(hash ^ words.getUint8(at));
  }
  return mixed(hash);
}

function mixed(hash: number): number {
  const product = Math.imul(hash, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** A copy of what the writer holds. */
export function wordsOf(writer: ByteWriter): DataView {
  return new DataView(writer.words.buffer.slice(0, writer.length));
}

/** These rows, which share the bytes of all. */
export function pickRows({ columns }: CellRows, rows: ArrayLike<number>): CellRows {
  return { rowCount: rows.length, columns: mapCells(columns, (cells) => pickCells(cells, rows)) };
}

export function sliceRows({ columns }: CellRows, first: number, end: number): CellRows {
  return { rowCount: end - first, columns: mapCells(columns, (cells) => sliceCells(cells, first, end)) };
}

export function sliceCells({ words, starts, width }: Cells, first: number, end: number): Cells {
  return { words, starts: starts.subarray(first, end), width };
}

export function pickCells({ words, starts: all, width }: Cells, rows: ArrayLike<number>): Cells {
  const starts = new Int32Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    starts[index] = all[rows[index] as number] as number;
  }
  return { words, starts, width };
}

const copied = new ByteWriter();

/** With bytes of their own, so that a few rows do not keep a large page alive. */
export function detached(cells: Cells): Cells {
  const starts = new Int32Array(cells.starts.length);
  let last = NULL_CELL;
  let lastCopy = NULL_CELL;
  copied.reset();
  for (let row = 0; row < starts.length; row++) {
    const start = cells.starts[row] as number;
    if (start !== last && start !== NULL_CELL) {
      last = start;
      lastCopy = copied.length;
      appendCell(copied, cells, start);
    }
    starts[row] = start === NULL_CELL ? NULL_CELL : lastCopy;
  }
  return { words: wordsOf(copied), starts, width: cells.width };
}

function mapCells(columns: CellRows["columns"], change: (cells: Cells) => Cells): Map<string, Cells> {
  return new Map(Array.from(columns, ([name, cells]) => [name, change(cells)]));
}
