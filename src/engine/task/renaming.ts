import { CupelError } from "../../errors.js";
import { GONE_FLAG, RAW_FLAG } from "../../flow/headers.js";
import { columnsOfKey, isKeyless, taskOfKey } from "../../flow/keys.js";
import type { Delivery } from "../../flow/records/delivery.js";
import { frameUnderFirstNames } from "../../flow/records/renamed-frames.js";
import { type Entry, isRecord } from "../../history/entry.js";
import { backwardsFrom, type Frame } from "../../history/timeline.js";
import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import { untilStable } from "../../log/until-stable.js";
import { sortableInteger } from "../../values/sortable.js";
import type { StoredRow } from "../../values/stored-row.js";
import { yieldToEvents } from "../../waiting.js";
import { retyped } from "../input/retyped.js";
import type { Published } from "../read-back.js";
import { Past } from "../replay/past.js";
import { forEachRow } from "../state/frame-codec.js";
import { HEAD_PREFIX, RETIRED_HEAD_PREFIX } from "../state/keys.js";
import { StoredTimeline } from "../state/stored-timeline.js";
import { readUnfilteredEvents } from "../tables/events.js";
import { foldEvents } from "../tables/fold.js";
import { type Table, tablesOf } from "../tables/resolve.js";
import { Sorter } from "../tables/sorter.js";
import type { Intake } from "./intake.js";
import type { Processor } from "./processor.js";
import { hasFormerName } from "./renamed-rows.js";
import { isBatchFull, type Work } from "./work.js";

const CHUNK_KEYS = 256;

/** Brings a task's state and partitions in line with changed `renames`, before it reads on. It is safe to repeat. */
export class Renaming {
  /** Knows how each file spelt its numbers and dates. */
  private past = new Past();

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
    private readonly processor: Processor,
    private readonly stop: AbortSignal,
  ) {}

  async run(): Promise<void> {
    const { context, checkpoint } = this.work;
    const { renames, flow } = context.compiled;
    const wanted = renames.isEmpty ? undefined : JSON.stringify(renames.columns);
    if (checkpoint.renames === wanted && !checkpoint.isRenaming) {
      return;
    }
    checkpoint.isRenaming = true;
    if (checkpoint.census.keys > 0) {
      context.logger.info(
        { flow: flow.name },
        `${flow.name}/${this.work.partition}: applying \`renames\` to its rows.`,
      );
      if (flow.sources.some(({ files, schema }) => files !== undefined && schema !== undefined)) {
        this.past = await Past.read(context.log, context.manifest);
      }
      for (const prefix of [RETIRED_HEAD_PREFIX, HEAD_PREFIX]) {
        await this.mendKeys(prefix);
      }
      await this.work.flush();
      for (const table of tablesOf(flow)) {
        await this.publishAgain(table);
      }
    }
    if (!this.stop.aborted) {
      checkpoint.renames = wanted;
      checkpoint.isRenaming = undefined;
    }
  }

  private async mendKeys(prefix: string): Promise<void> {
    const { work } = this;
    for (let after: string | undefined; !this.stop.aborted; await yieldToEvents()) {
      const stateKeys = await work.state.store.keys(prefix, after, CHUNK_KEYS);
      for (const stateKey of stateKeys) {
        this.mendKey(stateKey.slice(prefix.length));
        if (isBatchFull(work)) {
          await work.flush();
        }
      }
      if (stateKeys.length < CHUNK_KEYS) {
        return;
      }
      after = stateKeys.at(-1);
    }
  }

  /** Records that came with a new name before it was known as one are taken in again. */
  private mendKey(key: string): void {
    const { compiled } = this.work.context;
    const { keys } = this.processor;
    const timeline = new StoredTimeline(this.work.nodes, key);
    const frames = [...backwardsFrom(timeline, timeline.last)].filter((frame) => this.hasLaterNameIn(frame)).reverse();
    if (frames.length === 0) {
      return;
    }
    if (frames[0]?.entry.order === timeline.horizon?.entry.order) {
      timeline.put(frameUnderFirstNames(frames.shift() as Frame, compiled));
      timeline.save();
      compiled.warnOnce(
        "Some records with a renamed column were pruned under late_window before `renames` named it. A version that only the new name opened among them stays until the flow is replayed.",
      );
    }
    for (const { entry } of frames.filter(({ entry }) => isRecord(entry) && this.hasLaterName(entry.row))) {
      this.takeInAgain(key, entry, timeline.horizon !== undefined);
    }
    this.processor.drain();
    const opened = keys.open(key);
    keys.publish(opened, opened.history.reconsider());
    keys.close(opened);
    this.processor.settle();
  }

  private hasLaterName(row: StoredRow): boolean {
    return this.work.context.compiled.renames.first.changes(Object.keys(row.values()));
  }

  private hasLaterNameIn(frame: Frame): boolean {
    const rows: StoredRow[] = [];
    forEachRow(frame, (row) => rows.push(row));
    return rows.some((row) => this.hasLaterName(row));
  }

  /** Where the key is made from the whole row, the record may have been filed under the wrong one. */
  private takeInAgain(key: string, entry: Entry, isPruned: boolean): void {
    const { work, intake, processor } = this;
    const { compiled, manifest } = work.context;
    const { origin, row, findings } = entry;
    const parts = { origin, row: row.values(), schema: row.schema, keyColumns: columnsOfKey(key), findings };
    const delivery: Delivery = { ...parts, mode: "again", before: undefined };
    const input = intake.examineDelivery(retyped(delivery, compiled, this.past.spellingAt(origin)));
    for (const record of input.accepted) {
      // Without a key, its messages have the same key in any partition, and so must stay in theirs.
      const mustStay = isKeyless(key) && (isPruned || taskOfKey(record.key, manifest.tasks) !== work.partition);
      if (record.key === key || mustStay) {
        processor.applyRecord({ ...record, key });
      } else if (isPruned) {
        throw new CupelError(
          `The records of ${key} belong to ${record.key}, but late_window has pruned some. Join them with \`cupel replay TOPOLOGY ${manifest.flow} --from bronze --in-place\`.`,
        );
      } else {
        // A halt must come before the record leaves its old key.
        intake.keyGuard.inspect(record, false);
        processor.applyRecord({ ...record, key, delivery: { ...record.delivery, mode: "withdraw" } });
        processor.settle();
        intake.dispatch(input);
      }
    }
  }

  /** The rows are taken from the topic, since the state may have been pruned. They keep the order of their events. */
  private async publishAgain(table: Table): Promise<void> {
    const { work, stop } = this;
    const { log, topology, compiled, control } = work.context;
    const { bronze, silver, quarantine } = this.processor.publisher;
    const output = table.silver && silver[compiled.flow.silver.indexOf(table.silver)];
    const isOutdated = ({ flags, value }: Published): boolean =>
      !flags.includes(RAW_FLAG) && hasFormerName(value, compiled.renames.current);

    await untilStable(log, [{ topic: table.topic, partition: work.partition }], stop);
    const events = readUnfilteredEvents(log, topology, table, { partitions: [work.partition], signal: stop });
    const sorter = new Sorter(MAX_SORT_MEMORY_BYTES);
    try {
      for await (const rows of foldEvents(events)) {
        await sorter.add(rows.filter(isOutdated).map((row) => [sortableInteger(row.offset), JSON.stringify(row)]));
      }
      for await (const entries of sorter.sorted()) {
        // After a stop the topic may have been read in part, and its rows would then be out of date.
        for (const [, text] of stop.aborted ? [] : entries) {
          const { key, value, flags, schemaId, origin }: Published = JSON.parse(text);
          work.batch.write(output ?? (table.kind === "bronze" ? bronze : quarantine.output), {
            event: output === undefined ? "mark" : "amend",
            flags: flags.replace(GONE_FLAG, ""),
            key,
            value,
            schema: control.schemas.schemaOf(schemaId),
            origin: origin || undefined,
          });
          if (isBatchFull(work)) {
            await work.flush();
          }
        }
      }
    } finally {
      await sorter.close();
    }
  }
}
