import {
  EVENT_HEADER,
  type EventName,
  FLAGS_HEADER,
  ORIGIN_HEADER,
  SCHEMA_HEADER,
  TABLE_HEADER,
} from "../../flow/headers.js";
import type { Naming } from "../../flow/renames.js";
import type { OutputCodec } from "../../formats/output/codec.js";
import { type EncodedHeaders, encodeHeaders, Outbox } from "../../log/batches/outbox.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import type { Field, Schema } from "../../values/schema.js";
import type { ControlEntry } from "../control/control.js";
import type { Schemas } from "../control/schemas.js";
import { type FlowCounts, noCounts } from "../counts.js";
import { splitTable } from "../state/origin-codec.js";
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

  of({ event, flags, schema }: TableMessage, table: string = ""): EncodedHeaders {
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
  /** A codec may have to wait for its registry, so its messages are encoded together, before the commit. */
  private readonly unencoded = new Map<OutputTopic, TableMessage[]>();
  private unencodedBytes = 0;
  private started: Outbox | undefined;

  constructor(
    flow: string,
    private readonly partition: number,
    private readonly headers: HeaderCache,
    /** Gives renamed columns the names that they are published under. */
    private readonly naming?: Naming,
  ) {
    this.counts = noCounts(flow);
  }

  /** Made on first use, as its messages take their timestamp from it and a task may have been idle for days. */
  get outbox(): Outbox {
    this.started ??= new Outbox(Date.now());
    return this.started;
  }

  get byteLength(): number {
    return (this.started?.byteLength ?? 0) + this.unencodedBytes;
  }

  validatedAtMs(): number {
    return this.outbox.timestampMs;
  }

  write(output: OutputTopic, given: TableMessage): void {
    const message = this.naming === undefined ? given : { ...given, ...renamedRow(given, this.naming) };
    if (output.codec === undefined) {
      this.add(output, message, message.key, message.value);
      return;
    }
    const waiting = this.unencoded.get(output) ?? [];
    this.unencoded.set(output, waiting);
    waiting.push(message);
    this.unencodedBytes += message.key.length + (message.value?.length ?? 0);
  }

  async encode(): Promise<void> {
    for (const [output, messages] of this.unencoded) {
      const encoded = (await output.codec?.encode(output.topic, messages, output.systemFields)) ?? [];
      encoded.forEach(({ key, value }, index) => {
        this.add(output, messages[index] as TableMessage, key, value);
      });
    }
    this.unencoded.clear();
  }

  private add(output: OutputTopic, message: TableMessage, key: string | Buffer, value: string | Buffer | null): void {
    const [array, table] = message.origin === undefined ? [] : splitTable(message.origin);
    const origin = array === undefined ? undefined : { name: ORIGIN_HEADER, value: array };
    this.outbox.to(output.topic, this.partition).add(key, value, this.headers.of(message, table), origin);
  }
}
