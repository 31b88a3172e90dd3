import { isDeepStrictEqual } from "node:util";
import { SEPARATOR } from "../../../engine/tables/cells.js";
import { readEvents, type TableEvent } from "../../../engine/tables/events.js";
import { type Entry, Sorter } from "../../../engine/tables/sorter.js";
import { CupelError } from "../../../errors.js";
import type { SinkSettings } from "../../../flow/topology/sink-settings.js";
import { MAX_SORT_MEMORY_BYTES } from "../../../limits.js";
import { basisOf, reasonToRefill } from "../../../sinks/basis.js";
import { type Checkpoint, decodeCheckpoint } from "../../../sinks/checkpoint.js";
import { Columns } from "../../../sinks/columns.js";
import { messageText, rowOfText } from "../../../sinks/kafka/messages.js";
import { lakeChanges, lakeFields } from "../../../sinks/lake-types.js";
import { contextOf, destinationOf } from "../../../sinks/open.js";
import { keyOf } from "../../../sinks/postgres/copy-text.js";
import { TableReader } from "../../../sinks/reader.js";
import { Shaper } from "../../../sinks/shaper.js";
import { type HeldRow, ID_COLUMN, type SinkChange, type SinkContext } from "../../../sinks/sink.js";
import { parseJson, tryParseJson } from "../../../values/json-reader.js";
import { toJson } from "../../../values/json-writer.js";
import type { DataType } from "../../../values/schema.js";
import { sortableInteger } from "../../../values/sortable.js";
import { ANY } from "../../../values/types.js";
import { isRow, type Row } from "../../../values/value.js";
import { counted } from "../../printers/counts.js";
import { type Audit, differenceAt, type Fault, type Result } from "./context.js";
import { differingColumns } from "./same-value.js";

const KEPT_ASIDE = "The sink keeps it aside, and its rejects say why.";

/** `wanted`, `gone`, `failed` and `waiting` are said by the table's events, the others by the destination. */
type Word = "wanted" | "gone" | "failed" | "waiting" | "held" | "rejected";

/** What is known of one row. */
interface Sides {
  id: string;
  /** The last that the table says. */
  word: Word;
  wanted: string;
  /** As JSON. */
  held: string | undefined;
  copies: number;
  isRejected: boolean;
}

/**
 * Compares a destination with its table as of the sink's checkpoint. The checkpoint is read first, then the destination,
 * then the table. So a row that the sink has written since, or has yet to write, has a later event, and is left out.
 */
export async function checkSink(audit: Audit, settings: SinkSettings): Promise<Result> {
  const { cluster, deployment } = audit;
  const context = contextOf(cluster.topology, deployment.flow, settings, cluster);
  const destination = await destinationOf(settings, context);
  const checkpoint = decodeCheckpoint(await destination.peek());
  if (checkpoint === undefined) {
    throw new CupelError("The sink has written nothing yet, or its destination is gone. Run the topology.");
  }
  if (destination.rows === undefined) {
    throw new CupelError("Its kind of destination cannot be read back.");
  }
  const comparison = new Comparison(audit, settings, context, checkpoint);
  try {
    await comparison.requireSameBasis();
    await comparison.addHeld(destination.rows());
    const after = decodeCheckpoint(await destination.peek());
    await comparison.addWanted();
    await comparison.requireSameBasis();
    if (!followsFrom(after, checkpoint)) {
      throw new CupelError("The sink's columns changed meanwhile, or it is being filled anew. Verify again.");
    }
    return await comparison.report();
  } finally {
    await comparison.close();
  }
}

function followsFrom(after: Checkpoint | undefined, before: Checkpoint): boolean {
  const shapeOf = ({ basis, columns, unfitValues }: Checkpoint): unknown => [
    basis,
    columns.map(({ name, type }) => [name, type]),
    unfitValues,
  ];
  const hasGoneOn = before.places.every(({ offset }, partition) => offset <= (after?.places[partition]?.offset ?? -1));
  return after !== undefined && hasGoneOn && isDeepStrictEqual(shapeOf(after), shapeOf(before));
}

class Comparison {
  private readonly sorter = new Sorter(MAX_SORT_MEMORY_BYTES);
  private readonly isSchemaless: boolean;
  private readonly types: ReadonlyMap<string, DataType>;
  private readonly leftOut: Set<string>;
  private readonly counts = { entries: 0, compared: 0, waiting: 0, held: 0, rejected: 0 };

  constructor(
    private readonly audit: Audit,
    private readonly settings: SinkSettings,
    private readonly context: SinkContext,
    private readonly checkpoint: Checkpoint,
  ) {
    const { columns, unfitValues = "reject", leftOut } = checkpoint;
    this.isSchemaless = (settings.kafka ?? settings.eventhub) !== undefined;
    this.types = new Map(lakeFields(columns, unfitValues).map(({ name, type }) => [name, type]));
    this.leftOut = new Set(leftOut);
  }

  /** Throws if the sink is to start again, since its rows then need not be the table's. */
  async requireSameBasis(): Promise<void> {
    const { context, checkpoint, settings } = this;
    const { control } = this.audit.cluster;
    await control.refresh();
    const manifest = control.manifestOf(context.table.flow.name) ?? this.audit.deployment.manifest;
    const basis = basisOf(manifest, context.table, settings);
    const reason = reasonToRefill(checkpoint, basis, control.manifestsOf(manifest.flow));
    if (reason !== undefined) {
      throw new CupelError(`The sink is to be filled anew, because ${reason}. Run the topology.`);
    }
    const reader = await TableReader.open(context, manifest, basis, checkpoint.places);
    await reader.read(0, new AbortController().signal);
    if (reader.mayHaveMissedRemovals) {
      throw new CupelError(`The sink lags for longer than ${basis.topic} remembers removed rows. Run the topology.`);
    }
    if (this.audit.cut.isTrimmed(context.table)) {
      throw new CupelError(`The topic ${basis.topic} has lost its oldest messages, so it cannot show all rows.`);
    }
  }

  async addHeld(chunks: AsyncIterable<readonly HeldRow[]>): Promise<void> {
    for await (const rows of chunks) {
      await this.sorter.add(rows.map(({ id, row }) => this.entry(id, row === null ? "rejected" : "held", row)));
    }
  }

  async addWanted(): Promise<void> {
    const { context, checkpoint, settings } = this;
    const { control } = this.audit.cluster;
    const columns = this.isSchemaless ? undefined : new Columns(checkpoint.columns);
    const shaper = await Shaper.open(control, context.table, settings, columns);
    const isWritten = ({ partition, offset }: TableEvent): boolean =>
      offset < (checkpoint.places[partition]?.offset ?? 0);
    for await (const events of readEvents(context.log, context.topology, context.table)) {
      await control.refresh();
      await shaper.add(events.filter(isWritten));
      const { changes } = shaper.finish();
      const mapped = lakeChanges(changes, checkpoint.columns, checkpoint.unfitValues ?? "reject");
      await this.sorter.add(mapped.map((change) => this.entryOf(change)));
      await this.sorter.add(
        events.filter((event) => !isWritten(event)).map(({ key }) => this.entry(key, "waiting", null)),
      );
    }
  }

  async report(): Promise<Result> {
    const { counts, checkpoint } = this;
    let sides: Sides | undefined;
    let currentKey: string | undefined;
    for await (const entries of this.sorter.sorted()) {
      for (const [sortKey, stored] of entries) {
        const key = sortKey.slice(0, sortKey.lastIndexOf(SEPARATOR));
        if (sides === undefined || key !== currentKey) {
          await this.judge(sides);
          sides = { id: key, word: "gone", wanted: "", held: undefined, copies: 0, isRejected: false };
          currentKey = key;
        }
        addTo(sides, stored);
      }
    }
    await this.judge(sides);
    const lag = `Left out, since their last change is on its way to the sink: ${counted(counts.waiting, "row")}.`;
    return {
      rows: counts.compared,
      notVerified:
        counts.compared === 0 && counts.waiting > 0 ? ["All rows are on their way. Let the sink catch up."] : [],
      notes: counts.waiting === 0 ? [] : [lag],
      evidence: {
        "Rows in the sink": counts.held,
        "Rows kept aside": counts.rejected,
        "Offsets of the sink": checkpoint.places.map(({ offset }) => offset).join(", "),
      },
    };
  }

  close(): Promise<void> {
    return this.sorter.close();
  }

  private entryOf(change: SinkChange): Entry {
    const { id, row, failure } = change;
    if (failure !== undefined) {
      return this.entry(id, "failed", null);
    }
    const text = this.isSchemaless ? messageText(change, this.settings) : undefined;
    const wanted = text === undefined ? row : text === null ? null : rowOfText(text, this.settings);
    return this.entry(id, wanted === null ? "gone" : "wanted", wanted);
  }

  /** PostgreSQL has only the hash of a long id. A row's entries stay in the order in which they were added. */
  private entry(id: string, word: Word, row: Row | null): Entry {
    const sortKey = keyOf(id) + SEPARATOR + sortableInteger(this.counts.entries++);
    return [sortKey, [word, toJson(row), id].join(SEPARATOR)];
  }

  private async judge(sides: Sides | undefined): Promise<void> {
    if (sides === undefined) {
      return;
    }
    const { audit, counts } = this;
    counts.held += sides.copies;
    counts.rejected += Number(sides.isRejected);
    if (sides.word === "waiting") {
      counts.waiting++;
      return;
    }
    counts.compared += Number(sides.word !== "gone" || sides.copies > 0);
    const fault = this.faultOf(sides);
    if (fault !== undefined) {
      // Whoever added a row may have given it any id.
      const key = isRow(tryParseJson(sides.id)) ? sides.id : toJson({ [ID_COLUMN]: sides.id });
      await audit.findings.difference(differenceAt(audit, this.context.name, key, fault));
    }
  }

  private faultOf({ word, wanted, held, copies, isRejected }: Sides): Fault | undefined {
    if (held === undefined) {
      const detail = isRejected ? KEPT_ASIDE : undefined;
      return word === "gone" ? undefined : { difference: "missing", columns: [], detail };
    }
    if (word !== "wanted" || copies > 1) {
      return { difference: "extra", columns: [], detail: copies > 1 ? `The sink has it ${copies} times.` : undefined };
    }
    const typeOf = (name: string): DataType | undefined =>
      this.leftOut.has(name) ? undefined : (this.types.get(name) ?? ANY);
    const columns = wanted === held ? [] : differingColumns(parseJson(wanted) as Row, parseJson(held) as Row, typeOf);
    return columns.length === 0 ? undefined : { difference: "changed", columns };
  }
}

function addTo(sides: Sides, stored: string): void {
  const [word, json = "", id = ""] = stored.split(SEPARATOR) as [Word, string?, string?];
  if (word === "held") {
    sides.held = json;
    sides.copies++;
  } else if (word === "rejected") {
    sides.isRejected = true;
  } else {
    Object.assign(sides, { id, word, wanted: json });
  }
}
