import { CupelError, UsageError } from "../../errors.js";
import { type ColumnSet, diffColumnSets } from "../../flow/columns/column-set.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import type { Logger } from "../../logger.js";
import { Control } from "../control/control.js";
import { requireFitting } from "../deploy.js";
import { clusterOf, type OperationOptions, settle } from "./settle.js";

/** Undefined if the flow has never run. */
export async function deployedColumns(log: Log, topology: Topology, flow: Flow): Promise<ColumnSet | undefined> {
  return (await Control.read(log, topology.name)).manifestOf(flow.name)?.columns;
}

/** Gives a deployed flow the topology's system columns, and publishes its rows again with them. */
export async function reconcileColumns(
  log: Log,
  topology: Topology,
  flow: Flow,
  logger: Logger,
  state?: OperationOptions["state"],
): Promise<void> {
  const cluster = await clusterOf(log, topology, logger);
  const { manifest } = requireFitting(cluster, flow);
  const { columns } = flow;
  if (columns.validity !== manifest.columns.validity) {
    throw new UsageError(
      `The versions of ${flow.name} are bounded by ${manifest.columns.validity} and would now be by ${columns.validity}, which changes its history. Rebuild it with \`cupel replay\`.`,
    );
  }
  const { fields } = cluster.control.columnsOf(manifest.incarnation);
  const taken = new Set([...fields.keys()].map((name) => name.toLowerCase()));
  const clash = [...columns.bronze, ...columns.silver].find(({ name }) => taken.has(name.toLowerCase()));
  if (clash !== undefined) {
    throw new UsageError(
      `${flow.name} already has a source column called "${clash.name}". Give the system column another name, or rebuild the flow with \`cupel replay\`.`,
    );
  }
  if (diffColumnSets(manifest.columns, columns).length > 0) {
    const reconciled = {
      ...manifest,
      version: manifest.version + 1,
      columns,
      columnsVersion: manifest.columnsVersion + 1,
    };
    await cluster.control.append([{ type: "manifest", manifest: reconciled }]);
  }
  const deployment = requireFitting(cluster, flow);
  if (diffColumnSets(deployment.manifest.columns, columns).length > 0) {
    throw new CupelError(`Someone else changed ${flow.name} at the same moment. Look at the difference again.`);
  }
  await settle(cluster, deployment, state);
}
