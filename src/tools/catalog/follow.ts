import { type FlowCounts, totalsByFlow } from "../../engine/counts.js";
import { requireSourceTopics } from "../../engine/deploy.js";
import type { Run, UpdatableRun } from "../../engine/run.js";
import { messageOf } from "../../errors.js";
import type { Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { openLog, withLog } from "../../log/open.js";
import type { Logger } from "../../logger.js";
import type { RunWithSinks, SinkStatus } from "../../sinks/run.js";
import { patiently, sleep } from "../../waiting.js";
import { type RunOptions, runUpdatable } from "../library/run.js";
import { liveTopology } from "./assemble.js";
import type { Definition } from "./definition.js";
import { labelOf } from "./select.js";
import { Store } from "./store.js";

const RETRY_MS = 5000;

type FollowOptions = RunOptions & { readonly logger: Logger };

/** Runs the active versions, and moves to others as they are approved or rolled back to. */
export class Follower implements RunWithSinks {
  readonly done: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly earlierCounts: FlowCounts[] = [];
  /** Settles when the run in hand is the one that goes on. */
  private restarting: Promise<unknown> = Promise.resolve();
  private lastComplaint = "";

  private constructor(
    private readonly definition: Definition,
    log: Log,
    private readonly store: Store,
    private readonly options: FollowOptions,
    private topology: Topology,
    private run: RunWithSinks & UpdatableRun,
  ) {
    const following = options.once ? undefined : this.follow();
    this.done = this.untilEnded().finally(async () => {
      this.stopping.abort();
      await following;
      await log.close();
    });
    // The caller may look at it later, or only through `stop`.
    this.done.catch(() => {});
  }

  static async start(definition: Definition, options: FollowOptions): Promise<Follower> {
    // The run opens a log of its own, which reaches the clusters that its versions name.
    const log = await openLog(definition.frame, { access: "read", logger: options.logger });
    try {
      const store = await Store.open(log, definition.frame);
      const topology = await liveTopology(definition, store.ledger);
      return new Follower(definition, log, store, options, topology, await runUpdatable(topology, options));
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.restarting.catch(() => {});
    await Promise.all([this.run.stop(), this.done]);
  }

  async drain(): Promise<void> {
    for (let run: Run | undefined; run !== this.run; await this.restarting) {
      run = this.run;
      await run.drain();
    }
  }

  counts(): FlowCounts[] {
    return totalsByFlow([...this.earlierCounts, ...this.run.counts()]);
  }

  sinks(): SinkStatus[] {
    return this.run.sinks();
  }

  private async untilEnded(): Promise<void> {
    for (let run: Run | undefined; run !== this.run; await this.restarting) {
      run = this.run;
      await run.done.catch(() => {});
    }
    await this.run.done;
  }

  private async follow(): Promise<void> {
    const { store, options, stopping } = this;
    let adopted = store.ledger.sequence;
    while (!stopping.signal.aborted) {
      try {
        if (adopted === store.ledger.sequence) {
          await patiently(() => store.poll(stopping.signal), options.logger, stopping.signal);
        } else {
          await store.refresh();
          await this.adopt(await liveTopology(this.definition, store.ledger));
          adopted = store.ledger.sequence;
          this.lastComplaint = "";
        }
      } catch (error) {
        this.complain(error);
        await sleep(RETRY_MS, stopping.signal);
      }
    }
  }

  private async adopt(next: Topology): Promise<void> {
    const { logger } = this.options;
    const known = new Set(versionsOf(this.topology));
    const fresh = versionsOf(next).filter((label) => !known.has(label));
    const hasSameOutline = outlineOf(next) === outlineOf(this.topology);
    if (hasSameOutline && fresh.length === 0) {
      return;
    }
    await withLog(next, { access: "read", logger }, (log) => requireSourceTopics(log, next));
    if (this.stopping.signal.aborted) {
      return;
    }
    if (hasSameOutline) {
      await this.run.update(next);
      this.topology = next;
    } else {
      const restarted = this.restart(next);
      this.restarting = restarted;
      const failure = await restarted;
      if (failure !== undefined) {
        throw failure;
      }
    }
    logger.info({ versions: fresh }, fresh.length === 0 ? "A flow was retired." : `Now running ${fresh.join(", ")}.`);
  }

  /** Gives the error, if the new versions could not start and the former ones run again. */
  private async restart(next: Topology): Promise<unknown> {
    const former = this.run;
    // A flow that had failed has been logged, and gets another try.
    await former.stop().catch(() => {});
    let failure: unknown;
    try {
      this.run = await runUpdatable(next, this.options);
      this.topology = next;
    } catch (error) {
      failure = error;
      this.run = await runUpdatable(this.topology, this.options);
    }
    this.earlierCounts.push(...former.counts());
    return failure;
  }

  private complain(error: unknown): void {
    const message = `This instance cannot follow the catalog, and keeps the versions that it has. ${messageOf(error)}`;
    if (message !== this.lastComplaint && !this.stopping.signal.aborted) {
      this.options.logger.error({}, message);
    }
    this.lastComplaint = message;
  }
}

function versionsOf({ flows }: Topology): string[] {
  return flows.map(({ name, specVersion = 0 }) => labelOf({ kind: "flow", name, version: specVersion }));
}

/** What a run fixes at its start: the tasks that it names to its groups, and the other clusters that it reads. */
function outlineOf({ flows }: Topology): string {
  const tasks = flows.flatMap(({ name, sinks }) => [name, ...sinks.map((sink) => `${name}.${sink.name}`)]);
  const remote = flows.flatMap(({ sources }) => sources.filter(({ cluster }) => cluster !== undefined));
  return [...tasks, ...remote.map(({ topic, cluster }) => JSON.stringify([topic, cluster]))].sort().join(" ");
}
