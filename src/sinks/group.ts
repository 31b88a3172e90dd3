import { hostname } from "node:os";
import { Control } from "../control/control.js";
import { CupelError, messageOf } from "../errors.js";
import type { Log, Membership, TaskId } from "../log/log.js";
import type { Logger } from "../logger.js";
import { resolveTable } from "../tables/resolve.js";
import type { Topology } from "../topology/plan.js";
import { drainSink } from "./drain.js";
import { destinationOf } from "./open.js";
import { SinkRunner } from "./runner.js";

export interface SinkGroupOptions {
  readonly log: Log;
  readonly logger: Logger;
  /** By default the host's name and the process id. */
  readonly instance?: string | undefined;
}

/** One member of the consumer group that shares out a topology's sinks, each whole. */
export class SinkGroup {
  private readonly stopping = new AbortController();
  private membership: Promise<Membership> | undefined;
  private failure: Error | undefined;

  private constructor(
    private readonly topology: Topology,
    private readonly options: SinkGroupOptions,
    readonly runners: readonly SinkRunner[],
  ) {}

  static async open(topology: Topology, options: SinkGroupOptions): Promise<SinkGroup> {
    const { log, logger } = options;
    const control = await Control.read(log, topology.name);
    const runners: SinkRunner[] = [];
    for (const flow of topology.flows) {
      for (const settings of flow.sinks) {
        const name = `${flow.name}.${settings.name}`;
        const table = resolveTable(topology, `${flow.name}.${settings.table}`);
        const context = { name, owner: `${topology.name}.${name}`, topology, table, log, logger };
        runners.push(new SinkRunner(context, settings, control, await destinationOf(settings, context)));
      }
    }
    return new SinkGroup(topology, options, runners);
  }

  /** The flows must have been deployed. */
  join(): void {
    const { log, instance = `${hostname()}-${process.pid}` } = this.options;
    this.membership = log.joinGroup({
      group: `${this.topology.name}.sinks`,
      instance,
      tasks: this.runners.map(({ task }) => task),
      warmTasks: [],
      onAssignment: (tasks) => this.assign(tasks),
      onFailure: (error) => this.fail(error),
    });
    this.membership.catch((error) => this.fail(error));
  }

  /** Throws, once the others are done, if any sink cannot get there. Ends early on a stop. */
  async drain(): Promise<void> {
    const outcomes = await Promise.allSettled(this.runners.map((runner) => drainSink(runner, this.stopping.signal)));
    const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    if (this.failure !== undefined || errors.length > 0) {
      throw this.failure ?? new CupelError(errors.map(messageOf).join("\n"));
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.runners.map((runner) => runner.stop()));
    await (await this.membership?.catch(() => undefined))?.leave();
  }

  private assign(tasks: readonly TaskId[]): void {
    const owned = new Set(tasks.map(({ flow }) => flow));
    for (const runner of this.stopping.signal.aborted ? [] : this.runners) {
      if (owned.has(runner.task.flow) && this.membership !== undefined) {
        runner.start(this.membership);
      } else {
        runner.handOver();
      }
    }
  }

  private fail(error: unknown): void {
    this.failure = new CupelError(`No sink runs on this instance until it is started again. ${messageOf(error)}`);
    this.options.logger.error({}, this.failure.message);
    this.stopping.abort();
    for (const runner of this.runners) {
      runner.handOver();
      Object.assign(runner.status, { state: "failing", error: this.failure.message });
    }
  }
}
