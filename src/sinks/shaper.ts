import type { Control } from "../engine/control/control.js";
import { describeTableIn, type TableDescription } from "../engine/control/describe.js";
import type { TableEvent } from "../engine/tables/events.js";
import type { Table } from "../engine/tables/resolve.js";
import { knownColumns, passesColumnsThrough } from "../engine/tables/structure.js";
import { tableColumns } from "../flow/columns/layout.js";
import { SCHEMA_HEADER } from "../flow/headers.js";
import { Renames } from "../flow/renames.js";
import { compileProjection, type Projection } from "../flow/rules/projection.js";
import type { SinkSettings } from "../flow/topology/sink-settings.js";
import type { Message } from "../log/log.js";
import { Instant } from "../values/instant.js";
import { parseJson } from "../values/json-reader.js";
import { reviveRow } from "../values/revive.js";
import type { Field, Schema } from "../values/schema.js";
import { column, type Row } from "../values/value.js";
import { yieldToEvents } from "../waiting.js";
import type { Columns, StoredColumn } from "./columns.js";
import { Packer } from "./packing/packer.js";
import { ID_COLUMN, type SinkChange } from "./sink.js";

export interface Shaped {
  readonly changes: SinkChange[];
  readonly columns: StoredColumn[];
  readonly leftOut: string[];
}

const EVENTS_PER_TURN = 250;
const NO_COLUMNS: readonly string[] = [];
const UNPARSED_ROW: Row = {};
const RENAMED_ID_COLUMN: string = `${ID_COLUMN}_in_source`;

/** Turns a table's events into a sink's changes: typed, filtered and selected. */
export class Shaper {
  private readonly schemas = new Map<string, Schema>();
  private readonly renames: Renames;
  private manifestVersion = 0;
  private systemFields: readonly Field[] = [];
  private leftOut: string[] = [];
  private changes: SinkChange[] = [];
  private packer: Packer | undefined;
  private lastTime = { timestampMs: Number.NaN, text: "" };

  private constructor(
    private readonly control: Control,
    private readonly table: Table,
    private readonly settings: SinkSettings,
    private readonly projection: Projection,
    /** Undefined for a destination without columns. */
    private readonly columns: Columns | undefined,
    private readonly mayPack: boolean,
  ) {
    this.renames = new Renames(table.flow.renames);
  }

  static async open(
    control: Control,
    table: Table,
    settings: SinkSettings,
    columns: Columns | undefined,
    mayPack: boolean = false,
  ): Promise<Shaper> {
    const projection = await compileProjection({ select: settings.select, where: settings.where, quality: [] }, "");
    return new Shaper(control, table, settings, projection, columns, mayPack && projection.isIdentity);
  }

  /** The control topic must have been read after the events were. */
  async add(events: readonly TableEvent[]): Promise<void> {
    const { table, columns, settings } = this;
    const description = describeTableIn(this.control, table.flow, table.layer) as TableDescription;
    this.follow(description);
    for (const name of this.leftOut) {
      columns?.inherit(name, this.renames.current.name(name));
    }
    if (settings.select === undefined && passesColumnsThrough(table)) {
      const known = new Set(knownColumns(table, description));
      columns?.expect(description.fields.filter(({ name }) => known.has(name)));
    }
    this.packer ??= this.mayPack && columns ? new Packer(columns) : undefined;
    for (const [index, event] of events.entries()) {
      // The flows, and the write of the batch before, go on meanwhile.
      if (index % EVENTS_PER_TURN === EVENTS_PER_TURN - 1) {
        await yieldToEvents();
      }
      const change = this.changeOf(event);
      if (change !== undefined) {
        this.changes.push(change);
      }
    }
  }

  /** All that was added since the last call, which is one batch. */
  finish(): Shaped {
    const { columns, settings, changes } = this;
    this.changes = [];
    this.packer = undefined;
    columns?.expect(settings.select === undefined ? this.systemFields : []);
    columns?.drop([...this.leftOut, ID_COLUMN]);
    const last = new Set(settings.select === undefined ? this.systemFields.map(({ name }) => name) : []);
    return { changes, columns: columns?.list(last) ?? [], leftOut: this.leftOut };
  }

  /** Older events still carry the system columns that a reconcile has renamed or dropped. */
  private follow({ manifest, columnSet, hiddenColumns, fields }: TableDescription): void {
    const { table, control } = this;
    const strategy = table.silver?.strategy;
    if (manifest.version !== this.manifestVersion) {
      this.manifestVersion = manifest.version;
      this.systemFields = tableColumns(columnSet, table.kind, strategy).map(({ name, type }) => ({ name, type }));
      this.schemas.clear();
      this.packer = undefined;
    }
    const present = new Set([...this.systemFields, ...fields].map(({ name }) => name));
    const former = control
      .manifestsOf(table.flow.name)
      .flatMap((older) => tableColumns(older.columns, table.kind, strategy).map(({ name }) => name))
      .filter((name) => !present.has(name));
    const leftOut = [...new Set([...hiddenColumns, ...former])];
    this.leftOut = leftOut.filter((name) => this.columns && !this.projection.computedColumns.includes(name));
  }

  private changeOf(event: TableEvent): SinkChange | undefined {
    const { key: id, value: json, partition, message } = event;
    if (json === null || (this.columns === undefined && this.projection.isIdentity)) {
      return { id, row: json === null ? null : UNPARSED_ROW, failure: undefined, json, partition, message };
    }
    const schemaId = message.header(SCHEMA_HEADER)?.toString() ?? "";
    const schema = this.schemaOf(schemaId);
    const packed = this.packer?.pack(id, json, schema);
    if (packed !== undefined) {
      return {
        id,
        row: UNPARSED_ROW,
        failure: undefined,
        json: null,
        partition,
        message: withoutContent(message),
        packed,
      };
    }
    const row = reviveRow(parseJson(json) as Row, schema.fields);
    const receivedAt = this.timeText(message.timestampMs);
    const result = this.projection.apply({ row, schema, receivedAt, keyColumns: NO_COLUMNS });
    if (result.kind === "shown") {
      const shown = this.columns === undefined ? result.row : withoutIdColumn(result.row);
      this.columns?.observe(shown, result.schema);
      this.packer?.learn(row, schemaId, schema);
      return { id, row: shown, failure: undefined, json, partition, message };
    }
    const failure = result.kind === "failed" ? result.finding.error_message : undefined;
    const isNewRow = event.event === "record" && this.table.kind === "bronze";
    return isNewRow && failure === undefined ? undefined : { id, row: null, failure, json, partition, message };
  }

  private schemaOf(id: string): Schema {
    let schema = this.schemas.get(id);
    if (schema === undefined) {
      const { systemFields } = this;
      const isOwn = ({ name }: Field): boolean => !systemFields.some((field) => field.name === name);
      schema = {
        fields: [...this.control.schemas.schemaOf(id).fields.filter(isOwn), ...systemFields],
        complete: false,
      };
      this.schemas.set(id, schema);
    }
    return schema;
  }

  private timeText(timestampMs: number): string {
    if (timestampMs !== this.lastTime.timestampMs) {
      this.lastTime = { timestampMs, text: new Instant(timestampMs).toString() };
    }
    return this.lastTime.text;
  }
}

/** So that the fetched bytes can go. */
function withoutContent({ offset, timestampMs }: Message): Message {
  return { offset, timestampMs, key: null, value: null, header: noHeader };
}

function noHeader(): undefined {}

/** A source may itself be a sink's table. */
function withoutIdColumn(row: Row): Row {
  if (!Object.hasOwn(row, ID_COLUMN)) {
    return row;
  }
  let name = RENAMED_ID_COLUMN;
  while (Object.hasOwn(row, name)) {
    name += "_";
  }
  const { [ID_COLUMN]: _, ...others } = row;
  return { ...others, [name]: column(row, ID_COLUMN) };
}
