import { type Add, plainPath } from "../../formats/delta/actions.js";
import { readRows } from "../../formats/delta/read-rows.js";
import type { Snapshot } from "../../formats/delta/snapshot.js";
import { MAX_DELTA_INDEX_ROWS } from "../../limits.js";
import { xxh64 } from "../../values/hash.js";
import { ID_COLUMN } from "../sink.js";
import { ID_FIELD } from "./layout.js";

/** Knows which files hold which rows, by sorted hashes of their ids. A collision only costs a needless rewrite. */
export class IdIndex {
  private readonly hashesByPath = new Map<string, Float64Array>();
  private rows = 0;

  constructor(private readonly snapshot: Snapshot) {}

  async filesWith(ids: readonly string[]): Promise<Add[]> {
    const { files } = this.snapshot;
    for (const [path, hashes] of this.hashesByPath) {
      if (!files.has(path)) {
        this.hashesByPath.delete(path);
        this.rows -= hashes.length;
      }
    }
    const wanted = hashesOf(ids);
    const found: Add[] = [];
    for (const [path, file] of ids.length === 0 ? [] : files) {
      if (intersect(wanted, this.hashesByPath.get(path) ?? (await this.read(file)))) {
        found.push(file);
      }
    }
    return found;
  }

  remember(file: Add, ids: readonly string[]): Float64Array {
    const hashes = hashesOf(ids);
    if (this.rows + hashes.length <= MAX_DELTA_INDEX_ROWS) {
      this.hashesByPath.set(plainPath(file), hashes);
      this.rows += hashes.length;
    }
    return hashes;
  }

  private async read(file: Add): Promise<Float64Array> {
    const ids: string[] = [];
    for await (const rows of readRows(this.snapshot.folder, file, { fields: [ID_FIELD], partitionColumns: [] })) {
      ids.push(...rows.map((row) => String(row[ID_COLUMN])));
    }
    return this.remember(file, ids);
  }
}

/** 52 bits of each, which a double holds exactly. */
function hashesOf(ids: readonly string[]): Float64Array {
  return Float64Array.from(ids, (id) => Number.parseInt(xxh64(id).slice(0, 13), 16)).sort();
}

function intersect(left: Float64Array, right: Float64Array): boolean {
  for (let inLeft = 0, inRight = 0; inLeft < left.length && inRight < right.length; ) {
    const difference = (left[inLeft] as number) - (right[inRight] as number);
    if (difference === 0) {
      return true;
    }
    if (difference < 0) {
      inLeft++;
    } else {
      inRight++;
    }
  }
  return false;
}
