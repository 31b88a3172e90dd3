import type { FlowSource } from "../../flow/topology/plan.js";
import { type Fetched, type Message, OffsetOutOfRangeError, type Position } from "../../log/log.js";
import { partitionNamed, positionName } from "../../sources/addresses.js";
import { yieldToEvents } from "../../waiting.js";
import { lostTopic } from "../deploy.js";
import { RouteEntrance } from "../lane/index.js";
import type { SourcePosition } from "../task/checkpoint.js";
import type { Intake } from "../task/intake.js";
import type { Processor } from "../task/processor.js";
import { batchLimitBytes, HaltError, isBatchFull, type Work } from "../task/work.js";
import { InboxReader, type Requests } from "./inbox-reader.js";
import { replacedFrom } from "./made-anew.js";
import { type Keyed, ReadAhead } from "./read-ahead.js";
import { mergeByArrival, type Pending, SourceReader } from "./source-reader.js";

/** Just below the usual limit of a batch. The messages of two would wait long enough to outlive the young generation. */
const FETCH_BYTES = 896 * 1024;
const MESSAGES_PER_TURN = 128;
const MESSAGES_PER_LOOK_AHEAD = 64;
/** In less time than this, no topic is deleted, made anew and filled past its old end. */
const UNWATCHED_MS = 1000;

interface SourcePartition {
  readonly reader: SourceReader;
  readonly partition: number;
  readonly position: SourcePosition;
  /** When the last fetch that brought something began. An empty one may have ended without the broker's answer. */
  seenAtMs: number;
}

interface Fetching {
  readonly askedAtMs: number;
  readonly results: Promise<Fetched[]>;
}

/** The messages of one fetch, for one reader. */
interface Backlog<Item = unknown> extends Keyed {
  readonly items: readonly Item[];
  next: number;
  /** Returns how many items from `first` on it took at once, all of one partition. If none, the first goes to `take`. */
  takeRun(first: number): number;
  /** Returns a promise only where it has to wait. */
  take(item: Item): unknown;
  lookAhead?(items: readonly Item[]): void;
  /** Moves its partition's position past it. */
  pass(item: Item): void;
  /** Moves past what the fetch skipped after its last message. */
  finish(): void;
}

/** The task that reads a partition of a source. Loads need one reader for all partitions. */
export function readerOf(source: FlowSource, partition: number, tasks: number): number {
  return source.load_id === undefined ? partition % tasks : 0;
}

/** Reads a task's share of the source topics, and its partition of the route topic. */
export class TopicReader {
  private readonly readers: SourceReader[];
  private readonly inbox: InboxReader;
  private readonly partitions: SourcePartition[] = [];
  private readonly knownCounts = new Map<SourceReader, number>();
  private readonly readAhead: ReadAhead;
  private backlogs: Backlog[] = [];
  private prefetch: Fetching | undefined;
  private askedInPassing: Fetching | undefined;
  private hasMore = false;

  constructor(
    private readonly work: Work,
    intake: Intake,
    processor: Processor,
    requests: Requests,
  ) {
    const { compiled, readsSources } = work.context;
    this.readers = compiled.flow.sources.flatMap((settings, source) =>
      readsSources && settings.topic !== undefined ? [new SourceReader(work, intake, processor, source, settings)] : [],
    );
    this.readAhead = new ReadAhead(work.nodes, MESSAGES_PER_TURN);
    this.inbox = new InboxReader(work, intake, processor, requests);
  }

  get isBehind(): boolean {
    return this.hasMore || this.backlogs.length > 0;
  }

  /** The route topic's comes last. */
  positions(): Position[] {
    const { context, checkpoint, partition: own } = this.work;
    const inSources = this.partitions.map(({ reader, partition, position }) => ({
      topic: reader.topic,
      partition,
      offset: position.offset,
      landmark: position.landmark,
    }));
    return [...inSources, { topic: context.manifest.topics.route, partition: own, offset: checkpoint.inboxOffset }];
  }

  /** Takes up the partitions that are this task's, including those that a topic has gained. */
  async findPartitions(): Promise<void> {
    const { context, checkpoint, partition: own } = this.work;
    for (const reader of this.readers) {
      const count = context.partitionCount(reader.topic);
      const isFirstRun = !Object.keys(checkpoint.positions).some(
        (name) => partitionNamed(name).source === reader.source,
      );
      const isAtOutset = isFirstRun && !this.knownCounts.has(reader);
      for (let partition = this.knownCounts.get(reader) ?? 0; partition < count; partition++) {
        if (readerOf(reader.settings, partition, context.manifest.tasks) === own) {
          const seenAtMs = Date.now();
          const position = await this.positionIn(reader, partition, isAtOutset);
          this.partitions.push({ reader, partition, position, seenAtMs });
          this.prefetch = undefined;
        }
      }
      this.knownCounts.set(reader, count);
    }
  }

  /** For a task that has other work: it reads what the call before has asked for, and so does not wait for the broker. */
  async readInPassing(signal: AbortSignal): Promise<void> {
    this.prefetch ??= this.askedInPassing;
    await this.read(0, signal);
    this.askedInPassing = this.isBehind ? undefined : this.ask(this.positions(), 0, signal);
  }

  /** Processes what one fetch brings, or as much of it as the batch has room for. */
  async read(waitMs: number, signal: AbortSignal): Promise<void> {
    this.askedInPassing = undefined;
    if (this.backlogs.length === 0) {
      await this.findPartitions();
      await this.fetch(waitMs, signal);
    }
    for (let backlog = this.backlogs[0]; backlog !== undefined; backlog = this.backlogs[0]) {
      while (backlog.next < backlog.items.length) {
        if (isBatchFull(this.work)) {
          return;
        }
        const first = backlog.next;
        if (first % MESSAGES_PER_LOOK_AHEAD === 0) {
          backlog.lookAhead?.(backlog.items.slice(first, first + MESSAGES_PER_LOOK_AHEAD));
        }
        const inLane = backlog.takeRun(first);
        const waiting = inLane > 0 ? undefined : backlog.take(backlog.items[first]);
        if (waiting !== undefined) {
          await waiting;
        }
        backlog.next = first + Math.max(1, inLane);
        backlog.pass(backlog.items[backlog.next - 1]);
        this.work.batch.hasMoved = true;
        const turn = Math.floor(backlog.next / MESSAGES_PER_TURN);
        if (turn > Math.floor(first / MESSAGES_PER_TURN)) {
          const reading = this.readAhead.before(backlog, turn);
          await yieldToEvents();
          await reading;
        }
      }
      backlog.finish();
      this.backlogs.shift();
    }
  }

  warnOfOpenLoads(): void {
    for (const reader of this.readers) {
      reader.loads?.warnOfOpenLoads();
    }
  }

  private async positionIn(reader: SourceReader, partition: number, isAtOutset: boolean): Promise<SourcePosition> {
    const { context, checkpoint } = this.work;
    const name = positionName(reader.source, partition);
    if (checkpoint.positions[name] === undefined) {
      const [bounds] = await context.log.bounds([{ topic: reader.topic, partition }]);
      const { start, once } = reader.settings;
      const offset = (isAtOutset && start === "latest" ? bounds?.end : bounds?.start) ?? 0;
      const endOffset = isAtOutset && once ? bounds?.end : undefined;
      checkpoint.positions[name] = { offset, highestTimestampMs: 0, endOffset };
      this.work.batch.hasMoved = true;
    } else {
      await this.requireSame({ reader, partition, position: checkpoint.positions[name] });
    }
    return checkpoint.positions[name];
  }

  private async requireSame({
    reader: { topic },
    partition,
    position,
  }: Omit<SourcePartition, "seenAtMs">): Promise<void> {
    const replaced = await replacedFrom(this.work.context, { topic, partition }, position);
    if (replaced !== undefined) {
      throw this.inputLost({ topic, partition, offset: position.offset }, replaced);
    }
  }

  /** A log that gives landmarks checks them with each fetch, and says when it is unsure. Any other is asked after a gap. */
  private async followLandmarks(results: readonly Fetched[], askedAtMs: number): Promise<void> {
    for (const [index, source] of this.partitions.entries()) {
      const { position } = source;
      const { landmark, nextOffset, isInDoubt } = results[index] as Fetched;
      const hasNews = nextOffset > position.offset;
      if (isInDoubt || (landmark === undefined && hasNews && Date.now() - source.seenAtMs > UNWATCHED_MS)) {
        await this.requireSame(source);
      }
      source.seenAtMs = hasNews ? askedAtMs : source.seenAtMs;
      if (landmark !== undefined) {
        this.work.batch.hasMoved ||= position.offset > 0 && landmark.topicId !== position.landmark?.topicId;
        position.landmark = landmark;
      }
    }
  }

  private ask(positions: Position[], waitMs: number, signal: AbortSignal): Fetching {
    const { context } = this.work;
    const askedAtMs = Date.now();
    const maxBytes = Math.min(FETCH_BYTES, Math.floor(batchLimitBytes(context)));
    const results = context.log.fetch(positions, { waitMs, maxBytes, signal });
    // Its failure is met when it is awaited.
    results.catch(() => {});
    return { askedAtMs, results };
  }

  private async fetch(waitMs: number, signal: AbortSignal): Promise<void> {
    const fetching = this.prefetch ?? this.ask(this.positions(), waitMs, signal);
    const results = await fetching.results.catch((error: unknown) => {
      throw error instanceof OffsetOutOfRangeError ? this.inputLost(error.position, error.replacedFrom) : error;
    });
    await this.followLandmarks(results, fetching.askedAtMs);
    this.hasMore = results.some(({ nextOffset, endOffset }) => nextOffset < endOffset);
    // A merge may leave messages for the next fetch, so where that starts is not known yet.
    const canPrefetch = this.hasMore && this.readers.every((reader) => reader.loads === undefined);
    const next = results.map(({ topic, partition, nextOffset: offset, landmark }) => ({
      topic,
      partition,
      offset,
      landmark,
    }));
    this.prefetch = canPrefetch ? this.ask(next, 0, signal) : undefined;

    for (const reader of this.readers) {
      await this.queueSource(reader, results, fetching.askedAtMs);
    }
    this.queueInbox(results.at(-1) as Fetched);
  }

  private async queueSource(reader: SourceReader, results: readonly Fetched[], askedAtMs: number): Promise<void> {
    const partitions: { fetched: Fetched; position: SourcePosition; pending: Pending[] }[] = [];
    for (const [index, { reader: owner, position }] of this.partitions.entries()) {
      const fetched = results[index] as Fetched;
      if (owner === reader) {
        await reader.retractions?.inspect(fetched, position, askedAtMs);
        partitions.push({
          fetched,
          position,
          pending: fetched.messages.length === 0 ? [] : await reader.prepare(fetched, position),
        });
      }
    }
    // `flatMap` takes many times as long.
    const all = ([] as Pending[]).concat(...partitions.map(({ pending }) => pending));
    const items = partitions.length > 1 && reader.loads !== undefined ? mergeByArrival(partitions) : all;
    this.hasMore ||= items.length < all.length;
    const backlog: Backlog<Pending> = {
      items,
      next: 0,
      keysOf: (first, end) => reader.keysOf(items.slice(first, end)),
      takeRun: (first) => reader.takeRun(items, first),
      take: (pending) => reader.take(pending),
      lookAhead: (upcoming) => reader.decodeAhead(upcoming),
      pass: ({ position, message }) => {
        position.offset = message.offset + 1;
        position.lastRead = { offset: message.offset, timestampMs: message.timestampMs };
      },
      finish: () => {
        for (const { fetched, position } of partitions) {
          const isTakenWhole = position.offset > (fetched.messages.at(-1)?.offset ?? -1);
          if (isTakenWhole) {
            reader.retractions?.pass(fetched, position, askedAtMs);
            this.work.batch.hasMoved ||= position.offset < fetched.nextOffset;
            position.offset = fetched.nextOffset;
          }
        }
      },
    };
    this.backlogs.push(backlog);
  }

  private queueInbox({ messages, nextOffset }: Fetched): void {
    const { checkpoint } = this.work;
    const backlog: Backlog<Message> = {
      items: messages,
      next: 0,
      keysOf: (first, end) => RouteEntrance.keysOf(messages.slice(first, end)),
      takeRun: (first) => this.inbox.takeRun(messages, first),
      take: (message) => this.inbox.take(message),
      pass: ({ offset }) => {
        checkpoint.inboxOffset = offset + 1;
      },
      finish: () => {
        this.work.batch.hasMoved ||= checkpoint.inboxOffset < nextOffset;
        checkpoint.inboxOffset = nextOffset;
      },
    };
    this.backlogs.push(backlog);
  }

  private inputLost({ topic, partition, offset }: Position, replaced: number | undefined): HaltError {
    const { manifest } = this.work.context;
    if (topic === manifest.topics.route) {
      return new HaltError(lostTopic(manifest, topic).message);
    }
    let cause = "Retention removed it, or the topic was made anew.";
    if (replaced !== undefined) {
      cause =
        replaced === 0 ? "The topic was made anew or truncated." : `The broker truncated it to offset ${replaced}.`;
    }
    const skip = `\`cupel replay TOPOLOGY ${manifest.flow} --from bronze --in-place --skip-lost\``;
    const isTable = this.readers.some((reader) => reader.topic === topic && reader.settings.flow !== undefined);
    const remedy = isTable
      ? `Once that table is whole again, have ${manifest.flow} begin anew from it with \`cupel drop TOPOLOGY ${manifest.flow} --yes\`. ` +
        `Or keep its earlier versions, and any rows that should be gone, with ${skip}.`
      : `Have the source send a new snapshot, then go on past the gap with ${skip}.`;
    return new HaltError(
      `Input was lost: ${manifest.flow} has read partition ${partition} of ${topic} up to offset ${offset}, which the topic no longer has. ` +
        `${cause} ${remedy}`,
    );
  }
}
