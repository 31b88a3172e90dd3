import { compareValues } from "../../sql/values/compare.js";
import { getOrCreate, groupBy, sumOf } from "../../values/collections.js";
import { BIGINT, STRING } from "../../values/types.js";
import type { ParquetField } from "../parquet/elements.js";
import { encodeParquet } from "../parquet/write-parquet.js";
import type { StoragePath } from "../storage/storage.js";
import type { PlacedFile } from "./contents.js";
import { Content, type ContentFile } from "./manifests.js";
import { readRows } from "./read-rows.js";

const PATH_FIELD_ID = 2_147_483_546;
const FIELDS: readonly ParquetField[] = [
  { name: "file_path", type: STRING, ids: { id: PATH_FIELD_ID, parts: [] }, isRequired: true },
  { name: "pos", type: BIGINT, ids: { id: 2_147_483_545, parts: [] }, isRequired: true },
];

/** The positions of deleted rows, by the paths of their data files. */
export type PositionDeletes = ReadonlyMap<string, Uint32Array>;

/** The data files are all in the neighbour's partition. */
export async function writePositionDeletes(
  root: StoragePath,
  path: string,
  deletes: PositionDeletes,
  neighbour: PlacedFile,
): Promise<PlacedFile> {
  const targets = [...deletes].sort(([left], [right]) => compareValues(left, right));
  const rows = targets.flatMap(([file_path, positions]) =>
    Array.from(positions.toSorted(), (pos) => ({ file_path, pos })),
  );
  const bytes = await encodeParquet(FIELDS, rows);
  await root.at(path).write(bytes);
  const [first = "", last = ""] = [rows[0]?.file_path, rows.at(-1)?.file_path];
  return {
    specId: neighbour.specId,
    data_file: {
      content: Content.positionDeletes,
      file_path: path,
      file_format: "PARQUET",
      partition: neighbour.data_file.partition,
      record_count: rows.length,
      file_size_in_bytes: bytes.length,
      // Whole, since by them readers skip this file for the data files that it does not name.
      lower_bounds: [{ key: PATH_FIELD_ID, value: Buffer.from(first) }],
      upper_bounds: [{ key: PATH_FIELD_ID, value: Buffer.from(last) }],
      referenced_data_file: first === last ? first : null,
    },
  };
}

export async function readPositionDeletes(root: StoragePath, file: ContentFile): Promise<PositionDeletes> {
  // A file may hold millions, which as plain numbers would swell the heap.
  const runsByPath = new Map<string, Uint32Array[]>();
  for await (const rows of readRows(root, file, FIELDS)) {
    for (const [path, own] of groupBy(rows, (row) => row.file_path as string)) {
      getOrCreate(runsByPath, path, () => []).push(new Uint32Array(own.map((row) => row.pos as number)));
    }
  }
  return new Map([...runsByPath].map(([path, runs]) => [path, joinRuns(runs)]));
}

export function joinRuns(runs: readonly Uint32Array[]): Uint32Array {
  const joined = new Uint32Array(sumOf(runs, ({ length }) => length));
  let at = 0;
  for (const run of runs) {
    joined.set(run, at);
    at += run.length;
  }
  return joined;
}
