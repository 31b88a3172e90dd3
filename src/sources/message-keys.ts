import { BadInputError, outcomeOf } from "../errors.js";
import type { Datum, Format } from "../formats/input/format.js";
import type { Declaration } from "../formats/typing/row-typer.js";
import { MAX_INPUT_BYTES } from "../limits.js";
import { toCanonical } from "../values/canonical.js";
import { tryParseJson } from "../values/json-reader.js";
import type { Schema } from "../values/schema.js";
import { column, isNumber, isRow, type Row, setColumn, type Value } from "../values/value.js";
import type { Envelope } from "./envelopes/envelope.js";
import { rowIn, solePayload } from "./envelopes/parts.js";
import { SHARD_COLUMN } from "./key-only-columns.js";
import { structMembers } from "./struct-text.js";

const COLON = 0x3a;
const OPENING_BRACE = 0x7b;
const NUMBER_OR_BOOLEAN = /^[-\d.]+$|^true$|^false$/;

/** The key columns that a message's key holds. */
export interface MessageKey {
  readonly row: Row;
  readonly schema: Schema | undefined;
  /** Sorted. Undefined for a bare key, such as `42`, which names no column. */
  readonly columns: readonly string[] | undefined;
  /** True if its values may be typed otherwise than the message's row, so that the row's are the better ones. */
  readonly isLoose?: boolean;
  /** The same in the key's own order. */
  readonly order?: readonly string[] | undefined;
}

/** Reads the keys of one source's messages. */
export class MessageKeys {
  private readonly bareColumn: string | undefined;
  private readonly declaredKinds: ReadonlyMap<string, string>;
  private readonly readsStructText: boolean;
  /** The key columns that rows hold as text. */
  private readonly textColumns = new Set<string>();
  /** The last row whose key was `Struct{...}`. */
  private lastStructRow: Row | undefined;
  private lastShape: { readonly start: Buffer; readonly key: MessageKey } | undefined;
  private lastNames: readonly string[] = [];
  private lastSortedNames: readonly string[] = [];

  constructor(
    private readonly format: Format,
    private readonly envelope: Envelope,
    flowKey: readonly string[] | undefined,
    private readonly declaration: Declaration,
  ) {
    this.bareColumn = flowKey?.length === 1 && envelope.tombstoneDeletes === true ? flowKey[0] : undefined;
    this.declaredKinds = new Map(declaration.fields.map(({ name, type }) => [name, type.kind]));
    // Otherwise such keys would give a key to a flow that has run without one.
    this.readsStructText = flowKey !== undefined || declaration.decoding >= 2;
  }

  /** Throws `BadInputError`. `message` is undefined for a tombstone. */
  read(bytes: Buffer | null, message: Row | undefined): MessageKey | undefined {
    if (bytes === null || bytes.length === 0) {
      return undefined;
    }
    if (bytes.length > MAX_INPUT_BYTES) {
      throw new BadInputError("too_large", `The message's key has more than ${MAX_INPUT_BYTES} bytes.`);
    }
    const datum = this.format.decodeKey(bytes);
    if (!isRow(datum.value)) {
      return this.structKey(datum, message) ?? this.bareKey(datum, bytes, message);
    }
    const members = (this.envelope.connectValues === true ? solePayload(datum.value) : undefined) ?? datum.value;
    return this.namedKey(members, members === datum.value ? datum.schema : undefined, message);
  }

  private namedKey(members: Row, schema: Schema | undefined, message: Row | undefined): MessageKey | undefined {
    const row =
      this.envelope.keyRow === undefined ? members : this.envelope.keyRow(members, message, this.declaration.decoding);
    const names = row === undefined ? [] : Object.keys(row);
    if (row === undefined || names.length === 0) {
      return undefined;
    }
    return { row, schema: row === members ? schema : undefined, columns: this.sorted(names), order: names };
  }

  /** A message that has its row does not need its key, so one that cannot be read is as good as none. */
  readIfPossible(bytes: Buffer | null, message: Row | undefined): MessageKey | undefined {
    const outcome = outcomeOf(() => this.read(bytes, message));
    return outcome instanceof BadInputError ? undefined : outcome;
  }

  /** `schema` is the message's. Keys have a converter of their own, which may write none. */
  readOfDelete(bytes: Buffer | null, message: Row, schema: Schema | undefined): MessageKey | undefined {
    const key = this.readIfPossible(bytes, message);
    const isTypedAlike = (key?.schema === undefined) === (schema === undefined);
    return key === undefined || isTypedAlike ? key : { ...key, isLoose: true };
  }

  /** Only a delete needs a key's values. Any other message needs its names, which rarely differ from the last one's. */
  readNames(bytes: Buffer | null, message: Row): MessageKey | undefined {
    if (bytes !== null && this.lastShape !== undefined && hasShape(bytes, this.lastShape.start)) {
      return this.lastShape.key;
    }
    const key = this.readIfPossible(bytes, message);
    if (bytes?.[0] === OPENING_BRACE && key?.columns?.length === 1) {
      const start = Buffer.from(bytes.subarray(0, bytes.lastIndexOf(COLON) + 1));
      this.lastShape = { start, key: { row: {}, schema: undefined, columns: key.columns, order: key.columns } };
    }
    return key;
  }

  private structKey({ value }: Datum, message: Row | undefined): MessageKey | undefined {
    if (typeof value !== "string" || !this.readsStructText) {
      return undefined;
    }
    const isFlat = this.envelope.tombstoneDeletes === true;
    const example = (isFlat ? message : rowIn(message?.after ?? message?.before)) ?? this.lastStructRow;
    const isColumn = (name: string): boolean =>
      example === undefined || name === SHARD_COLUMN || Object.hasOwn(example, name);
    const members = structMembers(value, isColumn);
    if (members === undefined) {
      return undefined;
    }
    this.lastStructRow = example;
    const row: Row = {};
    for (const [name, text] of members) {
      const guessed = NUMBER_OR_BOOLEAN.test(text) ? (tryParseJson(text) ?? text) : text;
      const inRow = example === undefined ? null : column(example, name);
      if (isFlat) {
        this.learnFrom(name, inRow, guessed);
      }
      setColumn(row, name, this.holdsText(name) || typeof inRow === "string" ? text : guessed);
    }
    const key = this.namedKey(row, undefined, message);
    return key && { ...key, isLoose: true };
  }

  private bareKey({ value }: Datum, bytes: Buffer, message: Row | undefined): MessageKey | undefined {
    const name = this.bareColumn;
    if (name === undefined || value === null) {
      return undefined;
    }
    if (message !== undefined) {
      this.learnFrom(name, column(message, name), value);
    }
    const row: Row = {};
    // The bytes `1.10` are a number to JSON, and the text "1.10" to a producer that writes keys as strings.
    const text = bytes.toString();
    setColumn(row, name, this.holdsText(name) && NUMBER_OR_BOOLEAN.test(text) ? text : value);
    return { row, schema: undefined, columns: undefined };
  }

  private holdsText(name: string): boolean {
    return this.declaredKinds.get(name) === "string" || this.textColumns.has(name);
  }

  private learnFrom(name: string, rowValue: Value, keyValue: Value): void {
    if (typeof rowValue !== "string" || typeof keyValue === "string" || this.declaredKinds.has(name)) {
      return;
    }
    this.textColumns.add(name);
    // After a restart the flow's other keys show that 1 is "1", but 1.10 would become "1.1".
    if (!isNumber(keyValue) || toCanonical(keyValue) !== rowValue) {
      this.declaration.warnOnce(
        `Message keys read as numbers, but the rows hold "${name}" as text. Declare the column as STRING in \`schema\`, ` +
          "or a tombstone that comes first after a restart will miss its row.",
      );
    }
  }

  private sorted(names: readonly string[]): readonly string[] {
    if (names.length !== this.lastNames.length || names.some((name, index) => name !== this.lastNames[index])) {
      this.lastNames = names;
      this.lastSortedNames = names.toSorted();
    }
    return this.lastSortedNames;
  }
}

/** True if the JSON begins with `start` and names no member after it. */
function hasShape(bytes: Buffer, start: Buffer): boolean {
  for (let index = 0; index < bytes.length; index++) {
    if (index < start.length ? bytes[index] !== start[index] : bytes[index] === COLON) {
      return false;
    }
  }
  return bytes.length > start.length;
}
