import { BadInputError } from "../errors.js";
import type { Decoding } from "../formats/decoding.js";
import type { Datum, Format, RawInput } from "../formats/input/format.js";
import { tooLarge } from "../formats/input/format.js";
import { type Declaration, RowTyper } from "../formats/typing/row-typer.js";
import type { Spelling } from "../formats/typing/spelling.js";
import { MAX_INPUT_BYTES, MAX_TABLE_NAME_LENGTH } from "../limits.js";
import { BoundedCache } from "../values/bounded-cache.js";
import { NO_FINDINGS } from "../values/finding.js";
import { type Schema, UNKNOWN_SCHEMA } from "../values/schema.js";
import { STRING } from "../values/types.js";
import { isRow, type Row } from "../values/value.js";
import type { Change } from "./change.js";
import { ChangeBuilder } from "./change-builder.js";
import type { Envelope } from "./envelopes/envelope.js";
import { labelIn, solePayload } from "./envelopes/parts.js";
import { NO_COLUMNS, Placeholders } from "./envelopes/placeholders.js";
import { holdsRows, wrongEnvelope } from "./envelopes/wrong-envelope.js";
import type { FlowKey } from "./flow-key.js";
import { KeyOnlyColumns } from "./key-only-columns.js";
import { MessageKeys } from "./message-keys.js";
import { Retyper } from "./retype.js";
import { replacesColumns, type SourceSettings } from "./settings.js";
import type { Decoder } from "./source.js";
import { TombstoneTyper } from "./tombstone-typer.js";

/** The members in which feeds nest their rows. A schema that declares one asks for such messages as they are. */
const NESTING_MEMBERS: ReadonlySet<string> = new Set(["after", "data", "payload"]);

const HIDDEN_SNAPSHOTS =
  "`snapshots: full` deletes nothing, since the messages do not show where a snapshot ends. Add `op`, " +
  "`source.snapshot` and `source.ts_ms` to the transformation's `add.fields`, and take a new snapshot.";

/** Bytes to changes: the format, then the envelope, then the declared types. */
export class ChangeDecoder implements Decoder {
  readonly decoding: Decoding;
  readonly placeholders: Placeholders | undefined;
  private readonly keys: MessageKeys;
  private readonly builder: ChangeBuilder;
  private readonly retyper: Retyper;
  private readonly schemalessTyper: RowTyper;
  /** By the columns that the key adds. */
  private readonly typers = new WeakMap<Schema, BoundedCache<RowTyper>>();
  private readonly typersByResult = new WeakMap<Schema, RowTyper>();
  private readonly tombstoneTyper: TombstoneTyper;
  private readonly keyOnlyColumns: KeyOnlyColumns | undefined;
  private readonly refusesNestedRows: boolean;
  private readonly table: string | undefined;

  constructor(
    private readonly format: Format,
    private readonly envelope: Envelope,
    readonly declaration: Declaration & { readonly settings: SourceSettings; readonly isTraced?: boolean },
    flowKey: FlowKey | undefined,
  ) {
    const { fields, settings } = declaration;
    const placeholders = envelope.connectValues === true ? new Placeholders(settings.unavailable_value) : undefined;
    this.decoding = declaration.decoding;
    this.placeholders = placeholders;
    this.keys = new MessageKeys(format, envelope, flowKey?.inputs, declaration);
    this.builder = new ChangeBuilder(flowKey, placeholders, declaration);
    this.tombstoneTyper = new TombstoneTyper(this.keys, flowKey?.inputs, declaration);
    this.keyOnlyColumns =
      envelope.connectValues === true ? new KeyOnlyColumns(flowKey?.inputs, declaration) : undefined;
    this.retyper = new Retyper(declaration);
    this.schemalessTyper = new RowTyper(UNKNOWN_SCHEMA, declaration);
    this.refusesNestedRows =
      envelope.tombstoneDeletes === true &&
      settings.kafka_columns !== true &&
      !fields.some(({ name }) => NESTING_MEMBERS.has(name));
    this.table = settings.table === undefined ? undefined : `.${settings.table.toLowerCase()}`;
  }

  prepare(inputs: readonly RawInput[]): Promise<void> {
    return this.format.prepare(inputs);
  }

  decode({ key, value, context }: RawInput): readonly Change[] {
    if (value === null) {
      return this.tombstone(key);
    }
    if (value.length > MAX_INPUT_BYTES) {
      throw tooLarge();
    }
    const namesColumns = this.declaration.settings.kafka_columns !== true;
    return this.decodeDatum(this.format.decodeValue(value, context), namesColumns ? key : null);
  }

  /** For a file whose reader gives values, not bytes. */
  decodeDatum(datum: Datum, keyBytes: Buffer | null): readonly Change[] {
    const message = datum.value;
    if (message === null) {
      return this.tombstone(keyBytes);
    }
    if (!isRow(message) || (this.refusesNestedRows && holdsRows(message))) {
      throw wrongEnvelope(message, this.envelope);
    }
    const payload = this.envelope.connectValues === true ? solePayload(message) : undefined;
    if (payload !== undefined && (this.decoding >= 2 || this.envelope.recognizes(payload))) {
      return this.decodeDatum({ value: payload, schema: undefined }, keyBytes);
    }
    const table = this.envelope.table?.(message);
    if (this.isOtherTable(table)) {
      return [];
    }
    const events = this.envelope.unwrap(message, this.decoding);
    if (events === undefined) {
      throw wrongEnvelope(message, this.envelope);
    }
    if (this.declaration.settings.snapshots === "full" && this.envelope.hidesSnapshots?.(message)) {
      this.declaration.warnOnce(HIDDEN_SNAPSHOTS);
    }
    const deletes = events.some((event) => event.operation === "delete");
    const key = deletes
      ? this.keys.readOfDelete(keyBytes, message, datum.schema)
      : this.keys.readNames(keyBytes, message);
    const fromKey = this.keyOnlyColumns?.addTo(
      events[0],
      key?.columns,
      () => this.keys.readIfPossible(keyBytes, message)?.row,
    );
    const typer = this.typerFor(datum, fromKey ?? NO_COLUMNS);
    const changes: Change[] = [];
    for (const event of events) {
      this.builder.add(changes, event, key, typer, table?.slice(-MAX_TABLE_NAME_LENGTH) || undefined);
    }
    this.tombstoneTyper.learnFrom(keyBytes, changes[0]);
    return this.declaration.isTraced ? this.traced(changes, message) : changes;
  }

  /** The one that typed a change with this schema. */
  typerOf(schema: Schema): RowTyper {
    return this.typersByResult.get(schema) ?? this.schemalessTyper;
  }

  retype(change: Change, spelling?: Spelling): Change {
    // The declared types are those of the source's own columns, which such a row no longer has.
    const isReshaped = replacesColumns(this.declaration.settings);
    return isReshaped ? { ...change, findings: NO_FINDINGS } : this.retyper.retype(change, spelling);
  }

  private traced(changes: readonly Change[], message: Row): readonly Change[] {
    const given = this.envelope.trace?.(message);
    const trace = { position: labelIn(given?.position), transaction: labelIn(given?.transaction) };
    return (trace.position ?? trace.transaction) === undefined ? changes : changes.map((one) => ({ ...one, trace }));
  }

  private tombstone(keyBytes: Buffer | null): readonly Change[] {
    if (this.envelope.tombstoneDeletes !== true) {
      return [];
    }
    if (this.declaration.settings.kafka_columns === true) {
      return this.decodeDatum({ value: {}, schema: undefined }, null);
    }
    const key = this.keys.read(keyBytes, undefined);
    if (key === undefined) {
      throw new BadInputError(
        "invalid_key",
        "A null value deletes the message's key, and this message has no key that names a row. " +
          "Write keys as objects of the key columns, or bare if the flow's `key` is one column.",
      );
    }
    const changes: Change[] = [];
    const code = this.envelope.name === "none" ? "" : "d";
    const typer = this.tombstoneTyper.typerFor(key);
    this.builder.add(changes, { operation: "delete", code, row: {} }, key, typer);
    return this.tombstoneTyper.hasExample ? changes : changes.map((change) => ({ ...change, hasUnsureKey: true }));
  }

  private isOtherTable(name: string | undefined): boolean {
    return this.table !== undefined && name !== undefined && !`.${name.toLowerCase()}`.endsWith(this.table);
  }

  private typerFor(datum: Datum, fromKey: readonly string[]): RowTyper {
    const { schema } = datum;
    if (schema === undefined) {
      return this.schemalessTyper;
    }
    let typers = this.typers.get(schema);
    if (typers === undefined) {
      typers = new BoundedCache();
      this.typers.set(schema, typers);
    }
    return typers.get(fromKey.join(), () => this.newTyper(schema, datum, fromKey));
  }

  private newTyper(schema: Schema, { spelling, inferred = [] }: Datum, fromKey: readonly string[]): RowTyper {
    const inRow = this.envelope.rowFields?.(schema.fields);
    const added = fromKey.filter((name) => !inRow?.some((field) => field.name === name));
    const fields = inRow && [...inRow, ...added.map((name) => ({ name, type: STRING }))];
    const wire = fields === undefined ? UNKNOWN_SCHEMA : { fields, complete: schema.complete };
    const typer = new RowTyper(
      wire,
      { ...this.declaration, fields: [...inferred, ...this.declaration.fields] },
      spelling,
    );
    this.typersByResult.set(typer.schema, typer);
    return typer;
  }
}
