import { assert, CupelError } from "../../errors.js";
import type { RegistrySettings } from "../../log/kafka/settings.js";
import { toJson } from "../../values/json-writer.js";
import type { Field } from "../../values/schema.js";
import { isRow, type Row, setColumn, type Value } from "../../values/value.js";
import { restoreExactValues, takeExactText } from "../avro/exact-values.js";
import { openRegistry, type Registry } from "../avro/registry.js";
import { SchemaCache } from "../avro/schema-cache.js";
import { untypedColumnsOf } from "./avro-derivation.js";
import { keyText } from "./fit.js";
import { KeySubject } from "./key-subject.js";
import type { EncodedMessage, JsonMessage, OutputCodec, OutputRow, StoredMessage } from "./output-codec.js";
import { parseRows } from "./rows.js";
import { ValueSubject } from "./value-subject.js";

interface Topic {
  readonly keys: KeySubject;
  readonly values: ValueSubject;
  /** Tasks share a codec, and take turns so that none sees a schema that is half changed. */
  turn: Promise<unknown>;
}

/** Avro in Confluent's framing, under the subjects `<topic>-key` and `<topic>-value`. */
export class AvroCodec implements OutputCodec {
  private readonly registry: Registry;
  private readonly schemas: SchemaCache;
  private readonly topics = new Map<string, Topic>();

  constructor(settings: RegistrySettings | undefined) {
    this.registry = openRegistry(settings);
    this.schemas = new SchemaCache(this.registry);
  }

  encode(name: string, rows: readonly OutputRow[], systemFields: readonly Field[]): Promise<EncodedMessage[]> {
    const topic = this.topics.get(name) ?? {
      keys: new KeySubject(this.registry, `${name}-key`),
      values: new ValueSubject(this.registry, `${name}-value`),
      turn: Promise.resolve(),
    };
    this.topics.set(name, topic);
    const messages = topic.turn.then(async () => {
      const parsed = parseRows(rows, systemFields);
      const keys = await topic.keys.encode(parsed);
      const values = await topic.values.encode(parsed);
      assert(keys.length === values.length, "each key has a value");
      return keys.map((key, index) => ({ key, value: values[index] ?? null }));
    });
    topic.turn = messages.catch(() => undefined);
    return messages;
  }

  async decode(messages: readonly StoredMessage[]): Promise<JsonMessage[]> {
    await this.schemas.prepare(messages.flatMap(({ key, value }) => [key, value]));
    return messages.map(({ key, value }) => ({
      key: key === null ? "" : this.decodeKey(key),
      value: value === null ? null : this.decodeValue(value),
    }));
  }

  private decodeKey(bytes: Buffer): string {
    const { value, schema } = this.schemas.read(bytes);
    const key = requireRow(value);
    return takeExactText(key) ?? keyText(key, schema?.fields.map(({ name }) => name) ?? []);
  }

  private decodeValue(bytes: Buffer): string {
    const { value, avro } = this.schemas.read(bytes);
    const row = requireRow(value);
    for (const name of untypedColumnsOf(avro)) {
      setColumn(row, name, null);
    }
    restoreExactValues(row);
    return toJson(row);
  }
}

function requireRow(value: Value): Row {
  if (!isRow(value)) {
    throw new CupelError("A message is no Avro record, so Cupel did not write it. Give the flow topics of its own.");
  }
  return value;
}
