import { putSized } from "../../formats/parquet/cell-values.js";
import { NULL_CELL } from "../../formats/parquet/cells.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { CLOSE_BRACE, NO_END } from "../../values/json-bytes.js";
import { quote } from "../../values/json-writer.js";
import type { DataType, Field, Schema } from "../../values/schema.js";
import { STRING } from "../../values/types.js";
import { ID_COLUMN, type PackedRow } from "../sink.js";
import { Block, type Buffers } from "./block.js";
import type { PackToken } from "./tokens.js";

const CELLS_PER_BLOCK = 16_384;
const BLOCK_JSON_BYTES = 512 * 1024;
const NULL_WORD: number = Buffer.from("null").readInt32LE();
/** After a row's JSON and the zero that ends it. Reads go a little past what they look for. */
const SPARE_BYTES = 32;

export interface PackedColumn {
  readonly name: string;
  /** Undefined if it takes only nulls. */
  readonly type: DataType | undefined;
  readonly pack: PackToken;
}

interface Member extends PackedColumn {
  /** All between the value before and its own. */
  readonly label: DataView;
}

/** Packs the JSON of rows that have the same columns, in the same order. */
export class RowTemplate {
  private readonly members: readonly Member[];
  private readonly fields: readonly Field[];
  private readonly rowsPerBlock: number;
  private readonly buffers: Buffers = { json: new ByteWriter(), cells: new ByteWriter() };
  private block: Block | undefined;

  constructor(
    private readonly schema: Schema,
    columns: readonly PackedColumn[],
  ) {
    this.members = columns.map((column, index) => {
      const label = Buffer.from(`${index === 0 ? "{" : ","}${quote(column.name)}:`);
      return { ...column, label: new DataView(label.buffer, label.byteOffset, label.length) };
    });
    const typed = columns.flatMap(({ name, type }) => (type === undefined ? [] : [{ name, type }]));
    this.fields = [...typed, { name: ID_COLUMN, type: STRING }];
    this.rowsPerBlock = Math.ceil(CELLS_PER_BLOCK / this.fields.length);
  }

  /** Undefined for any other row, and for one with an unusual value. */
  pack(id: string, text: string): PackedRow | undefined {
    const { json, cells } = this.buffers;
    const [jsonStart, cellsStart] = [json.length, cells.length];
    json.utf8(text);
    json.reserve(SPARE_BYTES);
    json.bytes[json.length] = 0;
    this.block ??= new Block(this.schema, this.fields, this.rowsPerBlock, this.buffers);
    const { block } = this;
    if (!this.packMembers(block, jsonStart)) {
      json.length = jsonStart;
      cells.length = cellsStart;
      return undefined;
    }
    block.note(this.fields.length - 1, cells.length);
    putSized(cells, id);
    const index = block.endRow();
    if (index + 1 === this.rowsPerBlock || json.length >= BLOCK_JSON_BYTES) {
      block.seal();
      this.block = undefined;
    }
    return { block, index };
  }

  private packMembers(block: Block, jsonStart: number): boolean {
    const { json, cells } = this.buffers;
    let at = jsonStart;
    let field = 0;
    for (const { label, type, pack } of this.members) {
      const start = at + label.byteLength;
      if (start >= json.length || !hasLabelAt(json.words, at, label)) {
        return false;
      }
      const isNull = json.words.getInt32(start, true) === NULL_WORD;
      if (type !== undefined) {
        block.note(field++, isNull ? NULL_CELL : cells.length);
      }
      at = isNull ? start + "null".length : pack(json, start, cells);
      if (at === NO_END) {
        return false;
      }
    }
    return at + 1 === json.length && json.bytes[at] === CLOSE_BRACE;
  }
}

/** A label has four bytes at least, so its last word may overlap the others. */
function hasLabelAt(words: DataView, at: number, label: DataView): boolean {
  const last = label.byteLength - 4;
  for (let index = 0; index < last; index += 4) {
    if (words.getInt32(at + index, true) !== label.getInt32(index, true)) {
      return false;
    }
  }
  return words.getInt32(at + last, true) === label.getInt32(last, true);
}
