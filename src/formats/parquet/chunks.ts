import { ByteWriter as FileWriter, type ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import { writeRleBitPackedHybrid } from "hyparquet-writer/src/encoding.js";
import { compressSync } from "snappy";
import { ByteWriter } from "../../values/byte-writer.js";
import { bufferOf } from "../../values/bytes.js";
import { sumOf } from "../../values/collections.js";
import type { DataType } from "../../values/schema.js";
import { isFloating } from "../../values/types.js";
import { appendCell, type Cells, LENGTH_BYTES, NULL_CELL } from "./cells.js";
import { Dictionaries } from "./dictionary.js";
import { bitsFor, levelsOf } from "./elements.js";
import { physical } from "./physical.js";
import { type ColumnStatistics, statisticsOfCells } from "./statistics.js";

// The library passes over a column a dozen times, and gives each text a memory of its own. Here a column becomes one data
// page, after a dictionary's page where that pays.

/** The flows run on the same thread, and get their turn between two groups. */
export const ROWS_PER_GROUP = 10_000;

/** The writer has its own release of hyparquet, with its own types. */
export type RowGroup = ParquetWriter["row_groups"][number];
export type ColumnChunk = RowGroup["columns"][number];
type Header = Parameters<typeof writePageHeader>[1];
type ChunkStatistics = NonNullable<ColumnChunk["meta_data"]>["statistics"];

const dictionaries = new Dictionaries(ROWS_PER_GROUP);
/** The one that is being written. */
const page = new ByteWriter();

/** Appends one row group's values of a column that is not nested to the file, and describes them. */
export function writeFlatChunk(
  file: FileWriter,
  element: SchemaElement,
  type: DataType,
  parts: readonly Cells[],
): { chunk: ColumnChunk; statistics: ColumnStatistics } {
  const chunk = new Chunk(file, [element]);
  const { levels, presentCount } = presenceOf(parts);
  // Statistics are taken from a dictionary's entries, which would miscount NaN.
  const dictionary = type.kind === "boolean" || isFloating(type) ? undefined : dictionaries.of(parts);
  page.reset();
  if (element.repetition_type !== "REQUIRED") {
    appendLevels(levels, 1);
  }
  let values: Cells;
  if (dictionary !== undefined) {
    const entryCount = dictionary.entries.starts.length;
    const bitWidth = Math.max(1, bitsFor(entryCount - 1));
    chunk.addDictionary(dictionary.page, entryCount);
    page.byte(bitWidth);
    appendHybrid(dictionary.indexes, bitWidth);
    values = dictionary.entries;
  } else {
    values = appendPlain(parts, presentCount);
  }
  const statistics = statisticsOfCells(values, type, levels.length - presentCount);
  if (type.kind === "boolean") {
    packBooleans(page.length - presentCount);
  }
  return { chunk: chunk.finish(levels.length, chunkStatistics(statistics, type)), statistics };
}

/** The same for a nested column that has only nulls and empty lists. `elements` are its own and all below it. */
export function writeEmptyChunks(
  file: FileWriter,
  elements: readonly SchemaElement[],
  parts: readonly Cells[],
): ColumnChunk[] {
  const { levels } = presenceOf(parts);
  return pathsToLeaves([...elements]).map((path) => {
    const { definition, repetition } = levelsOf(path);
    page.reset();
    if (repetition > 0) {
      appendLevels(new Int32Array(levels.length), repetition);
    }
    appendLevels(levels, definition);
    return new Chunk(file, path).finish(levels.length, undefined);
  });
}

export function compressPage(bytes: Uint8Array): Buffer {
  return compressSync(bufferOf(bytes));
}

/** The pages of one leaf in one row group. */
class Chunk {
  private readonly startByte: number;
  private expandedBytes = 0;

  constructor(
    private readonly file: FileWriter,
    private readonly path: readonly SchemaElement[],
  ) {
    this.startByte = file.offset;
  }

  addDictionary(entries: Buffer, num_values: number): void {
    this.addPage(entries, { type: "DICTIONARY_PAGE", dictionary_page_header: { num_values, encoding: "PLAIN" } });
  }

  /** Adds `page` as its data. */
  finish(num_values: number, statistics: ChunkStatistics): ColumnChunk {
    const { file, path, startByte } = this;
    const dataByte = file.offset;
    const hasDictionary = dataByte > startByte;
    const encoding = hasDictionary ? "RLE_DICTIONARY" : "PLAIN";
    const levels = { definition_level_encoding: "RLE", repetition_level_encoding: "RLE" } as const;
    this.addPage(page.view(), { type: "DATA_PAGE", data_page_header: { num_values, encoding, ...levels } });
    return {
      file_offset: BigInt(startByte),
      meta_data: {
        type: path.at(-1)?.type ?? "BYTE_ARRAY",
        encodings: hasDictionary ? ["PLAIN", "RLE", "RLE_DICTIONARY"] : ["PLAIN", "RLE"],
        path_in_schema: path.map(({ name }) => name),
        codec: "SNAPPY",
        num_values: BigInt(num_values),
        total_compressed_size: BigInt(file.offset - startByte),
        total_uncompressed_size: BigInt(this.expandedBytes),
        data_page_offset: BigInt(dataByte),
        dictionary_page_offset: hasDictionary ? BigInt(startByte) : undefined,
        statistics,
      },
    };
  }

  private addPage(bytes: Buffer, header: Omit<Header, "uncompressed_page_size" | "compressed_page_size">): void {
    const { file } = this;
    const compressed = compressPage(bytes);
    const headerByte = file.offset;
    writePageHeader(file, { ...header, uncompressed_page_size: bytes.length, compressed_page_size: compressed.length });
    this.expandedBytes += file.offset - headerByte + bytes.length;
    file.appendBytes(compressed);
  }
}

/** By row, 0 for a null and otherwise 1. */
function presenceOf(parts: readonly Cells[]): { levels: Int32Array; presentCount: number } {
  const levels = new Int32Array(sumOf(parts, ({ starts }) => starts.length));
  let rowCount = 0;
  let presentCount = 0;
  for (const { starts } of parts) {
    for (let row = 0; row < starts.length; row++) {
      const level = starts[row] === NULL_CELL ? 0 : 1;
      levels[rowCount++] = level;
      presentCount += level;
    }
  }
  return { levels, presentCount };
}

/** After their length. */
function appendLevels(levels: Int32Array, highest: number): void {
  const start = page.length;
  page.reserve(LENGTH_BYTES);
  page.length += LENGTH_BYTES;
  appendHybrid(levels, bitsFor(highest));
  page.words.setUint32(start, page.length - start - LENGTH_BYTES, true);
}

function appendHybrid(values: Int32Array, bitWidth: number): void {
  const runs = new FileWriter();
  writeRleBitPackedHybrid(runs, values, bitWidth);
  page.copy(bufferOf(runs.getBytes()), 0, runs.offset);
}

/** Returns them as the page has them. */
function appendPlain(parts: readonly Cells[], presentCount: number): Cells {
  const starts = new Int32Array(presentCount);
  let count = 0;
  for (const cells of parts) {
    for (let row = 0; row < cells.starts.length; row++) {
      const start = cells.starts[row] as number;
      if (start !== NULL_CELL) {
        starts[count++] = page.length;
        appendCell(page, cells, start);
      }
    }
  }
  return { words: page.words, starts, width: parts[0]?.width ?? 0 };
}

/** The page's bytes from `start` on each become one bit. */
function packBooleans(start: number): void {
  const { bytes, length } = page;
  page.length = start;
  for (let first = start; first < length; first += 8) {
    let bits = 0;
    for (let at = first; at < Math.min(length, first + 8); at++) {
      bits |= (bytes[at] as number) << (at - first);
    }
    page.byte(bits);
  }
}

/** Takes the first element and all below it out of the list. */
function pathsToLeaves(elements: SchemaElement[]): SchemaElement[][] {
  const top = elements.shift() as SchemaElement;
  const below = Array.from({ length: top.num_children ?? 0 }, () => pathsToLeaves(elements)).flat();
  return top.type === undefined ? below.map((path) => [top, ...path]) : [[top]];
}

/** Readers differ on where NaN sorts, so a chunk that has one gets no bounds. A bound of zero must cover both zeros. */
function chunkStatistics({ nullCount, nanCount, least, greatest }: ColumnStatistics, type: DataType): ChunkStatistics {
  const null_count = BigInt(nullCount);
  if (least === null || nanCount > 0) {
    return { null_count };
  }
  const min_value = physical(least === 0 ? -0 : least, type);
  const max_value = physical(greatest === 0 ? 0 : greatest, type);
  return { null_count, min_value, max_value } as ChunkStatistics;
}
