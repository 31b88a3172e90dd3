import type { Control } from "../engine/control/control.js";
import type { TableEvent } from "../engine/tables/events.js";
import { isLakeSink, type SinkSettings } from "../flow/topology/sink-settings.js";
import { typeToDdl } from "../values/ddl.js";
import type { DataType } from "../values/schema.js";
import { basisOf, liveManifest, reasonToRefill } from "./basis.js";
import { type Checkpoint, decodeCheckpoint, encodeCheckpoint } from "./checkpoint.js";
import { isFallToText } from "./column-types.js";
import { Columns, type StoredColumn } from "./columns.js";
import { Gathering } from "./gathering.js";
import { inconvertibleColumn, lakeChanges, lakeFields, lakeType, type UnfitValues } from "./lake-types.js";
import { meaningOf } from "./meanings.js";
import { TableReader } from "./reader.js";
import { Shaper } from "./shaper.js";
import type { Reject, Sink, SinkBatch, SinkContext } from "./sink.js";

const IDLE_WAIT_MS = 10_000;
/** Enough to be worth a look at the control topic, and so few that they are gone before the collector has to move them. */
const EVENTS_SHAPED_TOGETHER = 1000;

export interface PumpOwner {
  readonly context: SinkContext;
  readonly settings: SinkSettings;
  readonly control: Control;
  /** True while someone waits for the sink, so that it gathers no longer than there is something to read. */
  readonly isAwaited: boolean;
  /** Ends the present wait, or else the next. */
  wake(): void;
  /** The signal for one wait. */
  alarm(): AbortSignal;
  /** Watches a write. */
  track(write: Promise<Reject[]>, batch: SinkBatch, checkpoint: Checkpoint): Promise<void>;
  /** The destination holds all that was read, as of this checkpoint. */
  settle(checkpoint: Checkpoint): void;
}

interface Refill {
  readonly reason: string;
  /** Where the rows are the same as before, their columns need not be found out again. */
  readonly columns?: readonly StoredColumn[] | undefined;
}

/** Moves events into one tenure of a destination. It reads the next batch while the last is being written. */
export class Pump {
  /** Of the last batch that was handed to the sink. */
  private checkpoint: Checkpoint | undefined;
  private readonly unfitValues: UnfitValues;
  private writing: Promise<void> = Promise.resolve();
  private hasFailed = false;

  constructor(
    private readonly owner: PumpOwner,
    private readonly sink: Sink,
    private readonly stopping: AbortSignal,
  ) {
    this.checkpoint = decodeCheckpoint(sink.checkpoint);
    // A table keeps what it was made with, unless the setting says otherwise.
    const isNewLake = this.checkpoint === undefined && isLakeSink(owner.settings);
    this.unfitValues = owner.settings.unfit_values ?? (isNewLake ? "convert" : unfitValuesIn(this.checkpoint));
  }

  /** Resolves when it is stopped, with all that it has read written. */
  async run(): Promise<void> {
    const { logger, name } = this.owner.context;
    try {
      for (let refill = await this.follow(undefined); refill !== undefined; refill = await this.follow(refill)) {
        logger.warn({ sink: name }, `Sink ${name} is being filled anew, because ${refill.reason}.`);
      }
    } finally {
      await this.writing;
    }
  }

  private async follow(refill: Refill | undefined): Promise<Refill | undefined> {
    const { context, control, settings } = this.owner;
    await control.refresh();
    const manifest = liveManifest(control, context.table);
    let basis = basisOf(manifest, context.table, settings);
    const resumed = refill === undefined ? this.checkpoint : undefined;
    const reason = resumed && reasonToRefill(resumed, basis, control.manifestsOf(manifest.flow));
    if (reason !== undefined) {
      return { reason };
    }
    if (resumed !== undefined && unfitValuesIn(resumed) !== this.unfitValues) {
      return { reason: "its unfit_values has changed", columns: resumed.columns };
    }
    const reader = await TableReader.open(context, manifest, basis, resumed?.places);
    const columns = (refill ?? this.checkpoint)?.columns ?? [];
    const known = this.sink.isSchemaless ? undefined : new Columns(columns, (...change) => this.warnOfText(...change));
    const shaper = await Shaper.open(control, context.table, settings, known, this.sink.takesPackedRows === true);
    const unfitValues = this.unfitValues === "reject" ? undefined : this.unfitValues;

    for (let replacesAll = refill !== undefined, isFirst = true; !this.stopping.aborted; isFirst = false) {
      const batch = new Gathering(this.sink, isFirst ? 0 : IDLE_WAIT_MS);
      do {
        const before = { basis, places: reader.places };
        const events = await this.readOn(reader, batch);
        await control.refresh();
        basis = basisOf(liveManifest(control, context.table), context.table, settings);
        const change = reasonToRefill(before, basis, control.manifestsOf(manifest.flow));
        if (change !== undefined) {
          return { reason: change };
        }
        await shaper.add(events);
      } while (!this.isComplete(batch));
      const written = this.checkpoint?.columns;
      if (reader.mayHaveMissedRemovals) {
        return { reason: `it lagged for longer than ${basis.topic} remembers removed rows`, columns: written };
      }
      const { changes, ...structure } = shaper.finish();
      const returned = this.checkpoint?.leftOut.find((name) => !structure.leftOut.includes(name));
      if (returned !== undefined && !replacesAll) {
        return { reason: `the column ${JSON.stringify(returned)} has come back`, columns: written };
      }
      const outgrown = inconvertibleColumn(written ?? [], structure.columns, this.unfitValues);
      if (outgrown !== undefined && isLakeSink(settings) && !replacesAll) {
        return { reason: `the column ${JSON.stringify(outgrown)} has outgrown its type`, columns: structure.columns };
      }
      await this.write({ changes, replacesAll }, { basis, places: reader.places, ...structure, unfitValues });
      replacesAll = false;
    }
    return undefined;
  }

  private async readOn(reader: TableReader, batch: Gathering): Promise<TableEvent[]> {
    let events: TableEvent[] = [];
    do {
      const read = await reader.read(batch.waitMs, this.owner.alarm());
      events = events.concat(read.events);
      batch.note(read);
    } while (events.length < EVENTS_SHAPED_TOGETHER && !this.isComplete(batch));
    return events;
  }

  private isComplete(batch: Gathering): boolean {
    return batch.isComplete(this.owner.isAwaited) || this.stopping.aborted || this.hasFailed;
  }

  private async write(content: Pick<SinkBatch, "changes" | "replacesAll">, checkpoint: Checkpoint): Promise<void> {
    await this.writing;
    const text = encodeCheckpoint(checkpoint);
    if (!content.replacesAll && this.checkpoint !== undefined && text === encodeCheckpoint(this.checkpoint)) {
      await this.sink.maintain?.();
      this.owner.settle(checkpoint);
      return;
    }
    this.checkpoint = checkpoint;
    const columns = lakeFields(checkpoint.columns, this.unfitValues);
    const changes = lakeChanges(content.changes, checkpoint.columns, this.unfitValues);
    const batch = { ...content, changes, columns, checkpoint: text };
    this.writing = this.owner.track(this.sink.write(batch), batch, checkpoint);
    this.writing.catch(() => {
      this.hasFailed = true;
      this.owner.wake();
    });
  }

  private warnOfText(column: string, before: DataType, after: DataType): void {
    const { logger, name } = this.owner.context;
    const [was, is] = [lakeType(before, this.unfitValues), lakeType(after, this.unfitValues)];
    // A lake has all kinds of text in one type.
    if (isFallToText(was, is) && !(was.kind === "string" && isLakeSink(this.owner.settings))) {
      const [old, next] = [meaningOf(was) ?? typeToDdl(was), is.kind === "any" ? "JSON" : "text"];
      logger.warn(
        { sink: name, column },
        `Sink ${name}: the column ${JSON.stringify(column)} becomes ${next}, since a value does not fit ${old}. ` +
          "To keep its type, use try_cast in the sink's select.",
      );
    }
  }
}

function unfitValuesIn(checkpoint: Checkpoint | undefined): UnfitValues {
  return checkpoint?.unfitValues ?? "reject";
}
