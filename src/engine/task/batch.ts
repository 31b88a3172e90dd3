import {
  EVENT_HEADER,
  type EventName,
  FLAGS_HEADER,
  ORIGIN_HEADER,
  SCHEMA_HEADER,
  TABLE_HEADER,
} from "../../flow/headers.js";
import type { Naming } from "../../flow/renames.js";
import type { OutputCodec, RowBytes } from "../../formats/output/codec.js";
import type { Compression } from "../../log/batches/codecs/codec.js";
import { type EncodedHeaders, encodeHeaders, Outbox, type PartitionWriter } from "../../log/batches/outbox.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import type { Field, Schema } from "../../values/schema.js";
import type { ControlEntry } from "../control/control.js";
import type { Schemas } from "../control/schemas.js";
import { type FlowCounts, noCounts } from "../counts.js";
import { splitTable } from "../state/origin-codec.js";
import { EncodedTopic } from "./encoded-topic.js";
import { renamedRow } from "./renamed-rows.js";

/** One message to a table's topic. Key and value are JSON text. */
export interface TableMessage {
  readonly event: EventName;
  readonly flags: string;
  readonly key: string;
  readonly value: string | null;
  readonly schema: Schema;
  readonly origin: string | undefined;
}

/** The same as bytes, laid out as in a record batch: the key's field, the value's field, and then the headers. */
export interface TableRecord extends RowBytes {
  /** They are reused once the record has been written. */
  readonly bytes: Buffer;
  readonly start: number;
  /** All of it, from `start` on. */
  readonly fields: Uint8Array;
}

export interface OutputTopic {
  readonly topic: string;
  /** Undefined for plain JSON. */
  readonly codec: OutputCodec | undefined;
  readonly systemFields: Field[];
}

/** All but the origin are the same for many messages, and are encoded once. */
export class HeaderCache {
  private readonly byTable = new BoundedCache<WeakMap<Schema, Map<EventName, Map<string, EncodedHeaders>>>>();

  constructor(private readonly schemas: Schemas) {}

  of({ event, flags, schema }: Pick<TableMessage, "event" | "flags" | "schema">, table: string = ""): EncodedHeaders {
    const bySchema = this.byTable.get(table, () => new WeakMap());
    const known = bySchema.get(schema)?.get(event)?.get(flags);
    if (known !== undefined) {
      return known;
    }
    const id = this.schemas.idOf(schema);
    const all = { [EVENT_HEADER]: event, [FLAGS_HEADER]: flags, [SCHEMA_HEADER]: id, [TABLE_HEADER]: table };
    const headers = encodeHeaders(Object.fromEntries(Object.entries(all).filter(([, value]) => value !== "")));
    const byEvent = bySchema.get(schema) ?? new Map<EventName, Map<string, EncodedHeaders>>();
    const byFlags = byEvent.get(event) ?? new Map<string, EncodedHeaders>();
    bySchema.set(schema, byEvent.set(event, byFlags.set(flags, headers)));
    return headers;
  }
}

/** The messages and counts of one commit. */
export class Batch {
  readonly counts: FlowCounts;
  /** For the tables' readers, who do not have the tasks' state. */
  readonly forControl: ControlEntry[] = [];
  /** True if the checkpoint has moved, which needs a commit even without a message. */
  hasMoved = false;
  /** How many of the rows that went to quarantine are no records, but say that a file has changed. */
  notices = 0;
  /** The reason for the last message that went to quarantine. */
  lastFault: string | undefined;
  /** The latest time, as ISO text, at which the source committed one of its records. Empty if none says. */
  newestCommittedAt = "";
  private readonly encodedTopics = new Map<OutputTopic, EncodedTopic>();
  private readonly writers: { readonly output: OutputTopic; readonly writer: PartitionWriter }[] = [];
  private heldBytes = 0;
  private started: Outbox | undefined;

  constructor(
    flow: string,
    private readonly partition: number,
    readonly headers: HeaderCache,
    /** Gives renamed columns the names that they are published under. */
    private readonly naming?: Naming,
    private readonly compression?: Compression,
  ) {
    this.counts = noCounts(flow);
  }

  /** Made on first use, as its messages take their timestamp from it and a task may have been idle for days. */
  get outbox(): Outbox {
    this.started ??= new Outbox(Date.now(), this.compression);
    return this.started;
  }

  get byteLength(): number {
    return (this.started?.byteLength ?? 0) + this.heldBytes;
  }

  validatedAtMs(): number {
    return this.outbox.timestampMs;
  }

  write(output: OutputTopic, given: TableMessage): void {
    const message = this.naming === undefined ? given : { ...given, ...renamedRow(given, this.naming) };
    const { key, value, schema } = message;
    const [array, table] = message.origin === undefined ? [] : splitTable(message.origin);
    const origin = array === undefined ? undefined : { name: ORIGIN_HEADER, value: array };
    const headers = this.headers.of(message, table);
    if (output.codec === undefined) {
      this.writerOf(output).add(key, value, headers, origin);
    } else {
      this.heldBytes += this.encodedTopic(output, output.codec).write({ key, value, schema, headers, origin });
    }
  }

  /** For a flow without renamed columns. */
  writeRecord(output: OutputTopic, record: TableRecord): void {
    const { fields, start, valueEnd } = record;
    if (output.codec === undefined) {
      this.writerOf(output).addEncoded(fields);
    } else {
      const headers = fields.subarray(valueEnd - start);
      this.heldBytes += this.encodedTopic(output, output.codec).writeBytes(record, headers);
    }
  }

  /** Encodes the messages that had to wait for a registry. Call it before the commit. */
  async encode(): Promise<void> {
    for (const topic of this.encodedTopics.values()) {
      await topic.writeHeld();
    }
    this.heldBytes = 0;
  }

  /** A flow has few tables, and every message asks. */
  private writerOf(output: OutputTopic): PartitionWriter {
    for (const known of this.writers) {
      if (known.output === output) {
        return known.writer;
      }
    }
    const writer = this.outbox.to(output.topic, this.partition);
    this.writers.push({ output, writer });
    return writer;
  }

  private encodedTopic(output: OutputTopic, codec: OutputCodec): EncodedTopic {
    let encoded = this.encodedTopics.get(output);
    if (encoded === undefined) {
      const { topic, systemFields } = output;
      encoded = new EncodedTopic(codec, topic, systemFields, this.outbox.to(topic, this.partition));
      this.encodedTopics.set(output, encoded);
    }
    return encoded;
  }
}
