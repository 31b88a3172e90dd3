import { Positions } from "../../formats/deletion-vectors/positions.js";
import { type LiveFile, type PlacedFile, partitionKeyOf } from "../../formats/iceberg/contents.js";
import { Content, keyOf } from "../../formats/iceberg/manifests.js";
import {
  joinRuns,
  type PositionDeletes,
  readPositionDeletes,
  writePositionDeletes,
} from "../../formats/iceberg/position-deletes.js";
import { isVector, readVector, writeVectors } from "../../formats/iceberg/puffin.js";
import type { StoragePath } from "../../formats/storage/storage.js";
import { getOrCreate, groupBy, sumOf } from "../../values/collections.js";
import { xxh64 } from "../../values/hash.js";
import type { Deletion } from "../lake/table-format.js";
import type { FileNames } from "./file-names.js";

/** A file of position deletes takes in older ones up to so many rows, all of which are in memory as it is written. */
const MAX_MERGED_DELETES = 250_000;

/** The rows that a commit takes from one data file. */
export interface Loss extends Pick<Deletion, "fresh" | "all"> {
  readonly target: PlacedFile;
}

export interface DeleteChanges {
  readonly added: PlacedFile[];
  readonly removed: PlacedFile[];
}

/** The deleted rows of one snapshot. Position deletes stay in memory, since one file serves many data files. */
export class Deletes {
  private entries: readonly LiveFile[] = [];
  /** By the path of the file of deletes. */
  private contents = new Map<string, PositionDeletes>();
  /** By the path of the data file. */
  private vectors = new Map<string, LiveFile>();
  /** By the path of the data file, and then by that of the file of deletes. */
  private positions = new Map<string, Map<string, Uint32Array>>();

  constructor(
    private readonly root: StoragePath,
    private readonly names: FileNames,
  ) {}

  get hasEqualityDeletes(): boolean {
    return this.entries.some(({ data_file }) => data_file.content === Content.equalityDeletes);
  }

  /** Moves to the snapshot with these files. */
  async follow(files: readonly LiveFile[]): Promise<void> {
    const known = this.contents;
    this.entries = files.filter(({ data_file }) => data_file.content !== Content.data);
    this.contents = new Map();
    this.vectors = new Map();
    this.positions = new Map();
    for (const entry of this.entries) {
      const file = entry.data_file;
      if (isVector(file)) {
        this.vectors.set(file.referenced_data_file ?? "", entry);
      } else if (file.content === Content.positionDeletes) {
        const deletes = known.get(file.file_path) ?? (await readPositionDeletes(this.root, file));
        this.contents.set(file.file_path, deletes);
        for (const [path, positions] of deletes) {
          getOrCreate(this.positions, path, () => new Map()).set(file.file_path, positions);
        }
      }
    }
  }

  /** Changes when the data file's deleted rows do. */
  idOf(path: string): string | undefined {
    const vector = this.vectors.get(path);
    const lists = this.positions.get(path);
    return vector === undefined ? lists && xxh64([...lists.keys()].join()) : keyOf(vector.data_file);
  }

  async read(path: string): Promise<Positions> {
    const vector = this.vectors.get(path);
    if (vector !== undefined) {
      return readVector(this.root, vector.data_file);
    }
    return Positions.of(joinRuns([...(this.positions.get(path)?.values() ?? [])]));
  }

  /** Stores a commit's deletes. Those of data files that do not stay are removed, whoever left them. */
  async write(losses: readonly Loss[], staying: ReadonlySet<string>, formatVersion: number): Promise<DeleteChanges> {
    const usesVectors = formatVersion >= 3;
    // A new vector has all that is deleted in its file.
    const superseded = new Set(usesVectors ? losses.map(({ target }) => target.data_file.file_path) : []);
    const counts = (path: string): boolean => staying.has(path) && !superseded.has(path);
    const removed: PlacedFile[] = [];
    const inForce = new Map<LiveFile, PositionDeletes>();
    for (const entry of this.entries) {
      const file = entry.data_file;
      const targets = [...(this.contents.get(file.file_path) ?? [])];
      const live = new Map(targets.filter(([path]) => counts(path) && !this.vectors.has(path)));
      if (live.size > 0) {
        inForce.set(entry, live);
      } else if (!(isVector(file) && counts(file.referenced_data_file ?? ""))) {
        removed.push(entry);
      }
    }
    if (usesVectors) {
      const vectors = losses.map(({ target, all }) => ({ target, positions: all }));
      return {
        removed,
        added: vectors.length === 0 ? [] : await writeVectors(this.root, this.names.deletes("puffin"), vectors),
      };
    }
    const { added, removed: merged } = await this.writeByPartition(losses, inForce);
    return { added, removed: [...removed, ...merged] };
  }

  /** A new file takes in the older ones of up to twice its size. So files are few, and a position moves seldom. */
  private async writeByPartition(
    losses: readonly Loss[],
    inForce: ReadonlyMap<LiveFile, PositionDeletes>,
  ): Promise<DeleteChanges> {
    const changes: DeleteChanges = { added: [], removed: [] };
    const sized = [...inForce].map(([entry, live]) => ({ entry, live, size: countOf([...live.values()]) }));
    const olderByPartition = groupBy(
      sized.sort((left, right) => left.size - right.size),
      ({ entry }) => partitionKeyOf(entry),
    );
    for (const [partition, group] of groupBy(losses, ({ target }) => partitionKeyOf(target))) {
      const deletes = new Map(
        group.map(({ target, fresh }): [string, Uint32Array] => [target.data_file.file_path, Uint32Array.from(fresh)]),
      );
      let total = countOf([...deletes.values()]);
      for (const { entry, live, size } of olderByPartition.get(partition) ?? []) {
        if (size <= 2 * total && total + size <= MAX_MERGED_DELETES) {
          for (const [path, positions] of live) {
            deletes.set(path, joinRuns([positions, deletes.get(path) ?? new Uint32Array()]));
          }
          total += size;
          changes.removed.push(entry);
        }
      }
      const path = this.names.deletes("parquet");
      changes.added.push(await writePositionDeletes(this.root, path, deletes, (group[0] as Loss).target));
      this.contents.set(path, deletes);
    }
    return changes;
  }
}

function countOf(lists: readonly Uint32Array[]): number {
  return sumOf(lists, ({ length }) => length);
}
