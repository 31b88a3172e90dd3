import { type BadInputError, outcomeOf } from "../../errors.js";
import type { Coordinates } from "../../flow/records/delivery.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import type { JsonMessage } from "../../formats/output/codec.js";
import { arrivalWithin, NO_ARRIVAL, partitionArrival } from "../../history/places.js";
import type { Fetched, Message } from "../../log/log.js";
import { messageId } from "../../sources/addresses.js";
import type { Change } from "../../sources/change.js";
import type { Decoder } from "../../sources/source.js";
import { TopicEntrance } from "../lane/index.js";
import type { SourcePosition } from "../task/checkpoint.js";
import type { Intake } from "../task/intake.js";
import type { Processor } from "../task/processor.js";
import type { Work } from "../task/work.js";
import { RetractionWatch } from "./retraction-watch.js";
import { TopicLoads } from "./topic-loads.js";
import { Upstream } from "./upstream.js";

/** A fetched message that waits its turn. */
export interface Pending {
  readonly partition: number;
  readonly position: SourcePosition;
  readonly message: Message;
  /** For another flow's table: the message as JSON text. */
  readonly json: JsonMessage | undefined;
  /** Set if it was decoded ahead of its turn. */
  outcome: readonly Change[] | BadInputError | undefined;
}

/** Decodes the messages of one source topic, and hands them to the intake. */
export class SourceReader {
  readonly topic: string;
  readonly loads: TopicLoads | undefined;
  readonly retractions: RetractionWatch | undefined;
  private readonly decoder: Decoder;
  private readonly entrance: TopicEntrance | undefined;
  private upstream: Upstream | undefined;
  private lastPrefix = { timestampMs: -1, partition: -1, arrival: NO_ARRIVAL };

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
    processor: Processor,
    readonly source: number,
    readonly settings: FlowSource,
  ) {
    this.topic = settings.topic ?? "";
    this.decoder = work.context.compiled.sources[source]?.decoder as Decoder;
    this.entrance = TopicEntrance.open(work, processor, intake.keyGuard, source);
    this.loads = settings.load_id === undefined ? undefined : new TopicLoads(work, intake, source);
    this.retractions = settings.flow === undefined ? undefined : new RetractionWatch(work, settings);
  }

  /** Does the waiting that decoding needs, such as for a schema registry. */
  async prepare(fetched: Fetched, position: SourcePosition): Promise<Pending[]> {
    const { partition, messages } = fetched;
    let decoded: JsonMessage[] = [];
    if (this.settings.flow === undefined) {
      await this.decoder.prepare(messages);
    } else {
      this.upstream ??= await Upstream.open(this.work.context, this.settings.flow, this.topic);
      decoded = await this.upstream.decode(fetched, position.offset);
    }
    return messages.map((message, index) => ({
      partition,
      position,
      message,
      json: decoded[index],
      outcome: undefined,
    }));
  }

  /** Decoding many messages in a row is quicker than decoding each between the other work. */
  decodeAhead(upcoming: readonly Pending[]): void {
    for (const pending of this.entrance?.isBusy ? [] : upcoming) {
      pending.outcome ??= pending.json === undefined ? this.decode(pending.message) : undefined;
    }
  }

  keysOf(upcoming: readonly Pending[]): string[] {
    return this.entrance?.keysOf(upcoming) ?? [];
  }

  /** Returns how many of the messages from `first` on the lane took. */
  takeRun(upcoming: readonly Pending[], first: number): number {
    const taken = this.entrance?.takeRun(upcoming, first) ?? 0;
    for (let index = first; index < first + taken; index++) {
      noteTimestamp(upcoming[index] as Pending);
    }
    return taken;
  }

  take(pending: Pending): void {
    const { partition, position, message, json } = pending;
    if (this.settings.once && message.offset >= (position.endOffset ?? 0)) {
      return;
    }
    noteTimestamp(pending);
    const at = this.coordinatesOf(partition, position, message);
    if (json !== undefined) {
      const delivery = this.upstream?.deliveryOf(at, partition, message, json);
      if (delivery !== undefined) {
        this.intake.dispatch(this.intake.examineDelivery(delivery, true));
      }
      return;
    }
    const outcome = pending.outcome ?? this.decode(message);
    // The backlog lives long enough for the rows to be copied by the garbage collector.
    pending.outcome = undefined;
    if (this.loads === undefined) {
      const input = this.intake.examine(at, outcome, () => message);
      this.intake.dispatch(input);
      const [record] = input.accepted;
      if (record !== undefined && input.accepted.length + input.refused.length === 1) {
        this.entrance?.learn(message, partition, position, record);
      }
    } else {
      this.loads.take(at, partition, message, outcome);
    }
  }

  private decode(message: Message): readonly Change[] | BadInputError {
    return outcomeOf(() => this.decoder.decode(message));
  }

  private coordinatesOf(partition: number, position: SourcePosition, { offset, timestampMs }: Message): Coordinates {
    const { source } = this;
    const highestMs = position.highestTimestampMs;
    if (this.lastPrefix.timestampMs !== highestMs || this.lastPrefix.partition !== partition) {
      this.lastPrefix = { timestampMs: highestMs, partition, arrival: partitionArrival(highestMs, source, partition) };
    }
    return {
      source,
      recordId: messageId(source, partition, position.epoch, offset),
      arrival: arrivalWithin(this.lastPrefix.arrival, offset),
      // A message from before Kafka had timestamps has -1.
      receivedAtMs: timestampMs < 0 ? highestMs : timestampMs,
      load: undefined,
      fileName: undefined,
      line: undefined,
    };
  }
}

function noteTimestamp({ position, message }: Pending): void {
  position.highestTimestampMs = Math.max(position.highestTimestampMs, message.timestampMs);
}

/**
 * Merges partitions in the order of arrival, as far as that is certain: a partition that has more to give may still
 * have something earlier than what the others have fetched.
 */
export function mergeByArrival(
  partitions: readonly { fetched: Fetched; position: SourcePosition; pending: Pending[] }[],
): Pending[] {
  const arrivals: { atMs: number; pending: Pending }[] = [];
  let certainUntil = { atMs: Number.POSITIVE_INFINITY, partition: 0 };
  for (const { fetched, position, pending } of partitions) {
    let atMs = position.highestTimestampMs;
    for (const item of pending) {
      atMs = Math.max(atMs, item.message.timestampMs);
      arrivals.push({ atMs, pending: item });
    }
    if (fetched.nextOffset < fetched.endOffset && atMs < certainUntil.atMs) {
      certainUntil = { atMs, partition: fetched.partition };
    }
  }
  // The sort is stable, and the partitions come in their order.
  return arrivals
    .filter(({ atMs, pending }) => (atMs - certainUntil.atMs || pending.partition - certainUntil.partition) <= 0)
    .sort((left, right) => left.atMs - right.atMs)
    .map(({ pending }) => pending);
}
