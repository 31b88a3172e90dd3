import type { Address } from "./channel.js";
import { coalesce, getOrCreate, keyOf } from "./collections.js";
import { Code } from "./errors.js";
import { type Network, POLL_CHANNELS } from "./network.js";
import { type Answer, fetchRequest, type Wanted } from "./wire-requests.js";

const LONG_POLL_MS = 1_000;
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
  polled: boolean;
}

export function hasNews(answer: Answer, offset: number): boolean {
  return answer.errorCode !== Code.none || answer.records.length > 0 || answer.lastStableOffset > offset;
}

function watchKey(wanted: Wanted): string {
  return `${keyOf(wanted)}@${wanted.offset}`;
}

/** All fetches from one broker. Reads that answer at once and polls that wait never share a connection. */
export class BrokerReader {
  private readonly watches: Map<string, Watch> = new Map();
  private readonly readShared: (wanted: Wanted[]) => Promise<Map<Wanted, Answer | undefined>>;
  private polls: number = 0;
  private scheduled: boolean = false;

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
    return watch?.polled ? watch.latest : undefined;
  }

  /** Tells the watcher once. Returns the function that stops watching. */
  watch(wanted: Wanted, latest: Answer, watcher: Watcher): () => void {
    const watch = getOrCreate(this.watches, watchKey(wanted), () => ({
      wanted,
      watchers: new Set<Watcher>(),
      latest,
      polled: false,
    }));
    watch.watchers.add(watcher);
    if (!watch.polled) {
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
        const channel = this.network.channel(this.address, "fetch");
        const response = await channel.send(fetchRequest([...request.values()], 0), FETCH_TIMEOUT_MS);
        for (const [key, each] of request) {
          answers.set(each, response.get(key));
        }
      }),
    );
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
    while (this.polls < POLL_CHANNELS) {
      const unpolled = new Map<string, Watch>();
      for (const [key, watch] of this.watches) {
        if (watch.polled) {
          continue;
        }
        if (watch.watchers.size === 0) {
          this.watches.delete(key);
        } else if (!unpolled.has(keyOf(watch.wanted))) {
          unpolled.set(keyOf(watch.wanted), watch);
        }
      }
      if (unpolled.size === 0) {
        return;
      }
      void this.poll([...unpolled.values()]);
    }
  }

  private async poll(watches: readonly Watch[]): Promise<void> {
    const waitMs = ++this.polls < POLL_CHANNELS ? LONG_POLL_MS : SHORT_POLL_MS;
    for (const watch of watches) {
      watch.polled = true;
    }
    try {
      const wanted = watches.map((watch) => watch.wanted);
      const channel = this.network.channel(this.address, "poll");
      const answers = await channel.send(fetchRequest(wanted, waitMs), FETCH_TIMEOUT_MS);
      for (const watch of watches) {
        const answer = answers.get(keyOf(watch.wanted)) ?? watch.latest;
        watch.polled = false;
        watch.latest = answer;
        if (hasNews(answer, watch.wanted.offset)) {
          this.finish(watch, (watcher) => watcher.onAnswer(answer));
        }
      }
    } catch (error) {
      for (const watch of watches) {
        this.finish(watch, (watcher) => watcher.onError(error));
      }
    } finally {
      this.polls--;
      this.schedulePolls();
    }
  }

  private finish(watch: Watch, tell: (watcher: Watcher) => void): void {
    this.watches.delete(watchKey(watch.wanted));
    watch.watchers.forEach(tell);
  }
}
