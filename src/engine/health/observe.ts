import { parseDuration } from "../../flow/topology/duration.js";
import type { Flow, FlowSource } from "../../flow/topology/plan.js";
import type { Position } from "../../log/log.js";
import type { FlowRunner } from "../group/flow-runner.js";
import type { Instance } from "../group/instance.js";
import { inputsOf } from "../metrics/lag.js";
import { type Condition, failedWith } from "./conditions.js";
import type { Entry } from "./report.js";

/** A task that waits for a service tries again more often than this. */
const OUTAGE_MEMORY_MS = 15_000;

/** What an instance knows of a flow or a sink without asking the log. */
export interface Observation {
  readonly entry: Entry;
  readonly sources: readonly FlowSource[];
  /** How far it has read, if it is reading. */
  positions(): Position[] | undefined;
}

/** The flows that run here or stand still here. Once the instance stops, all of them. */
export function observeFlows(instance: Instance): Observation[] {
  const { failure, signal, flows, cluster } = instance;
  const isEnding = signal.aborted || failure !== undefined;
  const observed = [...instance.conditions.all].filter(([flow]) => isEnding || isHere(instance, flow));
  return observed.map(([flow, condition]): Observation => {
    const runner = flows.get(flow);
    const version = cluster.control.manifestOf(flow)?.version;
    const entry = { flow, version, ...stateOf(failure === undefined ? condition : failedWith(failure), runner) };
    return runner === undefined
      ? { entry: { ...entry, tasks: [] }, sources: [], positions: () => (entry.state === "running" ? [] : undefined) }
      : observeRunner(runner, entry);
  });
}

/** Changes when the state or the tasks of any flow do. It is asked often, of hundreds of flows. */
export function statesOfFlows(instance: Instance): string {
  const { conditions, flows, failure, signal } = instance;
  let states = `${signal.aborted} ${failure !== undefined}`;
  for (const [flow, condition] of conditions.all) {
    if (isHere(instance, flow)) {
      const runner = flows.get(flow);
      states += ` ${flow} ${stateOf(condition, runner).state} ${[...(runner?.supervisors.keys() ?? [])]}`;
    }
  }
  return states;
}

function isHere({ flows, standstills }: Instance, flow: string): boolean {
  return (flows.get(flow)?.supervisors.size ?? 0) > 0 || standstills.has(flow);
}

function limitOf({ max_staleness }: Flow): number | undefined {
  return max_staleness === undefined ? undefined : parseDuration(max_staleness);
}

function stateOf(condition: Condition, runner: FlowRunner | undefined): Pick<Entry, "state" | "error" | "remedy"> {
  if (condition.state !== "running") {
    return condition;
  }
  const supervisors = [...(runner?.supervisors.values() ?? [])];
  const waiting = supervisors.find(({ outage }) => Date.now() - (outage?.atMs ?? 0) < OUTAGE_MEMORY_MS);
  if (waiting !== undefined) {
    return { state: "waiting", error: waiting.outage?.message };
  }
  return { state: supervisors.every(({ state }) => state === "running") ? "running" : "starting" };
}

function observeRunner(runner: FlowRunner, entry: Omit<Entry, "tasks">): Observation {
  const { compiled, manifest, partitionCount } = runner.context;
  const { flow } = compiled;
  const tasks = [...runner.supervisors.keys()];
  const eventAtMs = Math.max(0, ...[...runner.checkpoints.values()].map(({ streamTimeMs }) => streamTimeMs));
  const positionsOf = (task: number): Position[] =>
    inputsOf({ flow, manifest }, task, runner.checkpoints.get(task), partitionCount);
  const isReading = entry.state === "running" && tasks.every((task) => runner.checkpoints.has(task));
  return {
    entry: { ...entry, tasks, limitMs: limitOf(flow), eventAtMs: eventAtMs || undefined, ...runner.delay.read() },
    sources: flow.sources,
    positions: () => (isReading ? tasks.flatMap(positionsOf) : undefined),
  };
}
