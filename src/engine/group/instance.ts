import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { CupelError, messageOf, UsageError } from "../../errors.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import type { GroupOptions, Membership, TaskId, TopicInfo } from "../../log/log.js";
import { groupBy } from "../../values/collections.js";
import { outageReporter, patiently, Waiters } from "../../waiting.js";
import type { Manifest } from "../control/manifest.js";
import { type Cluster, type Deployment, sourceTopics } from "../deploy.js";
import { Conditions, RUNNING } from "../health/conditions.js";
import { defaultInstanceName } from "../instance-name.js";
import type { Stores } from "../state/store.js";
import { ValueCache } from "../state/value-cache.js";
import { Announcer } from "./announcer.js";
import { FlowRunner, type SharedContext } from "./flow-runner.js";
import { CONTROL_WAIT_MS, type FlowsListener, Reloader } from "./reloader.js";
import { errorOf, failed, type Standstill } from "./standstill.js";
import { StoreTurns } from "./store-turns.js";
import { Supervisor } from "./supervisor.js";

export interface InstanceOptions {
  readonly group: string;
  readonly onStart?: ((instance: Instance) => void) | undefined;
  readonly stores: Stores;
  readonly readsSources: boolean;
  /** Given by a command that runs one flow's tasks itself. Otherwise the instance runs the topology's flows. */
  readonly errand?: Errand | undefined;
  readonly once?: boolean | undefined;
  readonly name?: string | undefined;
  readonly onFlows?: FlowsListener | undefined;
}

export interface Errand {
  readonly deployment: Deployment;
  /** Throws if the tasks may no longer run. */
  requireMandate(): Promise<void>;
}

/** One member of the group: it offers to run the flows that it can, and runs the tasks that the group gives it. */
export class Instance {
  /** Those that have run here, also if they stand still now. */
  readonly flows: Map<string, FlowRunner> = new Map();
  /** By flow, also of those that have never run. */
  readonly standstills: Map<string, Standstill> = new Map();
  readonly conditions: Conditions = new Conditions();
  /** True once the group has given its first assignment, even an empty one. */
  isAssigned = false;
  /** What stopped the whole instance. */
  failure: Error | undefined;
  private readonly stopping = new AbortController();
  private readonly storeTurns: StoreTurns;
  private readonly announcer: Announcer;
  private readonly waiters = new Waiters();
  private readonly shared: SharedContext;
  private readonly reloader: Reloader | undefined;
  private offered = "";
  private assignment: readonly TaskId[] = [];
  private membership: Promise<Membership> | undefined;
  private chores: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly cluster: Cluster,
    readonly options: InstanceOptions,
  ) {
    // Hundreds of flows may wait on it, and Node would take that for a leak.
    setMaxListeners(0, this.signal);
    this.storeTurns = new StoreTurns(options.stores, cluster.logger);
    this.announcer = new Announcer(cluster.logger);
    this.reloader = options.errand === undefined ? new Reloader(cluster, this) : undefined;
    this.shared = {
      ...cluster,
      group: options.group,
      runId: randomBytes(6).toString("hex"),
      readsSources: options.readsSources,
      reportOutage: outageReporter(cluster.logger),
      cache: new ValueCache(cluster.topology.runtime.cache_mb * 2 ** 20),
      tasksHere: () => Math.max(1, this.assignment.length),
    };
  }

  /** It joins the group only if it has something to run or to wait for. */
  static async start(cluster: Cluster, options: InstanceOptions): Promise<Instance> {
    await cluster.control.upgrade();
    const instance = new Instance(cluster, options);
    await (options.errand === undefined ? instance.review() : instance.load(options.errand.deployment));
    if (instance.isSpent) {
      return instance;
    }
    await instance.join();
    const { reloader, signal } = instance;
    const chores = reloader ? [reloader.watchControl(signal), reloader.watchTopics(signal)] : [instance.readControl()];
    instance.chores = Promise.all(chores.map((chore) => chore.catch((error) => instance.fail(error))));
    return instance;
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** True if no flow runs, and there is none to wait for. */
  get isSpent(): boolean {
    const isOver = ({ harm }: Standstill): boolean => harm === "fatal";
    const expectsMore = this.cluster.topology.discovery !== undefined || ![...this.standstills.values()].every(isOver);
    return this.runnable().length === 0 && (this.options.once === true || !expectsMore);
  }

  /** What the run ends with. */
  get error(): Error | undefined {
    return this.failure ?? errorOf(this.standstills, this.options.once === true);
  }

  /** Commits what the tasks hold, and then leaves, so that their next owner finds nothing to redo. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.applyAssignment();
    this.waiters.wakeAll();
    await this.chores;
    await this.storeTurns.allEnded();
    await (await this.membership)?.leave();
  }

  /** Brings the flows in line with the topics as they are now, and with another topology if one is given. */
  async review(topology?: Topology): Promise<void> {
    await this.reloader?.review(topology);
  }

  /** Resolves at the next commit, failure or stop here, and otherwise after the time given. */
  async changed(timeoutMs: number): Promise<void> {
    await this.waiters.wait([], timeoutMs);
  }

  /** Gives those of the flow's source topics that do not exist. */
  async countPartitions(flow: Flow): Promise<string[]> {
    const found = await this.describeSources(flow);
    this.flows.get(flow.name)?.notePartitions(found);
    return sourceTopics([flow]).filter((topic) => !found.has(topic));
  }

  /** The flow's tasks go on under this deployment, from the next `applyFlows`. */
  async load(deployment: Deployment): Promise<void> {
    const { flow, manifest } = deployment;
    const sources = await this.describeSources(flow);
    const runner = this.flows.get(flow.name);
    if (runner === undefined) {
      this.flows.set(flow.name, await FlowRunner.open(this.shared, deployment, () => this.waiters.wakeAll()));
    } else {
      const before = runner.context.manifest;
      await runner.load(deployment);
      runner.stopTasks();
      if (before.incarnation !== manifest.incarnation) {
        runner.checkpoints.clear();
        this.storeTurns.discard(tasksOf(before));
      }
    }
    this.flows.get(flow.name)?.notePartitions(sources);
    this.standstills.delete(flow.name);
    this.conditions.report(flow.name, RUNNING);
    this.announcer.announceRunning(flow.name);
  }

  /** Stops the flow's tasks here. The group hears of it at the next `applyFlows`. */
  halt(name: string, standstill: Standstill): void {
    const { state, error, remedy, isForOthers } = standstill;
    this.standstills.set(name, standstill);
    if (isForOthers) {
      this.conditions.forget(name);
    } else {
      this.conditions.report(name, state === "running" ? RUNNING : { state, error, remedy });
    }
    const runner = this.flows.get(name);
    if (runner !== undefined) {
      runner.failure =
        state === "failed" || state === "needs_replay" ? (standstill.cause ?? new CupelError(error)) : undefined;
      runner.stopTasks();
    }
  }

  remove(name: string): void {
    this.flows.get(name)?.stopTasks();
    this.flows.delete(name);
    this.standstills.delete(name);
    this.announcer.forget(name);
    this.conditions.forget(name);
  }

  /** Tells the group what this instance can run now, so that the other flows' tasks go to instances that can. */
  applyFlows(): void {
    for (const dropped of this.cluster.control.newestManifests().filter(({ status }) => status === "dropped")) {
      if (!this.flows.get(dropped.flow)?.supervisors.size) {
        this.storeTurns.discard(tasksOf(dropped));
      }
    }
    const offer = this.offer();
    if (this.membership !== undefined && !this.signal.aborted && JSON.stringify(offer.tasks) !== this.offered) {
      this.offered = JSON.stringify(offer.tasks);
      this.membership.then((membership) => membership.offer(offer)).catch((error) => this.fail(error));
    }
    this.applyAssignment();
    this.announce();
    this.waiters.wakeAll();
  }

  /** For what has stopped one of the flow's tasks. */
  failFlow(runner: FlowRunner, thrown: unknown): void {
    if (!this.standstills.has(runner.name) && this.flows.get(runner.name) === runner) {
      // Once a flow runs, nothing is a fault of usage.
      const isKept = thrown instanceof Error && !(thrown instanceof UsageError);
      const error = isKept ? thrown : new CupelError(messageOf(thrown));
      this.halt(runner.name, this.reloader?.noteFailure(runner.name, error) ?? failed(error));
      this.applyFlows();
    }
  }

  private async describeSources(flow: Flow): Promise<Map<string, TopicInfo>> {
    const topics = this.options.readsSources ? sourceTopics([flow]) : [];
    return topics.length === 0 ? new Map() : this.cluster.log.describeTopics(topics);
  }

  private runnable(): FlowRunner[] {
    return [...this.flows.values()].filter(({ name }) => !this.standstills.has(name));
  }

  private offer(): Pick<GroupOptions, "tasks" | "warmTasks"> {
    const tasks = this.runnable().flatMap(({ context }) => tasksOf(context.manifest));
    const isWarm = ({ flow, partition }: TaskId): boolean => this.options.stores.has(flow, partition);
    return { tasks, warmTasks: JSON.stringify(tasks) === this.offered ? [] : tasks.filter(isWarm) };
  }

  private async join(): Promise<void> {
    const { group, name = defaultInstanceName() } = this.options;
    const offer = this.offer();
    this.offered = JSON.stringify(offer.tasks);
    this.membership = this.cluster.log.joinGroup({
      group,
      instance: name,
      ...offer,
      onAssignment: (assignment) => {
        this.assignment = assignment;
        this.isAssigned = true;
        this.cluster.logger.debug({ tasks: assignment }, `This instance now has ${assignment.length} tasks.`);
        this.applyAssignment();
      },
      onFailure: (error) => this.fail(error),
    });
    await this.membership;
    this.applyAssignment();
  }

  private applyAssignment(): void {
    const assigned = groupBy(this.signal.aborted ? [] : this.assignment, ({ flow }) => flow);
    for (const runner of this.runnable()) {
      const partitions = assigned.get(runner.name)?.map(({ partition }) => partition);
      const wanted = new Set(partitions?.filter((partition) => partition < runner.context.manifest.tasks));
      runner.stopTasks((partition) => !wanted.has(partition));
      for (const partition of wanted) {
        if (!runner.supervisors.has(partition) && this.membership !== undefined) {
          this.startTask(runner, partition, this.membership);
        }
      }
    }
  }

  private startTask(runner: FlowRunner, partition: number, membership: Promise<Membership>): void {
    const { context } = runner;
    const { stores, errand } = this.options;
    const requireMandate = async (): Promise<void> =>
      errand ? errand.requireMandate() : this.reloader?.requireMandate(context.manifest);
    const onFailure = (error: unknown): void => {
      // What stops a deployment that has been replaced says nothing of its successor.
      if (runner.context === context) {
        this.failFlow(runner, error);
      }
    };
    this.storeTurns.take({ flow: runner.name, partition }, (turnBefore) => {
      const supervisor = new Supervisor(context, partition, stores, membership, requireMandate, turnBefore);
      runner.supervisors.set(partition, supervisor);
      return supervisor.done.catch(onFailure);
    });
  }

  private announce(): void {
    for (const [flow, standstill] of this.standstills) {
      // Where the run ends with it, its error is the message.
      if (standstill.harm === "none" || !this.isSpent) {
        this.announcer.announceStandstill(flow, standstill);
      }
    }
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.waiters.wakeAll();
  }

  /** Tasks need the erasures and schemas that others write. */
  private async readControl(): Promise<void> {
    const { control, logger } = this.cluster;
    while (!this.signal.aborted) {
      await patiently(() => control.poll(CONTROL_WAIT_MS, this.signal), logger, this.signal);
    }
  }
}

function tasksOf({ flow, tasks }: Manifest): TaskId[] {
  return Array.from({ length: tasks }, (_, partition) => ({ flow, partition }));
}
