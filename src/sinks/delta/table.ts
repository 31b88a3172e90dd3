import { randomUUID } from "node:crypto";
import { CupelError } from "../../errors.js";
import type { DeltaSinkSettings } from "../../flow/topology/sink-settings.js";
import { Positions } from "../../formats/deletion-vectors/positions.js";
import type { Action, Metadata, TextMap } from "../../formats/delta/actions.js";
import { readDeletionVector } from "../../formats/delta/deletion-vectors.js";
import { listLog } from "../../formats/delta/log-folder.js";
import { partitionFolders } from "../../formats/delta/partitions.js";
import { readRows, readStoredCells } from "../../formats/delta/read-rows.js";
import { Snapshot } from "../../formats/delta/snapshot.js";
import { commit } from "../../formats/delta/write-log.js";
import { checkWritable, protocolFor } from "../../formats/delta/write-protocol.js";
import type { CellRows } from "../../formats/parquet/cells.js";
import type { StoragePath } from "../../formats/storage/storage.js";
import type { Row } from "../../values/value.js";
import type { Column } from "../lake/columns.js";
import type { Commit, TableFormat, Wanted } from "../lake/table-format.js";
import { type DeltaFile, deltaFileOf, fileActions } from "./file-actions.js";
import { type Arrangement, DeltaLayout } from "./layout.js";
import { ENGINE, Progress } from "./progress.js";
import { Upkeep } from "./upkeep.js";

const OWNER_PROPERTY = "cupel.owner";
const VECTORS_PROPERTY = "delta.enableDeletionVectors";

export type TableSettings = Arrangement & Pick<DeltaSinkSettings, "deletion_vectors">;

/** A Delta table that a sink owns. */
export class DeltaTable implements TableFormat<DeltaFile, DeltaLayout> {
  readonly title: string;
  readonly marksDeletedRows: boolean;
  files: ReadonlyMap<string, DeltaFile> = new Map();
  private layout: DeltaLayout;
  private readonly snapshot: Snapshot;
  private readonly progress: Progress;
  private readonly upkeep: Upkeep;

  constructor(
    private readonly folder: StoragePath,
    private readonly owner: string,
    private readonly settings: TableSettings,
  ) {
    this.title = `the Delta table ${folder}`;
    this.marksDeletedRows = settings.deletion_vectors;
    this.layout = DeltaLayout.of(undefined, settings);
    this.snapshot = new Snapshot(folder);
    this.progress = new Progress(this.snapshot);
    this.upkeep = new Upkeep(this.snapshot, this.progress);
  }

  get columns(): readonly Column[] {
    return this.layout.columns;
  }

  async refresh(): Promise<void> {
    const { folder, snapshot } = this;
    // A day of versions would take many requests to list.
    const recent = await listLog(folder, snapshot.version);
    const listing = snapshot.version < 0 || recent.commits.has(snapshot.version) ? recent : await listLog(folder);
    await snapshot.moveTo(listing.newestVersion, listing);
    if (snapshot.version >= 0) {
      this.checkOwner();
      checkWritable(snapshot);
    }
    this.follow();
    await this.checkClaim();
    await this.progress.findStranger(listing.commits);
  }

  readCheckpoint(): Promise<string | undefined> {
    return this.progress.read();
  }

  claim(): Promise<void> {
    return this.progress.claim();
  }

  checkClaim(): Promise<void> {
    return this.progress.checkClaim();
  }

  plan(wanted: Wanted): DeltaLayout {
    if (!wanted.replacesAll) {
      this.progress.checkUndamaged();
    }
    return this.layout.evolve(wanted, this.settings);
  }

  presentLayout(): DeltaLayout {
    this.progress.checkUndamaged();
    return this.layout;
  }

  readRows({ add }: DeltaFile, fields: readonly Column[], skipped?: Positions): AsyncIterable<Row[]> {
    const { partitionColumns } = this.layout;
    return readRows(this.folder, add, { fields, partitionColumns }, (position) => !skipped?.has(position));
  }

  readCells(
    { add }: DeltaFile,
    fields: readonly Column[],
    skipped?: Positions,
  ): AsyncGenerator<CellRows, number | undefined> {
    const { partitionColumns } = this.layout;
    return readStoredCells(this.folder, add, { fields, partitionColumns }, (position) => !skipped?.has(position));
  }

  async readDeleted({ add: { deletionVector } }: DeltaFile): Promise<Positions> {
    return deletionVector ? readDeletionVector(this.folder, deletionVector) : new Positions();
  }

  async writeFile(name: string, bytes: Uint8Array, partition: Row): Promise<string> {
    const path = [...partitionFolders(partition as TextMap), name].join("/");
    await this.folder.at(path).write(bytes);
    return path;
  }

  async commit(change: Commit<DeltaFile, DeltaLayout>): Promise<boolean> {
    const { snapshot, progress } = this;
    const operation = change.operation === "merge" ? "MERGE" : "OPTIMIZE";
    // The id tells this commit from any rival's, should its answer be lost.
    const marks = { engineInfo: ENGINE, txnId: randomUUID() };
    const actions: Action[] = [
      { commitInfo: { timestamp: Date.now(), operation, operationParameters: {}, ...marks } },
      ...this.describe(change.layout),
      ...(await fileActions(this.folder, change)),
      ...(change.checkpoint === undefined ? [] : [await progress.prepare(change.checkpoint)]),
    ];
    await progress.checkClaim();
    const isFirst = await commit(snapshot, actions);
    if (isFirst) {
      progress.noteCommitted();
      this.follow();
    }
    return isFirst;
  }

  async clean(cutOffMs: number): Promise<void> {
    this.progress.checkUndamaged();
    await this.upkeep.clean(cutOffMs);
  }

  private follow(): void {
    this.layout = DeltaLayout.of(this.snapshot.metadata, this.settings);
    this.files = new Map(Array.from(this.snapshot.files, ([path, add]) => [path, deltaFileOf(add)]));
  }

  private checkOwner(): void {
    const owner = this.snapshot.metadata?.configuration?.[OWNER_PROPERTY];
    if (owner !== this.owner) {
      const writer = owner ? `the sink ${JSON.stringify(owner)}` : "another program";
      throw new CupelError(
        `The Delta table ${this.folder} was written by ${writer}. Give this sink a folder of its own.`,
      );
    }
  }

  /** The protocol and the metadata, where they change. */
  private describe(layout: DeltaLayout): Action[] {
    const { snapshot, marksDeletedRows } = this;
    const protocol = protocolFor(snapshot.protocol, marksDeletedRows);
    const present = snapshot.metadata ?? this.newMetadata();
    const turnsVectorsOn = marksDeletedRows && present.configuration?.[VECTORS_PROPERTY] !== "true";
    const isSame = snapshot.version >= 0 && layout.extends(this.layout) && this.layout.extends(layout);
    const metaData = {
      ...present,
      ...(isSame ? {} : { schemaString: layout.schemaString, partitionColumns: [...layout.partitionColumns] }),
      configuration: { ...present.configuration, ...(turnsVectorsOn ? { [VECTORS_PROPERTY]: "true" } : {}) },
    };
    const actions: Action[] = protocol === undefined ? [] : [{ protocol }];
    return isSame && !turnsVectorsOn ? actions : [...actions, { metaData }];
  }

  private newMetadata(): Metadata {
    return {
      id: randomUUID(),
      format: { provider: "parquet", options: {} },
      schemaString: "",
      partitionColumns: [],
      createdTime: Date.now(),
      configuration: { [OWNER_PROPERTY]: this.owner },
    };
  }
}
