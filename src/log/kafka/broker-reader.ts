import { getOrCreate } from "../../values/collections.js";
import type { Address } from "./channel.js";
import { coalesce, keyOf } from "./collections.js";
import { Code } from "./errors.js";
import { type Answer, fetchRequest, type Wanted } from "./fetch-request.js";
import { type Lane, type Network, POLL_CHANNELS } from "./network.js";

const LONG_POLL_MS = 1_000;
/** For partitions that have all outlasted a long poll. Requests are most of what an idle instance does. */
const QUIET_POLL_MS = 4_000;
/** A poll cannot be added to. So the last free connection polls briefly, and a newcomer waits this long at most. */
const SHORT_POLL_MS = 20;
/** Below the usual timeout, because a fetch is what notices that a leader has gone silent. */
const FETCH_TIMEOUT_MS = 15_000;

export interface Watcher {
  /** There is something to read, or the partition has an error code. */
  onAnswer(answer: Answer): void;
  onError(error: unknown): void;
}

/** A position at which there was nothing to read. */
interface Watch {
  readonly wanted: Wanted;
  readonly watchers: Set<Watcher>;
  latest: Answer;
  /** How many polls cover it now, and how many of those are long. */
  polls: number;
  longPolls: number;
  /** It has outlasted a long poll. */
  quiet: boolean;
}

export function hasNews(answer: Answer, offset: number): boolean {
  const isFault = answer.errorCode !== Code.none || answer.divergesAt !== undefined;
  return isFault || answer.records.length > 0 || answer.lastStableOffset > offset;
}

function watchKey(wanted: Wanted): string {
  return `${keyOf(wanted)}@${wanted.offset} ${wanted.topicId} ${wanted.lastEpoch}`;
}

/** All fetches from one broker. Reads that answer at once and polls that wait never share a connection. */
export class BrokerReader {
  private readonly watches: Map<string, Watch> = new Map();
  private readonly readShared: (wanted: Wanted[]) => Promise<Map<Wanted, Answer | undefined>>;
  private polls: number = 0;
  private scheduled: boolean = false;
  private mayUseIds: boolean = true;

  constructor(
    private readonly network: Network,
    private readonly address: Address,
  ) {
    this.readShared = coalesce((wanted) => this.readAll(wanted));
  }

  /** Shares its request with the other reads of this turn, which may leave no room for its first batch. */
  async read(wanted: Wanted): Promise<Answer | undefined> {
    return (await this.readShared([wanted])).get(wanted);
  }

  /** Gets a whole batch, however large. */
  async readAlone(wanted: Wanted): Promise<Answer | undefined> {
    return (await this.readAll([wanted])).get(wanted);
  }

  /** The last answer for a position that a poll is watching. It would have returned if there were news. */
  idleAnswer(wanted: Wanted): Answer | undefined {
    const watch = this.watches.get(watchKey(wanted));
    return watch !== undefined && watch.polls > 0 ? watch.latest : undefined;
  }

  /** Tells the watcher once. Returns the function that stops watching. */
  watch(wanted: Wanted, latest: Answer, watcher: Watcher): () => void {
    const watch = getOrCreate(this.watches, watchKey(wanted), () => ({
      wanted,
      watchers: new Set<Watcher>(),
      latest,
      polls: 0,
      longPolls: 0,
      quiet: false,
    }));
    watch.watchers.add(watcher);
    if (watch.polls === 0) {
      this.schedulePolls();
    }
    return () => void watch.watchers.delete(watcher);
  }

  private async readAll(wanted: readonly Wanted[]): Promise<Map<Wanted, Answer | undefined>> {
    // A request names a partition once, so readers of the same partition go in different ones.
    const requests: Map<string, Wanted>[] = [];
    const seen = new Map<string, number>();
    for (const each of wanted) {
      const key = keyOf(each);
      const index = seen.get(key) ?? 0;
      seen.set(key, index + 1);
      requests[index] = (requests[index] ?? new Map()).set(key, each);
    }
    const answers = new Map<Wanted, Answer | undefined>();
    await Promise.all(
      requests.map(async (request) => {
        const response = await this.send("fetch", [...request.values()], 0);
        for (const [key, each] of request) {
          answers.set(each, response.get(key));
        }
      }),
    );
    return answers;
  }

  private async send(lane: Lane, wanted: readonly Wanted[], waitMs: number): Promise<Map<string, Answer>> {
    const request = fetchRequest(wanted, waitMs, this.mayUseIds);
    const answers = await this.network.channel(this.address, lane).send(request, FETCH_TIMEOUT_MS);
    this.mayUseIds &&= ![...answers.values()].some(({ isRedirected }) => isRedirected);
    return answers;
  }

  private schedulePolls(): void {
    if (!this.scheduled) {
      this.scheduled = true;
      setImmediate(() => {
        this.scheduled = false;
        this.startPolls();
      });
    }
  }

  private startPolls(): void {
    for (const [key, watch] of this.watches) {
      if (watch.polls === 0 && watch.watchers.size === 0) {
        this.watches.delete(key);
      }
    }
    while (this.polls < POLL_CHANNELS) {
      const watched = [...this.watches.values()].filter((watch) => watch.watchers.size > 0);
      const uncovered = watched.filter((watch) => watch.polls === 0);
      if (uncovered.length === 0) {
        return;
      }
      const long = this.polls + 1 < POLL_CHANNELS;
      // Quiet watches gather in one poll, which frees the other connections and keeps busy partitions' polls small.
      const gathers = uncovered.some((watch) => watch.quiet);
      const adopted = long ? watched.filter((watch) => watch.longPolls === 0 || (gathers && watch.quiet)) : [];
      // A request names a partition once. The uncovered come last, so they are the ones that stay.
      const byPartition = new Map([...adopted, ...uncovered].map((watch) => [keyOf(watch.wanted), watch]));
      void this.poll([...byPartition.values()], long);
    }
  }

  private async poll(watches: readonly Watch[], long: boolean): Promise<void> {
    this.count(watches, long, 1);
    try {
      const wanted = watches.map((watch) => watch.wanted);
      const longMs = watches.every(({ quiet }) => quiet) ? QUIET_POLL_MS : LONG_POLL_MS;
      const answers = await this.send("poll", wanted, long ? longMs : SHORT_POLL_MS);
      let timedOut = long;
      for (const watch of watches) {
        const answer = answers.get(keyOf(watch.wanted)) ?? watch.latest;
        watch.latest = answer;
        if (hasNews(answer, watch.wanted.offset)) {
          timedOut = false;
          this.finish(watch, (watcher) => watcher.onAnswer(answer));
        }
      }
      for (const watch of watches) {
        watch.quiet ||= timedOut;
      }
    } catch (error) {
      for (const watch of watches) {
        this.finish(watch, (watcher) => watcher.onError(error));
      }
    } finally {
      this.count(watches, long, -1);
      this.schedulePolls();
    }
  }

  private count(watches: readonly Watch[], long: boolean, change: 1 | -1): void {
    this.polls += change;
    for (const watch of watches) {
      watch.polls += change;
      watch.longPolls += long ? change : 0;
    }
  }

  private finish(watch: Watch, tell: (watcher: Watcher) => void): void {
    const key = watchKey(watch.wanted);
    // Another poll may have finished it already.
    if (this.watches.get(key) === watch) {
      this.watches.delete(key);
      watch.watchers.forEach(tell);
    }
  }
}
