import { type ColumnMetaData, type FileMetaData, parquetMetadataAsync, parquetSchema, type RowGroup } from "hyparquet";
import { BadInputError, CupelError, messageOf } from "../../errors.js";
import { MAX_INPUT_BYTES } from "../../limits.js";
import { sumOf } from "../../values/collections.js";
import type { Schema } from "../../values/schema.js";
import { yieldToEvents } from "../../waiting.js";
import { type Decoding, LATEST_DECODING } from "../decoding.js";
import { expandsTooFar, maxExpandedBytes } from "../file-bytes.js";
import type { Datum, TypedRows } from "../input/format.js";
import type { ByteRange, OpenFile, StoragePath } from "../storage/storage.js";
import { RowAssembly } from "./assembly.js";
import { decompressorsFor } from "./codecs.js";
import { ColumnCursor, firstByteOf, type PageSource } from "./column-cursor.js";
import { nameByIds } from "./field-ids.js";

const ROWS_PER_BATCH = 1000;
/** Old writers left a dictionary's header out of the size of a column's chunk. */
const CHUNK_SLACK_BYTES = 1024;

/**
 * A Parquet file's rows, exact in decimals, 64-bit integers and timestamps. It holds one page of each column, however
 * large the row groups are. Throws `BadInputError`, after the rows that could be read, if the file is damaged.
 * `columns` limits what is read. With `namesById`, fields are known by their ids. Rows that `isWanted` refuses by
 * their positions are passed over, which costs little.
 */
export async function* readParquet(
  path: StoragePath,
  columns?: readonly string[],
  decoding: Decoding = LATEST_DECODING,
  sizeBytes?: number,
  namesById?: ReadonlyMap<number, string>,
  isWanted: (position: number) => boolean = () => true,
): TypedRows {
  const file = await path.open(sizeBytes);
  try {
    if (file.sizeBytes > 0) {
      yield* readRows(file, columns, decoding, namesById, isWanted);
    }
  } catch (error) {
    throw error instanceof CupelError ? error : corrupt(error);
  } finally {
    await file.close();
  }
}

async function* readRows(
  file: OpenFile,
  columns: readonly string[] | undefined,
  decoding: Decoding,
  namesById: ReadonlyMap<number, string> | undefined,
  isWanted: (position: number) => boolean,
): TypedRows {
  const metadata = await readFooter(file);
  if (namesById !== undefined) {
    nameByIds(metadata, namesById);
  }
  const source = await openPages(file, metadata, columns);
  const root = parquetSchema(metadata);
  const wanted = new Set(columns ?? root.children.map(({ element }) => element.name));
  const children = root.children.filter(({ element }) => wanted.has(element.name));
  const { leaves, rows } = new RowAssembly({ ...root, children }, decoding);
  const schema: Schema = { fields: rows.type.kind === "struct" ? rows.type.fields : [], complete: true };
  const skipRow = rows.skip ?? rows.read;
  let position = 0;
  for (const group of root.children.length === 0 ? [] : metadata.row_groups) {
    const chunks = chunksOf(group).filter(
      (chunk) => columns === undefined || wanted.has(chunk.path_in_schema[0] ?? ""),
    );
    await file.load(chunks.map(rangeOf));
    for (const [index, leaf] of leaves.entries()) {
      const chunk = chunks[index];
      leaf.cursor = chunk && new ColumnCursor(source, chunk, leaf.schemaPath, leaf.maxDefinition);
    }
    for (let unread = Number(group.num_rows); unread > 0; ) {
      const batch: Datum[] = [];
      const fullAtBytes = source.expandedBytes + MAX_INPUT_BYTES;
      try {
        do {
          if (isWanted(position++)) {
            batch.push({ value: rows.read(), schema });
          } else {
            skipRow();
          }
        } while (--unread > 0 && batch.length < ROWS_PER_BATCH && source.expandedBytes < fullAtBytes);
      } catch (error) {
        yield batch;
        throw error;
      }
      yield batch;
      await yieldToEvents();
    }
  }
}

export async function readFooter(file: OpenFile): Promise<FileMetaData> {
  const { sizeBytes } = file;
  const slice = async (startByte: number, endByte: number = sizeBytes): Promise<ArrayBuffer> => {
    await file.load([{ startByte, lengthBytes: endByte - startByte }]);
    return readLoaded(file, startByte, endByte - startByte).buffer as ArrayBuffer;
  };
  if (Buffer.from(await slice(0, 4)).toString("latin1") !== "PAR1") {
    throw new BadInputError("wrong_format", "This is not a Parquet file, or it is encrypted. Check `format`.");
  }
  return parquetMetadataAsync({ byteLength: sizeBytes, slice }, { geoparquet: false });
}

/** Refuses a file that expands too far: at once if its footer says so, and otherwise as its pages show it. */
async function openPages(
  file: OpenFile,
  metadata: FileMetaData,
  columns: readonly string[] | undefined,
): Promise<PageSource & { readonly expandedBytes: number }> {
  const maxBytes = maxExpandedBytes(file.sizeBytes);
  const allChunks = metadata.row_groups.flatMap(chunksOf);
  const wanted = allChunks.filter((chunk) => columns?.includes(chunk.path_in_schema[0] ?? "") ?? true);
  if (sumOf(wanted, (chunk) => Number(chunk.total_uncompressed_size)) > maxBytes) {
    throw expandsTooFar();
  }
  const source = {
    expandedBytes: 0,
    compressors: await decompressorsFor(new Set(allChunks.map((chunk) => chunk.codec))),
    read: (startByte: number, lengthBytes: number): Buffer => readLoaded(file, startByte, lengthBytes),
    noteExpanded(pageBytes: number): void {
      source.expandedBytes += pageBytes;
      if (source.expandedBytes > maxBytes) {
        throw expandsTooFar();
      }
    },
  };
  return source;
}

/** Pages are wanted in the middle of a row, so they are read synchronously. */
export function readLoaded(file: OpenFile, startByte: number, lengthBytes: number): Buffer {
  const { sizeBytes } = file;
  if (!(startByte >= 0 && startByte <= sizeBytes)) {
    throw new Error("it points outside itself");
  }
  // A copy, since the library reads on past the end of a damaged page if its memory goes on.
  return Buffer.from(new Uint8Array(file.read(startByte, Math.min(lengthBytes, sizeBytes - startByte))).buffer);
}

export function chunksOf(group: RowGroup): ColumnMetaData[] {
  return group.columns.map(({ meta_data: chunk, file_path: otherFile }) => {
    if (chunk === undefined || otherFile) {
      const message =
        "The Parquet file has a column that is encrypted or lies in another file. Write it whole and plain.";
      throw new BadInputError("unsupported_file", message);
    }
    return chunk;
  });
}

export function rangeOf(chunk: ColumnMetaData): ByteRange {
  return { startByte: firstByteOf(chunk), lengthBytes: Number(chunk.total_compressed_size) + CHUNK_SLACK_BYTES };
}

function corrupt(error: unknown): BadInputError {
  return new BadInputError(
    "corrupt_file",
    `The Parquet file is cut off or corrupt (${messageOf(error)}). Deliver it again.`,
  );
}
