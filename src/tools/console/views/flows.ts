import type { FlowHealth as Assessed } from "../../../engine/health/assess.js";
import { STATES } from "../../../engine/health/verdicts.js";
import { UsageError } from "../../../errors.js";
import { nearestName } from "../../../flow/topology/problems.js";
import { sumOf } from "../../../values/collections.js";
import type { FlowDetail, FlowHealth, FlowList, Flows } from "../api/flows.js";
import type { Measurement, Monitor } from "../monitor/monitor.js";
import { concernsOf, missingKeysOf } from "./concerns.js";

/** All flows with their whole graph. The page does not use it, but programs do. */
export async function flowsView(monitor: Monitor): Promise<Flows> {
  const measurement = await monitor.read();
  // The first release spelt it so.
  const flows = describeFlows(measurement).map((flow) =>
    flow.state === "not_deployed" ? { ...flow, state: "not deployed" } : flow,
  );
  return { flows, nodes: measurement.nodes, edges: measurement.edges };
}

export async function flowListView(monitor: Monitor): Promise<FlowList> {
  const measurement = await monitor.read();
  return { ageMs: Date.now() - measurement.atMs, states: STATES, flows: describeFlows(measurement) };
}

export async function flowView(monitor: Monitor, name: string): Promise<FlowDetail> {
  const measurement = await monitor.read();
  const flows = describeFlows(measurement);
  const flow = flows.find((one) => one.name === name);
  if (flow === undefined) {
    const nearest = nearestName(
      name,
      flows.map((one) => one.name),
    );
    throw new UsageError(`There is no flow "${name}".${nearest === undefined ? "" : ` Did you mean "${nearest}"?`}`);
  }
  const own = new Set(measurement.nodes.filter((node) => node.flow === name).map(({ id }) => id));
  const edges = measurement.edges.filter(({ from, to }) => own.has(from) || own.has(to));
  const linked = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const tasks = (measurement.tasks.get(name) ?? []).flatMap(({ partition, owner, lag, keys, quarantined, note }) =>
    partition === null ? [] : [{ partition, owner, lag, keys, quarantined, note }],
  );
  return {
    ageMs: Date.now() - measurement.atMs,
    flow,
    tasks,
    nodes: measurement.nodes.filter(({ id }) => linked.has(id)),
    edges,
    trend: monitor.trends.of(name),
  };
}

function describeFlows(measurement: Measurement): FlowHealth[] {
  const rates = new Map(measurement.nodes.map(({ id, rate }) => [id, rate]));
  return measurement.health.map((health) => describeFlow(measurement, health, rates.get(`${health.flow}.bronze`)));
}

function describeFlow(measurement: Measurement, assessed: Assessed, rate: number | null = null): FlowHealth {
  const { flow, sinks, verifications = [], ...health } = assessed;
  const tasks = measurement.tasks.get(flow) ?? [];
  const sum = (field: "lag" | "keys" | "records" | "quarantined"): number => sumOf(tasks, (task) => task[field] ?? 0);
  const isDeployed = tasks.some(({ partition }) => partition !== null);
  return {
    ...health,
    name: flow,
    sinks: sinks.map(({ sink, ...ofSink }) => ({ ...ofSink, name: sink })),
    verifications: verifications.map(({ atMs, ...rest }) => ({ ...rest, at: new Date(atMs).toISOString() })),
    concerns: concernsOf(assessed, tasks),
    rate,
    lag: isDeployed ? sum("lag") : null,
    keys: sum("keys"),
    records: sum("records"),
    quarantined: sum("quarantined"),
    missingKeys: missingKeysOf(tasks),
    notes: [...new Set(tasks.flatMap(({ note }) => note ?? []))],
  };
}
