import { CupelError, newerFormat } from "../../errors.js";
import { ColumnList, type ColumnSighting } from "../../flow/records/column-list.js";
import { MAX_OUTPUT_BYTES } from "../../limits.js";
import { Outbox } from "../../log/batches/outbox.js";
import { type Log, type Message, MissingTopicError, OffsetOutOfRangeError } from "../../log/log.js";
import { getOrCreate } from "../../values/collections.js";
import type { Schema } from "../../values/schema.js";
import { ErasedEvents, type ErasedStretch } from "./erased-events.js";
import { type Erasure, ForgottenKeys } from "./forgotten.js";
import { KeyInUse, type KeySighting } from "./key-in-use.js";
import type { Manifest } from "./manifest.js";
import { type Edition, Orders } from "./orders.js";
import { Schemas } from "./schemas.js";

/** A release stops at an entry of a newer format, so this also keeps older releases away from newer state. */
const CONTROL_FORMAT = 2;
const FETCH_BYTES = 1024 * 1024;
const ORDERING_ENTRIES: readonly ControlEntry["type"][] = ["manifest", "pause", "resume", "edition"];

export type ControlEntry =
  | { readonly type: "upgrade" }
  | { readonly type: "manifest"; readonly manifest: Manifest }
  | { readonly type: "schema"; readonly id: string; readonly schema: Schema }
  | { readonly type: "columns"; readonly incarnation: string; readonly sighting: ColumnSighting }
  | { readonly type: "key"; readonly incarnation: string; readonly sighting: KeySighting }
  | { readonly type: "erasure"; readonly flow: string; readonly erasure: Erasure }
  | { readonly type: "erased"; readonly stretch: ErasedStretch }
  | { readonly type: "pause" | "resume"; readonly flow: string }
  | { readonly type: "edition"; readonly flow: string; readonly edition: Edition }
  | { readonly type: "replay"; readonly flow: string; readonly name: string };

/**
 * What all of a topology's tasks must agree on, kept in a topic of one partition. Everyone folds the same entries in
 * the same order, and an entry that is written twice counts once.
 */
export class Control {
  readonly schemas: Schemas = new Schemas();
  readonly erased: ErasedEvents = new ErasedEvents();
  readonly topic: string;
  /** Counts the entries that bear on which flows run. */
  changes = 0;
  private readonly manifests = new Map<string, Manifest[]>();
  private readonly newest = new Map<string, Manifest>();
  private readonly orders = new Map<string, Orders>();
  private readonly columnLists = new Map<string, ColumnList>();
  private readonly keys = new Map<string, KeyInUse>();
  private readonly forgotten = new Map<string, ForgottenKeys>();
  private offset = 0;
  private highestFormat = 0;

  private constructor(
    private readonly log: Log,
    topologyName: string,
  ) {
    this.topic = `${topologyName}.control`;
  }

  /** Creates the topic if need be. */
  static async create(log: Log, topologyName: string): Promise<Control> {
    const control = new Control(log, topologyName);
    // Compaction would keep the later of two copies, and so change who came first.
    const config = {
      "cleanup.policy": "delete",
      "retention.ms": "-1",
      "retention.bytes": "-1",
      "max.message.bytes": String(MAX_OUTPUT_BYTES),
    };
    await log.createTopics([{ name: control.topic, partitions: 1, config, holdsState: true }]);
    await control.refresh();
    return control;
  }

  /** Empty if the topology has never run. */
  static async read(log: Log, topologyName: string): Promise<Control> {
    const control = new Control(log, topologyName);
    if ((await log.describeTopics([control.topic])).has(control.topic)) {
      await control.refresh();
    }
    return control;
  }

  manifestOf(flow: string): Manifest | undefined {
    return this.manifestsOf(flow).at(-1);
  }

  /** Also that of a flow that was dropped. */
  newestManifestOf(flow: string): Manifest | undefined {
    return this.newest.get(flow);
  }

  newestManifests(): Manifest[] {
    return [...this.newest.values()];
  }

  nextVersionOf(flow: string): number {
    return (this.newest.get(flow)?.version ?? 0) + 1;
  }

  ordersOf(flow: string): Orders {
    return getOrCreate(this.orders, flow, () => new Orders());
  }

  /** All that the flow has had since it was last created, oldest first. */
  manifestsOf(flow: string): readonly Manifest[] {
    return this.manifests.get(flow) ?? [];
  }

  columnsOf(incarnation: string): ColumnList {
    return getOrCreate(this.columnLists, incarnation, () => new ColumnList());
  }

  keyOf(incarnation: string): KeyInUse {
    return getOrCreate(this.keys, incarnation, () => new KeyInUse());
  }

  forgottenOf(flow: string): ForgottenKeys {
    return getOrCreate(this.forgotten, flow, () => new ForgottenKeys());
  }

  /** Resolves once the entries, and all that others wrote before them, have been read back. */
  async append(entries: readonly ControlEntry[]): Promise<void> {
    if (entries.length === 0) {
      return;
    }
    const outbox = new Outbox(Date.now());
    for (const entry of entries) {
      outbox.to(this.topic, 0).add(null, JSON.stringify({ format: CONTROL_FORMAT, ...entry }));
    }
    const [end] = await this.log.append(outbox);
    await this.readUntil(end?.offset ?? 0);
  }

  /** What the messages of a commit name, and the other entries that their readers need, must be there before them. */
  async publishSchemas(others: readonly ControlEntry[] = []): Promise<void> {
    const schemas = [...this.schemas.unpublished].map(([id, schema]): ControlEntry => ({ type: "schema", id, schema }));
    await this.append([...schemas, ...others]);
  }

  /** Must come before any state is written. A release that cannot read that state takes no task over after this. */
  async upgrade(): Promise<void> {
    await this.append(this.highestFormat < CONTROL_FORMAT ? [{ type: "upgrade" }] : []);
  }

  /** For a row that another instance may have published since the last read. */
  async requireSchema(id: string): Promise<void> {
    if (!this.schemas.has(id)) {
      await this.refresh();
    }
  }

  async refresh(): Promise<void> {
    const [bounds] = await this.log.bounds([{ topic: this.topic, partition: 0 }]);
    await this.readUntil(bounds?.end ?? 0);
  }

  /** Reads what is new, or waits a while for it. */
  async poll(waitMs: number, signal?: AbortSignal): Promise<void> {
    const position = { topic: this.topic, partition: 0, offset: this.offset };
    const [fetched] = await this.log.fetch([position], { waitMs, maxBytes: FETCH_BYTES, signal }).catch((error) => {
      throw error instanceof OffsetOutOfRangeError || error instanceof MissingTopicError ? this.lost() : error;
    });
    for (const message of fetched?.messages ?? []) {
      // Several calls may be reading the same stretch.
      if (message.offset >= this.offset) {
        this.apply(message);
        this.offset = message.offset + 1;
      }
    }
    this.offset = Math.max(this.offset, fetched?.nextOffset ?? 0);
  }

  private async readUntil(end: number): Promise<void> {
    while (this.offset < end) {
      await this.poll(100);
    }
  }

  private apply(message: Message): void {
    const entry: ControlEntry & { format: number } = JSON.parse(String(message.value));
    if (entry.format > CONTROL_FORMAT) {
      throw newerFormat(`An entry of ${this.topic}`, entry.format);
    }
    this.highestFormat = Math.max(this.highestFormat, entry.format);
    this.changes += Number(ORDERING_ENTRIES.includes(entry.type));
    switch (entry.type) {
      case "manifest":
        this.addManifest(entry.manifest);
        break;
      case "pause":
        this.ordersOf(entry.flow).isPaused = true;
        break;
      case "resume":
        this.ordersOf(entry.flow).resume();
        break;
      case "edition":
        this.ordersOf(entry.flow).add(entry.edition);
        break;
      case "schema":
        this.schemas.learn(entry.id, entry.schema);
        break;
      case "columns":
        this.columnsOf(entry.incarnation).add(entry.sighting);
        break;
      case "key":
        this.keyOf(entry.incarnation).add(entry.sighting);
        break;
      case "erasure":
        this.forgottenOf(entry.flow).add(entry.erasure);
        break;
      case "erased":
        this.erased.all.push(entry.stretch);
        break;
      case "replay":
        this.forgottenOf(entry.flow).replayNames.add(entry.name);
        break;
    }
  }

  private addManifest(manifest: Manifest): void {
    const { flow, version, status } = manifest;
    if (version !== this.nextVersionOf(flow)) {
      return;
    }
    this.newest.set(flow, manifest);
    this.manifests.set(flow, status === "dropped" ? [] : [...this.manifestsOf(flow), manifest]);
    if (status === "dropped") {
      this.ordersOf(flow).drop();
    }
  }

  private lost(): CupelError {
    return new CupelError(
      `The topic ${this.topic} was deleted or has lost messages. Restore it, or build the topology anew under another --name.`,
    );
  }
}
