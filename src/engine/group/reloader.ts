import { isDeepStrictEqual } from "node:util";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import { patiently } from "../../waiting.js";
import { type Cluster, type Deployment, deploy, isAheadOf, requireFitting } from "../deploy.js";
import type { FlowRunner } from "./flow-runner.js";

/** What a reloader needs of its instance. */
interface Reloadable {
  readonly flows: ReadonlyMap<string, FlowRunner>;
  /** Restarts the flow's tasks under the deployment. An error stops that flow, and is not thrown. */
  reload(runner: FlowRunner, deployment: () => Deployment): Promise<void>;
  /** Starts and stops tasks, to match the assignment and the state of each flow. */
  applyAssignment(): void;
}

const CONTROL_WAIT_MS = 5000;

/** Decides when an instance's flows move to another deployment: for a new version, or for a changed manifest. */
export class Reloader {
  /** Reloads take turns, so that an older one cannot end after a newer. */
  private reloading: Promise<unknown> = Promise.resolve();
  private plannedFlows: readonly Flow[];

  constructor(
    private readonly cluster: Cluster,
    private readonly instance: Reloadable,
  ) {
    this.plannedFlows = cluster.topology.flows;
  }

  /** Moves the flows whose version differs to the topology's, and gives those that had stopped another try. */
  update(topology: Topology): Promise<void> {
    return this.inTurn(async () => {
      const flows = topology.flows.filter(({ name, specVersion, renames }) => {
        const planned = this.plannedFlows.find((flow) => flow.name === name);
        // A flow gains the renames of those that it reads.
        return specVersion !== planned?.specVersion || !isDeepStrictEqual(renames, planned?.renames);
      });
      await this.cluster.control.refresh();
      const deployments = await deploy({ ...this.cluster, topology: { ...topology, flows } });
      this.plannedFlows = topology.flows;
      for (const deployment of deployments) {
        await this.instance.reload(this.instance.flows.get(deployment.flow.name) as FlowRunner, () => deployment);
      }
    });
  }

  /** A reconcile, or a replay in place, changes a flow's manifest under the running instances. */
  async watch(followsManifests: boolean, signal: AbortSignal): Promise<void> {
    const { control, logger } = this.cluster;
    while (!signal.aborted) {
      await patiently(() => control.poll(CONTROL_WAIT_MS, signal), logger, signal);
      if (followsManifests) {
        await this.inTurn(() => this.followManifests());
      }
    }
  }

  private async followManifests(): Promise<void> {
    for (const flow of this.plannedFlows) {
      const runner = this.instance.flows.get(flow.name);
      const manifest = this.cluster.control.manifestOf(flow.name);
      if (
        runner === undefined ||
        runner.failure !== undefined ||
        manifest?.version === runner.context.manifest.version
      ) {
        continue;
      }
      if (manifest !== undefined && isAheadOf(manifest, flow)) {
        runner.awaitsVersion = true;
        this.instance.applyAssignment();
      } else {
        await this.instance.reload(runner, () => requireFitting(this.cluster, flow));
      }
    }
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const changing = this.reloading.then(change);
    this.reloading = changing.catch(() => {});
    return changing;
  }
}
