import { compileFlow } from "../../flow/compile.js";
import { unmetWarnings } from "../../flow/protect/protected-source.js";
import { columnsExpected } from "../../flow/records/named-columns.js";
import { suggestion } from "../../flow/topology/problems.js";
import { openCodec } from "../../formats/output/codec.js";
import type { TopicInfo } from "../../log/log.js";
import { addCounts, type FlowCounts, noCounts } from "../counts.js";
import type { Deployment } from "../deploy.js";
import { Delay } from "../health/delay.js";
import type { Batch } from "../task/batch.js";
import type { Checkpoint } from "../task/checkpoint.js";
import type { FlowContext } from "../task/work.js";
import type { Supervisor } from "./supervisor.js";

export type SharedContext = Omit<FlowContext, "manifest" | "compiled" | "codec" | "onCommit" | "partitionCount">;

/** Enough records to judge a flow by. A shorter run is judged when it ends. */
const SAMPLE_RECORDS = 100;
const ALARM_INTERVAL_MS = 60_000;

/** One flow on one instance: its tasks here, what they have committed, and what that says about its settings. */
export class FlowRunner {
  readonly counts: FlowCounts;
  readonly delay: Delay = new Delay();
  readonly supervisors: Map<number, Supervisor> = new Map();
  /** The last that each task committed on this instance. */
  readonly checkpoints: Map<number, Checkpoint> = new Map();
  /** What stopped the flow. */
  failure: Error | undefined;
  context!: FlowContext;
  private streak = { records: 0, lastFault: "", alarmedAtMs: 0 };
  private partitionCounts = new Map<string, number>();
  private hasCheckedColumns = false;

  private constructor(
    private readonly shared: SharedContext,
    readonly name: string,
    private readonly onProgress: () => void,
  ) {
    this.counts = noCounts(name);
  }

  static async open(shared: SharedContext, deployment: Deployment, onProgress: () => void): Promise<FlowRunner> {
    const runner = new FlowRunner(shared, deployment.flow.name, onProgress);
    await runner.load(deployment);
    return runner;
  }

  /** Tasks that start from now on use this deployment. */
  async load({ flow, manifest }: Deployment): Promise<void> {
    const { topology, logger } = this.shared;
    const compiled = await compileFlow(topology, flow, logger);
    const codec = await openCodec(manifest.output, topology.kafka.schema_registry);
    // The times in another flow's rows say when they were valid, which can be years before they were written.
    const isChained = flow.sources.some((source) => source.flow !== undefined);
    const onCommit = (partition: number, batch: Batch, checkpoint: Checkpoint): void => {
      this.checkpoints.set(partition, checkpoint);
      this.count(batch);
      if (batch.counts.records > batch.counts.quarantined) {
        this.delay.note((!isChained && Date.parse(batch.newestCommittedAt)) || checkpoint.streamTimeMs);
      }
      this.onProgress();
    };
    const counts = new Map<string, number>();
    this.partitionCounts = counts;
    const partitionCount = (topic: string): number => counts.get(topic) ?? 0;
    this.context = { ...this.shared, manifest, compiled, codec, onCommit, partitionCount };
    this.failure = undefined;
  }

  /** Tells them to stop, and does not wait for them. */
  stopTasks(isMeant: (partition: number) => boolean = () => true): void {
    for (const [partition, supervisor] of this.supervisors) {
      if (isMeant(partition)) {
        supervisor.stop();
        this.supervisors.delete(partition);
      }
    }
  }

  /** A broker that lags may still give an older count. */
  notePartitions(topics: ReadonlyMap<string, TopicInfo>): void {
    for (const [topic, { partitions }] of topics) {
      this.partitionCounts.set(topic, Math.max(partitions, this.partitionCounts.get(topic) ?? 0));
    }
  }

  /** At the end of a run. */
  review(): void {
    if (this.counts.records > 0 && this.streak.records >= this.counts.records && this.streak.alarmedAtMs === 0) {
      this.raiseAlarm();
    }
    this.checkColumns();
  }

  private count({ counts, notices, lastFault }: Batch): void {
    counts.commits++;
    addCounts(this.counts, counts);
    const { streak } = this;
    streak.records = counts.quarantined - notices >= counts.records ? streak.records + counts.records : 0;
    streak.lastFault = lastFault ?? streak.lastFault;
    if (streak.records >= SAMPLE_RECORDS && Date.now() - streak.alarmedAtMs >= ALARM_INTERVAL_MS) {
      this.raiseAlarm();
    }
    if (this.counts.records >= SAMPLE_RECORDS) {
      this.checkColumns();
    }
  }

  private raiseAlarm(): void {
    const { name, streak } = this;
    streak.alarmedAtMs = Date.now();
    const message = `${name}: EVERYTHING IS BEING QUARANTINED (the last ${streak.records}). The last was ${streak.lastFault}`;
    this.shared.logger.error({ flow: name, records: streak.records }, message);
  }

  /** Where `cupel check` knew no schema, a misspelt column shows only now. It would read as null for ever. */
  private checkColumns(): void {
    const { compiled, control, manifest } = this.context;
    const { flow, warnOnce, viewContext, renames } = compiled;
    const columns = control.columnsOf(manifest.incarnation);
    if (this.hasCheckedColumns || columns.fields.size === 0 || this.counts.records === 0) {
      return;
    }
    this.hasCheckedColumns = true;
    const seen = [...columns.fields.keys()];
    const known = new Set(seen.flatMap(renames.namesOf).map((name) => name.toLowerCase()));
    for (const warning of unmetWarnings(flow.protection, compiled.shapers, seen)) {
      warnOnce(warning);
    }
    for (const name of columnsExpected(flow)) {
      if (!known.has(viewContext.collisions.rename(name).toLowerCase())) {
        warnOnce(
          `The flow names a column "${name}" that no record has had, so it reads as null. ${suggestion(name, seen)}`,
        );
      }
    }
  }
}
