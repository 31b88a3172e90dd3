import { extremeOf } from "../../sql/values/compare.js";
import type { DataType } from "../../values/schema.js";
import { isFloating } from "../../values/types.js";
import type { Value } from "../../values/value.js";
import { valueAt } from "./cell-values.js";
import { ANY_WIDTH, type Cells, LENGTH_BYTES, NULL_CELL, sizeAt } from "./cells.js";

export interface ColumnStatistics {
  readonly nullCount: number;
  readonly nanCount: number;
  /** Whole values, of those that are neither null nor NaN. Null if there are none. Zero may stand for -0. */
  readonly least: Value;
  readonly greatest: Value;
}

/** The cells are those that are not null. */
export function statisticsOfCells(cells: Cells, type: DataType, nullCount: number): ColumnStatistics {
  const isFloat = isFloating(type);
  let nanCount = 0;
  let least = NULL_CELL;
  let greatest = NULL_CELL;
  for (let index = 0; index < cells.starts.length; index++) {
    const start = cells.starts[index] as number;
    if (isFloat && Number.isNaN(floatAt(cells, start))) {
      nanCount++;
    } else if (least === NULL_CELL) {
      least = start;
      greatest = start;
    } else if (isBefore(cells, greatest, start, isFloat)) {
      greatest = start;
    } else if (isBefore(cells, start, least, isFloat)) {
      least = start;
    }
  }
  return { nullCount, nanCount, least: valueAt(cells, least, type), greatest: valueAt(cells, greatest, type) };
}

export function joinStatistics(before: ColumnStatistics | undefined, next: ColumnStatistics): ColumnStatistics {
  if (before === undefined) {
    return next;
  }
  return {
    nullCount: before.nullCount + next.nullCount,
    nanCount: before.nanCount + next.nanCount,
    least: extremeOf([before.least, next.least], -1),
    greatest: extremeOf([before.greatest, next.greatest], 1),
  };
}

function isBefore(cells: Cells, left: number, right: number, isFloat: boolean): boolean {
  const { words, width } = cells;
  if (isFloat) {
    return floatAt(cells, left) < floatAt(cells, right);
  }
  switch (width) {
    case 4:
      return words.getInt32(left, true) < words.getInt32(right, true);
    case 8: {
      const difference = words.getInt32(left + 4, true) - words.getInt32(right + 4, true);
      return difference === 0 ? words.getUint32(left, true) < words.getUint32(right, true) : difference < 0;
    }
    case ANY_WIDTH:
      return areBytesBefore(cells, left, right, LENGTH_BYTES);
    default: {
      // A wide decimal begins with its sign.
      const difference = words.getInt8(left) - words.getInt8(right);
      return difference === 0 ? areBytesBefore(cells, left, right, 1) : difference < 0;
    }
  }
}

/** For UTF-8 this is the order of code points. */
function areBytesBefore(cells: Cells, left: number, right: number, skipped: number): boolean {
  const { words } = cells;
  const leftSize = sizeAt(cells, left);
  const rightSize = sizeAt(cells, right);
  const shared = Math.min(leftSize, rightSize);
  let at = skipped;
  while (at + 4 <= shared && words.getInt32(left + at) === words.getInt32(right + at)) {
    at += 4;
  }
  while (at < shared && words.getUint8(left + at) === words.getUint8(right + at)) {
    at++;
  }
  return at < shared ? words.getUint8(left + at) < words.getUint8(right + at) : leftSize < rightSize;
}

function floatAt({ words, width }: Cells, start: number): number {
  return width === 4 ? words.getFloat32(start, true) : words.getFloat64(start, true);
}
