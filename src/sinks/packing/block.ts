import { type CellRows, type Cells, wordsOf } from "../../formats/parquet/cells.js";
import { widthOf } from "../../formats/parquet/elements.js";
import type { ByteWriter } from "../../values/byte-writer.js";
import { parseJson } from "../../values/json-reader.js";
import { reviveRow } from "../../values/revive.js";
import type { Field, Schema } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { PackedBlock, SinkChange } from "../sink.js";

/** What the block that is being filled has so far. */
export interface Buffers {
  readonly json: ByteWriter;
  readonly cells: ByteWriter;
}

/** Packed rows, and their JSON. Both stay outside the heap, which a batch would otherwise keep the collector busy with. */
export class Block implements PackedBlock {
  private rowCount = 0;
  /** A field after the other. */
  private readonly starts: Int32Array;
  private readonly jsonEnds: Int32Array;
  private sealed: { readonly rows: CellRows; readonly json: Buffer } | undefined;

  constructor(
    private readonly schema: Schema,
    readonly fields: readonly Field[],
    private readonly capacity: number,
    private readonly buffers: Buffers,
  ) {
    this.starts = new Int32Array(capacity * fields.length);
    this.jsonEnds = new Int32Array(capacity);
  }

  /** For the row that is being packed. */
  note(field: number, start: number): void {
    this.starts[field * this.capacity + this.rowCount] = start;
  }

  /** Returns its index. */
  endRow(): number {
    this.jsonEnds[this.rowCount] = this.buffers.json.length;
    return this.rowCount++;
  }

  seal(): CellRows {
    this.sealed ??= this.takeBuffers();
    return this.sealed.rows;
  }

  unpack(index: number): Pick<SinkChange, "row" | "json"> {
    const bytes = this.sealed?.json ?? this.buffers.json.bytes;
    const json = bytes.toString(undefined, this.jsonEnds[index - 1] ?? 0, this.jsonEnds[index]);
    return { json, row: reviveRow(parseJson(json) as Row, this.schema.fields) };
  }

  private takeBuffers(): { rows: CellRows; json: Buffer } {
    const { rowCount, capacity, buffers } = this;
    const words = wordsOf(buffers.cells);
    const json = Buffer.from(buffers.json.view());
    buffers.cells.reset();
    buffers.json.reset();
    const columns = this.fields.map(({ name, type }, index): [string, Cells] => {
      const starts = this.starts.subarray(index * capacity, index * capacity + rowCount);
      return [name, { words, starts, width: widthOf(type) }];
    });
    return { rows: { rowCount, columns: new Map(columns) }, json };
  }
}
