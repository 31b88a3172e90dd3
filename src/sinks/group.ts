import { hostname } from "node:os";
import { Control } from "../engine/control/control.js";
import { ownTable } from "../engine/tables/resolve.js";
import { CupelError, messageOf } from "../errors.js";
import type { Flow, Topology } from "../flow/topology/plan.js";
import type { SinkSettings } from "../flow/topology/sink-settings.js";
import type { Log, Membership, TaskId } from "../log/log.js";
import type { Logger } from "../logger.js";
import { drainSink } from "./drain.js";
import { destinationOf } from "./open.js";
import { SinkRunner } from "./runner.js";
import type { SinkContext } from "./sink.js";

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
    const control = await Control.read(options.log, topology.name);
    const runners: SinkRunner[] = [];
    for (const flow of topology.flows) {
      for (const settings of flow.sinks) {
        const context = contextOf(topology, flow, settings, options);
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

  /** Restarts the sinks of each flow whose `specVersion` differs. The topology must have the same sinks. */
  async update(topology: Topology): Promise<void> {
    for (const flow of topology.flows) {
      for (const settings of flow.sinks) {
        const context = contextOf(topology, flow, settings, this.options);
        const runner = this.runners.find(({ task }) => task.flow === context.name);
        if (this.membership && runner && runner.context.table.flow.specVersion !== flow.specVersion) {
          const destination = await destinationOf(settings, context);
          runner.reconfigure({ context, settings, destination }, this.membership);
        }
      }
    }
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

function contextOf(
  topology: Topology,
  flow: Flow,
  settings: SinkSettings,
  { log, logger }: SinkGroupOptions,
): SinkContext {
  const name = `${flow.name}.${settings.name}`;
  return { name, owner: `${topology.name}.${name}`, topology, table: ownTable(flow, settings.table), log, logger };
}
