import type { Stores } from "../../../src/engine/state/store.js";
import { RetriableError } from "../../../src/errors.js";
import type { Log, Producer } from "../../../src/log/log.js";
import { delay } from "../random/clock.js";
import type { Random } from "../random/random.js";

export const COMMIT_FAULTS = [
  "crash before the transaction",
  "crash after the transaction",
  "crash before the disk write",
  "crash after the disk write",
  "unknown outcome, committed",
  "unknown outcome, aborted",
  "zombie before the transaction",
  "zombie before taking over",
] as const;

export type Fault = (typeof COMMIT_FAULTS)[number];

/** The log and the disk as one process sees them: slow, unreliable, and gone for good once it has crashed. */
export class Process {
  isDead = false;
  private pause: Promise<unknown> | undefined;

  constructor(
    private readonly random: Random,
    private readonly strikes: (fault: Fault) => boolean,
    private readonly hooks: { onCrash(): void; onPause(): () => void },
  ) {}

  crash() {
    if (!this.isDead) {
      this.isDead = true;
      this.hooks.onCrash();
    }
  }

  wrapLog(log: Log): Log {
    const overrides = {
      openProducer: async (id: string) => {
        await this.maybePause("zombie before taking over");
        await this.step();
        return this.wrapProducer(await log.openProducer(id));
      },
      joinGroup: (options) => log.joinGroup(options),
    };
    const slowed =
      (name) =>
      async (...args) => {
        await this.step();
        const result = await log[name](...args);
        await this.pause;
        return result;
      };
    return new Proxy(log, { get: (_, name) => overrides[name] ?? slowed(name) });
  }

  wrapStores(stores: Stores): Stores {
    return {
      has: (flow, partition) => stores.has(flow, partition),
      close: async () => {},
      destroy: async (flow, partition) => (this.isDead ? undefined : stores.destroy(flow, partition)),
      open: async (flow, partition) => {
        const store = await stores.open(flow, partition);
        return {
          get: (key) => store.get(key),
          getMany: (keys) => store.getMany(keys),
          keys: (...args) => store.keys(...args),
          close: async () => {},
          write: async (changes) => {
            await this.step("crash before the disk write");
            await store.write(changes);
            await this.step("crash after the disk write");
          },
        };
      },
    };
  }

  private wrapProducer(producer: Producer): Producer {
    return {
      close: async () => (this.isDead ? undefined : producer.close()),
      commit: async (...args) => {
        await this.maybePause("zombie before the transaction");
        await this.step("crash before the transaction");
        if (this.strikes("unknown outcome, aborted")) {
          throw new RetriableError("The commit was not answered.");
        }
        const ends = await producer.commit(...args);
        await this.step("crash after the transaction");
        if (this.strikes("unknown outcome, committed")) {
          throw new RetriableError("The commit was not answered.");
        }
        return ends;
      },
    };
  }

  /** The whole process stands still past its session timeout, and then goes on as if nothing had happened. */
  private async maybePause(fault: Fault) {
    if (this.pause === undefined && !this.isDead && this.strikes(fault)) {
      const resume = this.hooks.onPause();
      this.pause = delay(100 + this.random.below(300)).then(() => {
        this.pause = undefined;
        setTimeout(resume, this.random.below(100));
      });
    }
    await this.pause;
  }

  private async step(crashPoint?: Fault) {
    if (this.random.chance(0.3)) {
      await delay(this.random.below(3) * 10);
    }
    await this.pause;
    if (!this.isDead && crashPoint !== undefined && this.strikes(crashPoint)) {
      this.crash();
    }
    if (this.isDead) {
      throw new RetriableError("The process is dead.");
    }
  }
}
