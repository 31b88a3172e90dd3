import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type ColumnMetaData, type FileMetaData, parquetMetadataAsync, parquetSchema, type RowGroup } from "hyparquet";
import { BadInputError, CupelError, messageOf } from "../../errors.js";
import { MAX_INPUT_BYTES } from "../../limits.js";
import type { Schema } from "../../values/schema.js";
import { type Decoding, LATEST_DECODING } from "../decoding.js";
import { expandsTooFar, maxExpandedBytes } from "../file-bytes.js";
import type { Datum, TypedRows } from "../input/format.js";
import { RowAssembly } from "./assembly.js";
import { decompressorsFor } from "./codecs.js";
import { ColumnCursor, type PageSource } from "./column-cursor.js";

const ROWS_PER_BATCH = 1000;

/**
 * A Parquet file's rows, exact in decimals, 64-bit integers and timestamps. It holds one page of each column, however
 * large the row groups are. Throws `BadInputError`, after the rows that could be read, if the file is damaged.
 * `columns` limits what is read.
 */
export async function* readParquet(
  path: string,
  columns?: readonly string[],
  decoding: Decoding = LATEST_DECODING,
  sizeBytes?: number,
): TypedRows {
  const handle = await open(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  try {
    const size = sizeBytes ?? (await handle.stat()).size;
    if (size > 0) {
      yield* readRows(path, handle, size, columns, decoding);
    }
  } catch (error) {
    throw error instanceof CupelError ? error : corrupt(error);
  } finally {
    await handle.close();
  }
}

async function* readRows(
  path: string,
  handle: FileHandle,
  sizeBytes: number,
  columns: readonly string[] | undefined,
  decoding: Decoding,
): TypedRows {
  // Pages are wanted in the middle of a row, so they are read synchronously.
  const read = (startByte: number, lengthBytes: number): Buffer => {
    if (!(startByte >= 0 && startByte <= sizeBytes)) {
      throw new Error("it points outside itself");
    }
    const bytes = Buffer.alloc(Math.min(lengthBytes, sizeBytes - startByte));
    try {
      return bytes.subarray(0, readSync(handle.fd, bytes, 0, bytes.length, startByte));
    } catch (error) {
      throw unreadable(path, error);
    }
  };
  if (read(0, 4).toString("latin1") !== "PAR1") {
    throw new BadInputError("wrong_format", "This is not a Parquet file, or it is encrypted. Check `format`.");
  }
  const slice = (start: number, end: number = sizeBytes): ArrayBuffer =>
    new Uint8Array(read(start, end - start)).buffer;
  const metadata: FileMetaData = await parquetMetadataAsync({ byteLength: sizeBytes, slice }, { geoparquet: false });

  const allChunks = metadata.row_groups.flatMap(chunksOf);
  const statedBytes = allChunks
    .filter((chunk) => columns?.includes(chunk.path_in_schema[0] ?? "") ?? true)
    .reduce((sum, chunk) => sum + Number(chunk.total_uncompressed_size), 0);
  if (statedBytes > maxExpandedBytes(sizeBytes)) {
    throw expandsTooFar();
  }

  // The footer may understate it.
  let expandedBytes = 0;
  const source: PageSource = {
    compressors: await decompressorsFor(new Set(allChunks.map((chunk) => chunk.codec))),
    read,
    noteExpanded(pageBytes: number): void {
      expandedBytes += pageBytes;
      if (expandedBytes > maxExpandedBytes(sizeBytes)) {
        throw expandsTooFar();
      }
    },
  };
  const root = parquetSchema(metadata);
  const wanted = new Set(columns ?? root.children.map(({ element }) => element.name));
  const children = root.children.filter(({ element }) => wanted.has(element.name));
  const { leaves, rows } = new RowAssembly({ ...root, children }, decoding);
  const schema: Schema = { fields: rows.type.kind === "struct" ? rows.type.fields : [], complete: true };
  for (const group of root.children.length === 0 ? [] : metadata.row_groups) {
    const chunks = chunksOf(group).filter(
      (chunk) => columns === undefined || wanted.has(chunk.path_in_schema[0] ?? ""),
    );
    for (const [index, leaf] of leaves.entries()) {
      const chunk = chunks[index];
      leaf.cursor = chunk && new ColumnCursor(source, chunk, leaf.schemaPath, leaf.maxDefinition);
    }
    for (let unread = Number(group.num_rows); unread > 0; ) {
      const batch: Datum[] = [];
      const expandedBefore = expandedBytes;
      try {
        do {
          batch.push({ value: rows.read(), schema });
        } while (--unread > 0 && batch.length < ROWS_PER_BATCH && expandedBytes - expandedBefore < MAX_INPUT_BYTES);
      } catch (error) {
        yield batch;
        throw error;
      }
      yield batch;
      await nextTurn();
    }
  }
}

function chunksOf(group: RowGroup): ColumnMetaData[] {
  return group.columns.map(({ meta_data: chunk, file_path: otherFile }) => {
    if (chunk === undefined || otherFile) {
      const message =
        "The Parquet file has a column that is encrypted or lies in another file. Write it whole and plain.";
      throw new BadInputError("unsupported_file", message);
    }
    return chunk;
  });
}

function unreadable(path: string, error: unknown): CupelError {
  return new CupelError(`Cannot read ${path}: ${messageOf(error)}. Check that it exists and may be read.`);
}

function corrupt(error: unknown): BadInputError {
  return new BadInputError(
    "corrupt_file",
    `The Parquet file is cut off or corrupt (${messageOf(error)}). Deliver it again.`,
  );
}
