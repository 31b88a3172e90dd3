import { crc32 } from "@node-rs/crc32";
import type { ColumnMetaData, CompressionCodec, Compressors, PageHeader, SchemaTree } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import { loadCodec } from "../../log/batches/codecs/codec.js";
import { bufferOf } from "../../values/bytes.js";
import type { DataType } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import { type Cells, LENGTH_BYTES, NULL_CELL, sizeAt } from "./cells.js";
import { bitsFor, levelsOf, widthOf } from "./elements.js";
import { readHybrid } from "./hybrid.js";

/** For whatever is not as Cupel would have written it, damage included. */
export class UnusualChunkError extends Error {}

const FALSE_AND_TRUE: DataView = new DataView(Uint8Array.of(0, 1).buffer);

interface Page {
  readonly header: PageHeader;
  readonly bytes: Buffer;
}

/** Finds the values in a column's pages, and decodes none. It throws `UnusualChunkError`, or any other for damage. */
export async function cellsOfChunk(
  stored: Buffer,
  chunk: ColumnMetaData,
  node: SchemaTree,
  type: DataType,
  compressors: Compressors,
): Promise<Cells> {
  const pages = await pagesOf(stored, chunk, compressors);
  const all = pages.length === 1 ? (pages[0] as Page).bytes : Buffer.concat(pages.map(({ bytes }) => bytes));
  const finder = new CellFinder(all, Number(chunk.num_values), node, type);
  for (const page of pages) {
    finder.take(page);
  }
  return finder.finish();
}

async function pagesOf(stored: Buffer, chunk: ColumnMetaData, compressors: Compressors): Promise<Page[]> {
  const reader = { view: new DataView(stored.buffer, stored.byteOffset, stored.length), offset: 0 };
  const pages: Page[] = [];
  let roomBytes = Number(chunk.total_uncompressed_size);
  while (reader.offset < stored.length) {
    const header = parquetHeader(reader);
    const { compressed_page_size: packedBytes, uncompressed_page_size: sizeBytes, crc } = header;
    const packed = stored.subarray(reader.offset, reader.offset + packedBytes);
    reader.offset += packedBytes;
    roomBytes -= sizeBytes;
    expectThat(packed.length === packedBytes && roomBytes >= 0 && (crc === undefined || crc32(packed) === crc >>> 0));
    // The second form of page keeps its levels out of what is compressed.
    const second = header.data_page_header_v2;
    const levelBytes =
      second === undefined ? 0 : second.repetition_levels_byte_length + second.definition_levels_byte_length;
    const codec = second?.is_compressed === false ? "UNCOMPRESSED" : chunk.codec;
    const rest = await expanded(packed.subarray(levelBytes), sizeBytes - levelBytes, codec, compressors);
    const bytes = levelBytes === 0 ? rest : Buffer.concat([packed.subarray(0, levelBytes), rest]);
    expectThat(bytes.length === sizeBytes);
    pages.push({ header, bytes });
  }
  return pages;
}

async function expanded(
  packed: Buffer,
  sizeBytes: number,
  codec: CompressionCodec,
  compressors: Compressors,
): Promise<Buffer> {
  return codec === "SNAPPY"
    ? (await loadCodec("snappy")).decompress(packed, sizeBytes)
    : bufferOf(decompressPage(packed, sizeBytes, codec, compressors));
}

/** Goes through a chunk's pages, which lie one after the other. */
class CellFinder {
  private readonly cells: Cells;
  private readonly levels: { readonly definition: number; readonly repetition: number };
  private dictionary: Int32Array = new Int32Array(0);
  private rowCount = 0;
  private at = 0;
  private pageEnd = 0;

  constructor(
    private readonly bytes: Buffer,
    rowCount: number,
    private readonly node: SchemaTree,
    private readonly type: DataType,
  ) {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.cells = { words, starts: new Int32Array(rowCount), width: widthOf(type) };
    this.levels = levelsOf(pathToFirstLeaf(node).map(({ element }) => element));
  }

  take({ header, bytes }: Page): void {
    const { dictionary_page_header: entries, data_page_header: first, data_page_header_v2: second } = header;
    const data = first ?? second;
    this.at = this.pageEnd;
    this.pageEnd += bytes.length;
    if (header.type === "DICTIONARY_PAGE" && entries !== undefined) {
      expectThat(entries.encoding.startsWith("PLAIN") && entries.num_values <= bytes.length);
      this.dictionary = isNested(this.type) ? this.dictionary : this.plainValues(entries.num_values);
      return;
    }
    expectThat(header.type.startsWith("DATA_PAGE") && data !== undefined);
    const starts = this.cells.starts.subarray(this.rowCount, this.rowCount + data.num_values);
    expectThat(starts.length === data.num_values);
    this.rowCount += data.num_values;
    this.readLevels(
      this.levels.repetition,
      first?.repetition_level_encoding,
      second?.repetition_levels_byte_length,
      starts,
    );
    expectThat(starts.every((level) => level === 0));
    this.readLevels(
      this.levels.definition,
      first?.definition_level_encoding,
      second?.definition_levels_byte_length,
      starts,
    );
    if (isNested(this.type)) {
      this.placeEmpty(starts);
    } else {
      this.placeValues(starts, data.encoding);
    }
  }

  finish(): Cells {
    const { starts, words, width } = this.cells;
    expectThat(this.rowCount === starts.length);
    return { words: this.type.kind === "boolean" ? FALSE_AND_TRUE : words, starts, width };
  }

  /** The first form of page states their encoding, and has their length before them. The second states their length. */
  private readLevels(
    highest: number,
    encoding: string | undefined,
    statedBytes: number | undefined,
    levels: Int32Array,
  ): void {
    if (highest === 0) {
      this.at += statedBytes ?? 0;
      return;
    }
    const start = this.at + (statedBytes === undefined ? LENGTH_BYTES : 0);
    this.at = start + (statedBytes ?? this.bytes.readUInt32LE(this.at));
    expectThat((encoding ?? "RLE") === "RLE" && this.at <= this.pageEnd);
    readHybrid(this.bytes.subarray(start, this.at), bitsFor(highest), levels);
  }

  /** Each row's level becomes its start. */
  private placeEmpty(rows: Int32Array): void {
    const presentLevel = this.node.element.repetition_type === "REQUIRED" ? 0 : 1;
    const highestLevel = this.type.kind === "array" ? presentLevel : presentLevel - 1;
    for (let row = 0; row < rows.length; row++) {
      expectThat((rows[row] as number) <= highestLevel);
      rows[row] = rows[row] === presentLevel ? 0 : NULL_CELL;
    }
  }

  private placeValues(rows: Int32Array, encoding: string): void {
    const { definition } = this.levels;
    let count = 0;
    for (let row = 0; row < rows.length; row++) {
      count += rows[row] === definition ? 1 : 0;
    }
    const values = encoding === "PLAIN" || count === 0 ? this.plainValues(count) : this.indexedValues(count, encoding);
    for (let row = 0, next = 0; row < rows.length; row++) {
      rows[row] = rows[row] === definition ? (values[next++] as number) : NULL_CELL;
    }
  }

  private plainValues(count: number): Int32Array {
    const { bytes, cells, pageEnd } = this;
    const starts = new Int32Array(count);
    let { at } = this;
    if (this.type.kind === "boolean") {
      expectThat(8 * (pageEnd - at) >= count);
      return starts.map((_, index) => ((bytes[at + (index >>> 3)] as number) >>> (index & 7)) & 1);
    }
    for (let index = 0; index < count; index++) {
      const size = sizeAt(cells, at);
      expectThat(size >= LENGTH_BYTES && at + size <= pageEnd);
      starts[index] = at;
      at += size;
    }
    return starts;
  }

  private indexedValues(count: number, encoding: string): Int32Array {
    const { bytes, dictionary, at } = this;
    expectThat(encoding.endsWith("_DICTIONARY") && at < this.pageEnd);
    const values = new Int32Array(count);
    readHybrid(bytes.subarray(at + 1, this.pageEnd), bytes[at] as number, values);
    for (let index = 0; index < count; index++) {
      const entry = values[index] as number;
      expectThat(entry < dictionary.length);
      values[index] = dictionary[entry] as number;
    }
    return values;
  }
}

function pathToFirstLeaf(node: SchemaTree): SchemaTree[] {
  const [first] = node.children;
  return first === undefined ? [node] : [node, ...pathToFirstLeaf(first)];
}

function expectThat(isUsual: boolean): asserts isUsual {
  if (!isUsual) {
    throw new UnusualChunkError();
  }
}
