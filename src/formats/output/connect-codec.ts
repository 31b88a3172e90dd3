import { CupelError } from "../../errors.js";
import { toJson } from "../../values/json-writer.js";
import type { DataType, Field } from "../../values/schema.js";
import { DOUBLE, STRING } from "../../values/types.js";
import { column, isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { EXACT_COLUMN, restoreExactValues, takeExactText } from "../avro/exact-values.js";
import { type ConnectSchema, fromPayload, structSchema, toPayload } from "./connect-schema.js";
import { type ColumnTypes, fitKey, fitRow, keyText } from "./fit.js";
import type { EncodedMessage, JsonMessage, OutputCodec, OutputRow, StoredMessage } from "./output-codec.js";
import { type ParsedRow, parseRow, parseRows } from "./rows.js";
import { inferWireType } from "./wire-types.js";

type EnvelopeWriter = (row: Row, types: ColumnTypes) => Buffer;

/** JSON with a schema in each message, as Kafka Connect's JsonConverter reads it under `schemas.enable=true`. */
export class ConnectCodec implements OutputCodec {
  /** By topic and column. An untyped null takes its column's last type, so that a sink overwrites the old value. */
  private readonly lastTypes = new Map<string, Map<string, DataType>>();

  async encode(topic: string, rows: readonly OutputRow[], systemFields: readonly Field[]): Promise<EncodedMessage[]> {
    const lastTypes = this.lastTypes.get(topic) ?? new Map<string, DataType>();
    this.lastTypes.set(topic, lastTypes);
    const [keys, values] = [envelopeWriter(), envelopeWriter()];
    return parseRows(rows, systemFields).map((row) => ({
      key: encodeKey(row, keys),
      value: row.value && encodeValue(row.value, row, lastTypes, values),
    }));
  }

  async decode(messages: readonly StoredMessage[]): Promise<JsonMessage[]> {
    return messages.map(({ key, value }) => ({
      key: key === null ? "" : decodeKey(key),
      value: value === null ? null : decodeValue(value),
    }));
  }
}

/** The schema is part of the key's bytes, so it comes from the key's text alone: declared types can change. */
function encodeKey({ key, keyText: text }: ParsedRow, envelope: EnvelopeWriter): Buffer {
  const types = new Map<string, DataType>();
  for (const [name, value] of Object.entries(key)) {
    types.set(name, inferWireType(value) ?? STRING);
  }
  types.delete(EXACT_COLUMN);
  return envelope(fitKey(key, text, types), types);
}

function encodeValue(
  row: Row,
  { key, declared }: ParsedRow,
  lastTypes: Map<string, DataType>,
  envelope: EnvelopeWriter,
): Buffer {
  const types = new Map<string, DataType>();
  for (const [name, value] of Object.entries(row)) {
    const type = declared.get(name) ?? untypedType(value, Object.hasOwn(key, name)) ?? lastTypes.get(name);
    if (type !== undefined && name !== EXACT_COLUMN) {
      types.set(name, type);
      lastTypes.set(name, type);
    }
  }
  const fitted = fitRow(row, types);
  withholdNotFinite(fitted);
  return envelope(fitted, types);
}

/** A sink makes a column from its first value, and a number that is whole today may have a fraction tomorrow. */
function untypedType(value: Value, isKey: boolean): DataType | undefined {
  return typeof value === "number" && !isKey ? DOUBLE : inferWireType(value);
}

/** JSON has no NaN or infinity, and the converter would read their names as zero. */
function withholdNotFinite(row: Row): void {
  const names = Object.keys(row).filter((name) => hasNotFinite(column(row, name)));
  if (names.length > 0) {
    const exact = parseRow(takeExactText(row) ?? "{}");
    for (const name of names) {
      setColumn(exact, name, column(row, name));
      setColumn(row, name, null);
    }
    row[EXACT_COLUMN] = toJson(exact);
  }
}

function hasNotFinite(value: Value): boolean {
  if (Array.isArray(value) || isRow(value)) {
    return Object.values(value).some(hasNotFinite);
  }
  return typeof value === "number" && !Number.isFinite(value);
}

/** Neighbouring rows mostly have one schema, whose text is longer than theirs, so it is made once. */
function envelopeWriter(): EnvelopeWriter {
  let last: { fields: Field[]; schema: ConnectSchema; opening: string } | undefined;
  return (row, types) => {
    const fields = [...types].map(([name, type]): Field => ({ name, type }));
    if (Object.hasOwn(row, EXACT_COLUMN)) {
      fields.push({ name: EXACT_COLUMN, type: STRING });
    }
    if (last === undefined || !haveSameFields(last.fields, fields)) {
      const schema = structSchema(fields, false);
      last = { fields, schema, opening: openingOf(schema) };
    }
    return Buffer.from(`${last.opening}${toJson(toPayload(row, last.schema))}}`);
  };
}

function haveSameFields(left: readonly Field[], right: readonly Field[]): boolean {
  const isSame = ({ name, type }: Field, index: number): boolean =>
    name === right[index]?.name && type === right[index].type;
  return left.length === right.length && left.every(isSame);
}

function openingOf(schema: ConnectSchema): string {
  return `{"schema":${JSON.stringify(schema)},"payload":`;
}

function decodeKey(bytes: Buffer): string {
  const key = openEnvelope(bytes);
  return takeExactText(key) ?? keyText(key, Object.keys(key));
}

function decodeValue(bytes: Buffer): string {
  const row = openEnvelope(bytes);
  restoreExactValues(row);
  return toJson(row);
}

function openEnvelope(bytes: Buffer): Row {
  const text = bytes.toString();
  // The schema nests deeper than the row, so it must not count against the row's limit.
  const { schema } = (text.startsWith('{"schema":') ? JSON.parse(text) : {}) as { schema?: ConnectSchema };
  if (schema?.fields === undefined) {
    throw new CupelError("A message has no Connect schema. After a change of `output.format`, replay the flow.");
  }
  const payload = text.slice(openingOf(schema).length, -1);
  return fromPayload(parseRow(payload), schema) as Row;
}
