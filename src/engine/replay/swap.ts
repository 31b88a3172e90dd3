import { tableColumns } from "../../flow/columns/layout.js";
import { type EventName, GONE_FLAG, LATEST_FLAG, PROTECTED_FLAG } from "../../flow/headers.js";
import { keyInMessageKey } from "../../flow/keys.js";
import { asStored } from "../../flow/protect/stored.js";
import type { Flow } from "../../flow/topology/plan.js";
import { openCodec } from "../../formats/output/codec.js";
import { Outbox } from "../../log/batches/outbox.js";
import type { Producer } from "../../log/log.js";
import { boundsOf } from "../../log/scan.js";
import { untilStable } from "../../log/until-stable.js";
import { parseJson } from "../../values/json-reader.js";
import { UNKNOWN_SCHEMA } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { ClearStretch, Manifest } from "../control/manifest.js";
import type { Cluster } from "../deploy.js";
import type { Published } from "../read-back.js";
import { CHECKPOINT_KEY } from "../state/keys.js";
import { readUnfilteredEvents, type TableEvent } from "../tables/events.js";
import { foldSideBySide } from "../tables/fold.js";
import { type Table, tablesOf } from "../tables/resolve.js";
import { Batch, HeaderCache, type OutputTopic, type TableMessage } from "../task/batch.js";
import { readCheckpoint } from "../task/checkpoint.js";
import { presentEnds } from "../task/table-ends.js";
import { transactionalId } from "../task/take-over.js";
import { deployedFlow, tableTopics } from "../topics.js";

const COMMIT_BYTES = 4 * 1024 * 1024;

/**
 * Publishes to the live topics the difference between them and the rebuilt ones. It can be interrupted and redone. If it
 * `addsProtection`, it publishes every row, and returns the stretches that readers can then skip.
 */
export async function publishDifference(
  cluster: Cluster,
  flow: Flow,
  live: Manifest,
  rebuilt: Manifest,
  requireHold: () => Promise<void>,
  addsProtection: boolean,
): Promise<ClearStretch[]> {
  const stretches: ClearStretch[] = [];
  const { log, topology } = cluster;
  const codec = await openCodec(live.output, topology.kafka.schema_registry);
  const rebuiltTables = tablesOf(deployedFlow(flow, rebuilt));
  for (let partition = 0; partition < live.tasks; partition++) {
    await requireHold();
    // The live task's own id, which fences a zombie of it.
    const producer = await log.openProducer(transactionalId(topology.name, flow.name, partition));
    try {
      await requireHold();
      for (const [index, table] of tablesOf(deployedFlow(flow, live)).entries()) {
        const systemFields = [...tableColumns(live.columns, table.kind, table.silver?.strategy)];
        const output = { topic: table.topic, codec: table.kind === "quarantine" ? undefined : codec, systemFields };
        const place = { topic: table.topic, partition };
        const rewriter = new Rewriter(cluster, producer, output, partition, addsProtection);
        await untilStable(log, [place]);
        const before = addsProtection ? await boundsOf(log, place) : undefined;
        await rewriter.rewrite(table, rebuiltTables[index] as Table);
        await untilStable(log, [place]);
        if (before !== undefined) {
          const { end } = await boundsOf(log, place);
          const untilMs = Math.max(rewriter.latestMs, Date.now());
          stretches.push({ ...place, rowsEnd: before.end, retractionsEnd: end, untilMs });
        }
      }
      await storeTableEnds(cluster, live, partition, producer);
    } finally {
      await producer.close();
    }
  }
  return stretches;
}

/** The rebuilt checkpoint has the ends of the scratch topics, by which a task could not tell that a live one is lost. */
async function storeTableEnds(
  { log, topology }: Cluster,
  live: Manifest,
  partition: number,
  producer: Producer,
): Promise<void> {
  const checkpoint = await readCheckpoint(log, live, partition);
  if (checkpoint !== undefined) {
    const tableEnds = await presentEnds(log, tableTopics(live.topics), partition);
    const outbox = new Outbox(Date.now());
    outbox.to(live.topics.changelog, partition).add(CHECKPOINT_KEY, JSON.stringify({ ...checkpoint, tableEnds }));
    await producer.commit(outbox, topology.name, []);
  }
}

/** Rewrites one partition of one table, a business key at a time. */
class Rewriter {
  /** The latest timestamp among the events that it has read. */
  latestMs = 0;
  private readonly headers: HeaderCache;
  private batch: Batch;
  /** The event that ends the key's open version, and the one that opens another. They go last, in that order. */
  private ending: TableMessage | undefined;
  private opening: TableMessage | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly producer: Producer,
    private readonly output: OutputTopic,
    private readonly partition: number,
    private readonly publishesAll: boolean,
  ) {
    this.headers = new HeaderCache(cluster.control.schemas);
    this.batch = new Batch("", partition, this.headers);
  }

  async rewrite(live: Table, rebuilt: Table): Promise<void> {
    const hasVersions = live.silver?.strategy === "historize" || live.silver?.strategy === "upsert";
    let currentKey: string | undefined;
    for await (const pairs of foldSideBySide([this.eventsOf(live), this.eventsOf(rebuilt)])) {
      for (const [before, after] of pairs) {
        const { key } = (before ?? after) as Published;
        const businessKey = hasVersions ? keyInMessageKey(key) : key;
        if (businessKey !== currentKey) {
          await this.endKey(COMMIT_BYTES);
          currentKey = businessKey;
        }
        const isSame =
          before?.value === after?.value && before?.flags === after?.flags && before?.origin === after?.origin;
        if (isSame && !this.publishesAll) {
          continue;
        }
        const message = this.messageOf(live, key, before, after);
        if (hasVersions && isLatest(after)) {
          this.opening = message;
        } else if (hasVersions && isLatest(before)) {
          this.ending = message;
        } else {
          this.batch.write(this.output, message);
        }
      }
    }
    await this.endKey(1);
  }

  private async *eventsOf(table: Table): AsyncGenerator<TableEvent[]> {
    const { log, topology } = this.cluster;
    for await (const events of readUnfilteredEvents(log, topology, table, { partitions: [this.partition] })) {
      this.latestMs = events.reduce((latestMs, { message }) => Math.max(latestMs, message.timestampMs), this.latestMs);
      yield events;
    }
  }

  private messageOf(
    table: Table,
    key: string,
    before: Published | undefined,
    after: Published | undefined,
  ): TableMessage {
    if (after === undefined) {
      return {
        event: "retract",
        flags: isClearKey(table.flow, key) ? PROTECTED_FLAG : "",
        key,
        value: null,
        schema: UNKNOWN_SCHEMA,
        origin: before?.origin || undefined,
      };
    }
    const event = table.kind === "silver" ? silverEvent(before, after) : before === undefined ? "record" : "mark";
    const schema = this.cluster.control.schemas.schemaOf(after.schemaId);
    const flags = after.flags.replace(GONE_FLAG, "");
    return { event, flags, key, value: after.value, schema, origin: after.origin || undefined };
  }

  private async endKey(commitBytes: number): Promise<void> {
    const { ending, opening, batch, output } = this;
    if (ending !== undefined) {
      batch.write(output, opening === undefined ? { ...ending, flags: ending.flags + GONE_FLAG } : ending);
    }
    if (opening !== undefined) {
      batch.write(output, opening);
    }
    this.ending = undefined;
    this.opening = undefined;
    if (batch.byteLength >= commitBytes) {
      this.batch = new Batch("", this.partition, this.headers);
      await batch.encode();
      await this.producer.commit(batch.outbox, this.cluster.topology.name, []);
    }
  }
}

function isClearKey(flow: Flow, messageKey: string): boolean {
  const key = flow.protection && (parseJson(keyInMessageKey(messageKey) ?? "{}") as Row);
  return key !== undefined && asStored(flow, key) !== key;
}

function isLatest(row: Published | undefined): boolean {
  return row?.flags.includes(LATEST_FLAG) === true;
}

function silverEvent(before: Published | undefined, after: Published): EventName {
  if (isLatest(before) === isLatest(after)) {
    return "amend";
  }
  return isLatest(after) ? "open" : "close";
}
