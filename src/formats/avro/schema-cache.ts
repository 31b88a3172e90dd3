import { BadInputError } from "../../errors.js";
import type { Schema } from "../../values/schema.js";
import type { Value } from "../../values/value.js";
import { AvroSchema } from "./avro-schema.js";
import { FRAME_BYTES, schemaIdOf } from "./framing.js";
import type { ConnectTypes } from "./node.js";
import type { Registry } from "./registry.js";

/** How many ids without a usable schema are remembered. Bytes that are not Avro can name any number of them. */
const REMEMBERED_FAULTS = 100_000;

/** Reads framed messages. Each schema is fetched once, ahead of time, so that reading itself never waits. */
export class SchemaCache {
  private readonly schemas = new Map<number, AvroSchema>();
  private readonly faults = new Map<number, BadInputError>();

  constructor(
    private readonly registry: Registry,
    private readonly connectTypes?: ConnectTypes,
  ) {}

  /** Throws `RetriableError` while the registry is down. An id that was unknown is asked for again. */
  async prepare(messages: Iterable<Buffer | null>): Promise<void> {
    const missing = new Set<number>();
    for (const message of messages) {
      const id = message === null ? undefined : schemaIdOf(message);
      if (id !== undefined && !this.schemas.has(id)) {
        missing.add(id);
      }
    }
    if (this.faults.size > REMEMBERED_FAULTS) {
      this.faults.clear();
    }
    for (const id of missing) {
      try {
        this.schemas.set(id, await this.fetch(id));
      } catch (error) {
        if (!(error instanceof BadInputError)) {
          throw error;
        }
        this.faults.set(id, error);
      }
    }
  }

  /** Throws `BadInputError`. Like Confluent's own readers, it ignores bytes after the value. */
  read(message: Buffer): { value: Value; schema: Schema | undefined; avro: AvroSchema } {
    const id = schemaIdOf(message);
    if (id === undefined) {
      const remedy = /^\s*[[{]/.test(message.toString("latin1", 0, 64))
        ? " It looks like JSON: set `format: json`."
        : "";
      throw new BadInputError("invalid_avro", `The message does not start with a zero byte and a schema id.${remedy}`);
    }
    const avro = this.schemas.get(id);
    if (avro === undefined) {
      throw this.faults.get(id) ?? this.unknownSchema(id);
    }
    return { value: avro.read(message, FRAME_BYTES).value, schema: avro.schema, avro };
  }

  private async fetch(id: number): Promise<AvroSchema> {
    // Ids are signed in the registry, which answers a larger one with an error that would pass for an outage.
    const registered = id < 2 ** 31 ? await this.registry.schemaById(id) : undefined;
    if (registered === undefined) {
      throw this.unknownSchema(id);
    }
    const schemaType = registered.schemaType ?? "AVRO";
    if (schemaType !== "AVRO") {
      throw new BadInputError("not_avro", `Schema ${id} is ${schemaType}. Have the producer write Avro or plain JSON.`);
    }
    return new AvroSchema(await this.registry.withReferences(registered), this.connectTypes);
  }

  private unknownSchema(id: number): BadInputError {
    return new BadInputError(
      "unknown_schema",
      `${this.registry.address} has no schema ${id}. Set \`kafka.schema_registry.url\` to the producer's registry.`,
    );
  }
}
