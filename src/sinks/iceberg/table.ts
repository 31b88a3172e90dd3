import { CupelError, messageOf, rethrowUnless } from "../../errors.js";
import type { Positions } from "../../formats/deletion-vectors/positions.js";
import {
  type Contents,
  filesOf,
  type LiveFile,
  NO_CONTENTS,
  partitionKeyOf,
  readContents,
} from "../../formats/iceberg/contents.js";
import { Content } from "../../formats/iceberg/manifests.js";
import {
  currentSnapshot,
  type Snapshot,
  snapshotOf,
  type TableMetadata,
  unchangedSince,
} from "../../formats/iceberg/metadata.js";
import { writeSnapshot } from "../../formats/iceberg/next-snapshot.js";
import { type Partitioning, partitioningOf } from "../../formats/iceberg/partitioning.js";
import { readRows, readStoredCells, withLineage } from "../../formats/iceberg/read-rows.js";
import type { CellRows } from "../../formats/parquet/cells.js";
import { openPath } from "../../formats/storage/open.js";
import type { StorageAccess, StoragePath } from "../../formats/storage/storage.js";
import type { Row } from "../../values/value.js";
import type { Column } from "../lake/columns.js";
import type { Commit, DataFile, TableFormat, Wanted } from "../lake/table-format.js";
import type { SinkContext } from "../sink.js";
import { CatalogEntry, type EntrySetup } from "./catalog-entry.js";
import { dueCleaning } from "./cleaning.js";
import { columnProperties, columnsOf, lostColumn } from "./columns.js";
import { entryOf } from "./data-entries.js";
import { Deletes } from "./deletes.js";
import { FileNames } from "./file-names.js";
import { type Arrangement, type IcebergLayout, LINEAGE_COLUMNS, planLayout, presentLayout, specOf } from "./layout.js";
import { checkpointProperties, progressOf, summaryNotes } from "./progress.js";

const PAUSE_AFTER_FAILED_CLEANING_MS = 600_000;

export interface TableSetup extends EntrySetup {
  readonly context: Pick<SinkContext, "name" | "owner" | "logger"> & { readonly topology: StorageAccess };
  readonly arrangement: Arrangement;
}

export interface IcebergFile extends DataFile {
  readonly entry: LiveFile;
}

/** One version of a table that exists. */
interface Loaded {
  readonly metadata: TableMetadata;
  readonly contents: Contents;
  readonly root: StoragePath;
  readonly names: FileNames;
  readonly deletes: Deletes;
}

export class IcebergTable implements TableFormat<IcebergFile, IcebergLayout> {
  readonly title: string;
  readonly marksDeletedRows = true;
  columns: readonly Column[] = [];
  files: ReadonlyMap<string, IcebergFile> = new Map();
  private readonly entry: CatalogEntry;
  private loaded: Loaded | undefined;
  private cleansFromMs = 0;

  constructor(private readonly setup: TableSetup) {
    this.entry = new CatalogEntry(setup, setup.context.owner);
    this.title = this.entry.title;
  }

  async refresh(): Promise<void> {
    const metadata = await this.entry.load();
    if (metadata === undefined) {
      this.loaded = undefined;
      this.columns = [];
      this.files = new Map();
    } else {
      await this.moveTo(metadata);
    }
  }

  async readCheckpoint(): Promise<string | undefined> {
    return progressOf(this.metadata).checkpoint;
  }

  async claim(): Promise<void> {
    await this.moveTo(await this.entry.claim((await this.created()).metadata));
  }

  async checkClaim(): Promise<void> {
    await this.entry.load();
  }

  plan(wanted: Wanted): IcebergLayout {
    if (!wanted.replacesAll) {
      this.checkUndamaged();
    }
    return planLayout(this.metadata, wanted, this.setup.arrangement);
  }

  presentLayout(): IcebergLayout {
    this.checkUndamaged();
    return presentLayout(this.metadata, this.setup.arrangement);
  }

  readRows({ entry }: IcebergFile, columns: readonly Column[], skipped?: Positions): AsyncIterable<Row[]> {
    const { root, deletes } = this.loaded as Loaded;
    if (deletes.hasEqualityDeletes) {
      // They are not applied here, so the rows would not be those that a reader finds.
      this.checkUndamaged();
    }
    const rows = readRows(root, entry.data_file, columns, skipped);
    return columns.some((column) => LINEAGE_COLUMNS.includes(column)) ? withLineage(rows, entry, skipped) : rows;
  }

  async *readCells(
    { entry }: IcebergFile,
    columns: readonly Column[],
    skipped?: Positions,
  ): AsyncGenerator<CellRows, number | undefined> {
    const { root, deletes } = this.loaded as Loaded;
    const needsRows = deletes.hasEqualityDeletes || columns.some((column) => LINEAGE_COLUMNS.includes(column));
    return needsRows ? 0 : yield* readStoredCells(root, entry.data_file, columns, skipped);
  }

  readDeleted({ path }: IcebergFile): Promise<Positions> {
    return (this.loaded as Loaded).deletes.read(path);
  }

  async writeFile(name: string, bytes: Uint8Array): Promise<string> {
    const { root, names } = await this.created();
    const path = names.data(name);
    await root.at(path).write(bytes);
    return path;
  }

  async commit(commit: Commit<IcebergFile, IcebergLayout>): Promise<boolean> {
    const { layout, checkpoint } = commit;
    const loaded = await this.created();
    const snapshot = await this.writeSnapshot(loaded, commit);
    const id = snapshot["snapshot-id"];
    const properties = {
      ...columnProperties(layout.columns),
      ...checkpointProperties(checkpoint, snapshot["sequence-number"]),
    };
    const change = {
      requirements: [...unchangedSince(loaded.metadata), ...layout.change.requirements],
      updates: [
        ...layout.change.updates,
        { action: "add-snapshot", snapshot },
        {
          action: "set-snapshot-ref",
          ...loaded.metadata.refs.main,
          "ref-name": "main",
          type: "branch",
          "snapshot-id": id,
        },
        { action: "set-properties", updates: properties },
      ],
    };
    const latest = await this.entry.load();
    // A commit to another branch takes the sequence number and the row ids that this one counts on.
    if (latest?.["last-sequence-number"] !== loaded.metadata["last-sequence-number"]) {
      return false;
    }
    const after = await this.entry.commit(change, (table) => snapshotOf(table, id) !== undefined, checkpoint);
    if (after !== undefined) {
      // Others may have committed since, but the sink counts on finding its own version.
      await this.moveTo({ ...after, "current-snapshot-id": id });
    }
    return after !== undefined;
  }

  async clean(cutOffMs: number): Promise<void> {
    this.checkUndamaged();
    if (this.loaded === undefined || performance.now() < this.cleansFromMs) {
      return;
    }
    const { root, names, metadata } = this.loaded;
    const cleaning = dueCleaning(root, names, metadata, cutOffMs);
    if (cleaning === undefined) {
      return;
    }
    try {
      const after = await this.entry.commit(cleaning.change, cleaning.isApplied);
      if (after !== undefined) {
        await cleaning.deleteFiles(after);
      }
    } catch (error) {
      rethrowUnless(error, CupelError);
      // Some catalogs do this themselves, and let no one else. The rows are right without it.
      this.cleansFromMs = performance.now() + PAUSE_AFTER_FAILED_CLEANING_MS;
      const { name, logger } = this.setup.context;
      logger.warn(
        { sink: name },
        `Sink ${name} could not delete the old files of ${this.title}, and will try again. ${messageOf(error)}`,
      );
    }
  }

  private get metadata(): TableMetadata {
    return this.loaded?.metadata ?? this.entry.blank;
  }

  private async created(): Promise<Loaded> {
    return this.loaded ?? this.moveTo(await this.entry.create());
  }

  private async moveTo(metadata: TableMetadata): Promise<Loaded> {
    const { root, names, deletes, contents: known } = this.storeOf(metadata);
    const snapshot = currentSnapshot(metadata);
    let contents = known;
    if (snapshot?.["manifest-list"] !== known.snapshot?.["manifest-list"]) {
      contents = snapshot === undefined ? NO_CONTENTS : await readContents(root, snapshot, known);
      await deletes.follow(filesOf(contents));
    }
    const times = new Map(metadata.snapshots.map((one) => [one["snapshot-id"], one["timestamp-ms"]]));
    const data = filesOf(contents).filter(({ data_file }) => data_file.content === Content.data);
    this.files = new Map(
      data.map((entry): [string, IcebergFile] => {
        const { file_path: path, record_count: rowCount, file_size_in_bytes: sizeBytes } = entry.data_file;
        const writtenAtMs = names.writtenAtMs(path) ?? times.get(entry.snapshot_id) ?? 0;
        const partitionKey = partitionKeyOf(entry);
        return [path, { path, rowCount, sizeBytes, writtenAtMs, partitionKey, deletesId: deletes.idOf(path), entry }];
      }),
    );
    this.columns = columnsOf(metadata);
    this.loaded = { metadata, contents, root, names, deletes };
    return this.loaded;
  }

  private storeOf(metadata: TableMetadata): Omit<Loaded, "metadata"> {
    const { loaded } = this;
    const names = new FileNames(metadata);
    if (loaded?.names.prefix === names.prefix && loaded.names.location === names.location) {
      return loaded;
    }
    const { context, catalog, name } = this.setup;
    const root = openPath(names.location, { ...context.topology, vend: () => catalog.accessTo(name) });
    return { root, names, deletes: new Deletes(root, names), contents: NO_CONTENTS };
  }

  private async writeSnapshot(loaded: Loaded, commit: Commit<IcebergFile, IcebergLayout>): Promise<Snapshot> {
    const { metadata, names, deletes } = loaded;
    const { layout } = commit;
    const staying = new Set(this.files.keys());
    for (const { path } of commit.removed) {
      staying.delete(path);
    }
    const losses = commit.deleted.map(({ file, fresh, all }) => ({ target: file.entry, fresh, all }));
    const ofDeletes = await deletes.write(losses, staying, metadata["format-version"]);
    const changes = {
      added: [...commit.added.map((file) => entryOf(file, layout)), ...ofDeletes.added],
      removed: [...commit.removed.map(({ entry }) => entry), ...ofDeletes.removed],
      isCompaction: commit.operation === "compaction",
    };
    const { spec, schema } = layout.partitioning;
    const partitioning = (specId: number): Partitioning =>
      partitioningOf(specId === spec["spec-id"] ? spec : specOf(metadata, specId), [...metadata.schemas, schema]);
    const base = { ...loaded, schemaId: schema["schema-id"], partitioning, newMetadataPath: () => names.metadata() };
    return writeSnapshot(base, changes, summaryNotes(commit.checkpoint ?? progressOf(metadata).checkpoint));
  }

  /** Changes on top of rows that are not the sink's would leave the table wrong for good. */
  private checkUndamaged(): void {
    const { damage = this.otherDamage() } = progressOf(this.metadata);
    if (damage !== undefined) {
      throw new CupelError(
        `The sink cannot go on with ${this.title}: ${damage}. ` +
          "Undo that, or raise the sink's `revision` to have the table filled anew.",
      );
    }
  }

  private otherDamage(): string | undefined {
    const lost = lostColumn(this.metadata);
    if (lost !== undefined) {
      return `another program dropped the column ${JSON.stringify(lost)}`;
    }
    return this.loaded?.deletes.hasEqualityDeletes ? "another program deleted rows by their values" : undefined;
  }
}
