import { BadInputError, outcomeOf } from "../errors.js";
import type { Datum, Format } from "../formats/input/format.js";
import { MAX_INPUT_BYTES } from "../limits.js";
import type { Logger } from "../logger.js";
import type { Field, Schema } from "../values/schema.js";
import { column, isRow, type Row, setColumn, type Value } from "../values/value.js";
import type { Envelope } from "./envelopes/envelope.js";

const COLON = 0x3a;
const OPENING_BRACE = 0x7b;

/** The key columns that a message's key holds. */
export interface MessageKey {
  readonly row: Row;
  readonly schema: Schema | undefined;
  /** Sorted. Undefined for a bare key, such as `42`, which names no column. */
  readonly columns: readonly string[] | undefined;
}

/** Reads the keys of one source's messages. */
export class MessageKeys {
  private readonly bareColumn: string | undefined;
  private readonly declaredKind: string | undefined;
  private rowsHoldText = false;
  private lastShape: { readonly start: Buffer; readonly key: MessageKey } | undefined;
  private lastNames: readonly string[] = [];
  private lastSortedNames: readonly string[] = [];

  constructor(
    private readonly format: Format,
    private readonly envelope: Envelope,
    flowKey: readonly string[] | undefined,
    declared: readonly Field[],
    private readonly logger: Logger,
  ) {
    this.bareColumn = flowKey?.length === 1 && envelope.tombstoneDeletes === true ? flowKey[0] : undefined;
    this.declaredKind = declared.find((field) => field.name === this.bareColumn)?.type.kind;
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
      return this.bareKey(datum, bytes, message);
    }
    const row = this.envelope.keyRow === undefined ? datum.value : this.envelope.keyRow(datum.value, message);
    const names = row === undefined ? [] : Object.keys(row);
    if (row === undefined || names.length === 0) {
      return undefined;
    }
    return { row, schema: row === datum.value ? datum.schema : undefined, columns: this.sorted(names) };
  }

  /** A message that has its row does not need its key, so one that cannot be read is as good as none. */
  readIfPossible(bytes: Buffer | null, message: Row): MessageKey | undefined {
    const outcome = outcomeOf(() => this.read(bytes, message));
    return outcome instanceof BadInputError ? undefined : outcome;
  }

  /** Only a delete needs a key's values. Any other message needs its names, which rarely differ from the last one's. */
  readNames(bytes: Buffer | null, message: Row): MessageKey | undefined {
    if (bytes !== null && this.lastShape !== undefined && hasShape(bytes, this.lastShape.start)) {
      return this.lastShape.key;
    }
    const key = this.readIfPossible(bytes, message);
    if (bytes?.[0] === OPENING_BRACE && key?.columns?.length === 1) {
      const start = Buffer.from(bytes.subarray(0, bytes.lastIndexOf(COLON) + 1));
      this.lastShape = { start, key: { row: {}, schema: undefined, columns: key.columns } };
    }
    return key;
  }

  private bareKey({ value }: Datum, bytes: Buffer, message: Row | undefined): MessageKey | undefined {
    if (this.bareColumn === undefined || value === null) {
      return undefined;
    }
    if (message !== undefined && this.declaredKind === undefined) {
      this.learnFrom(column(message, this.bareColumn), value);
    }
    const row: Row = {};
    // The bytes `1.10` are a number to JSON, and the text "1.10" to a producer that writes keys as strings.
    const text = bytes.toString();
    const isText = (this.declaredKind === "string" || this.rowsHoldText) && /^[-\d.]+$|^true$|^false$/.test(text);
    setColumn(row, this.bareColumn, isText ? text : value);
    return { row, schema: undefined, columns: undefined };
  }

  private learnFrom(rowValue: Value, keyValue: Value): void {
    if (typeof rowValue === "string" && typeof keyValue !== "string" && !this.rowsHoldText) {
      this.rowsHoldText = true;
      this.logger.warn(
        { column: this.bareColumn },
        "Message keys read as numbers, but the rows hold the key as text. Declare the column as STRING in `schema`, " +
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
