import type { Manifest } from "../../control/manifest.js";
import { CupelError } from "../../errors.js";
import type { CompiledFlow } from "../../flow/compile.js";
import type { Revisions } from "../../flow/revisions.js";
import type { OutputCodec } from "../../outputs/codec.js";
import type { Nodes } from "../../state/nodes.js";
import type { Overlay } from "../../state/overlay.js";
import type { Cluster } from "../deploy.js";
import type { Batch } from "./batch.js";
import type { Checkpoint } from "./checkpoint.js";

/** What a flow's tasks on one instance share. */
export interface FlowContext extends Cluster {
  readonly manifest: Manifest;
  readonly compiled: CompiledFlow;
  readonly codec: OutputCodec | undefined;
  /** The consumer group, and the prefix of transactional ids. */
  readonly group: string;
  readonly runId: string;
  /** False when only the route topic is read, as for a replay from bronze. */
  readonly readsSources: boolean;
  /** It can grow while the flow runs. */
  partitionCount(topic: string): number;
  /** How much one task may gather for a commit. The instance's tasks share a budget. */
  batchLimitBytes(): number;
  onCommit(partition: number, batch: Batch, checkpoint: Checkpoint): void;
}

/** What the parts of one task work on, from its take-over until it stops or fails. */
export interface Work {
  readonly context: FlowContext;
  readonly partition: number;
  readonly state: Overlay;
  readonly nodes: Nodes;
  readonly checkpoint: Checkpoint;
  readonly revisions: Revisions;
  /** Replaced at each commit. */
  batch: Batch;
  /** Commits all that has been done, and waits until it is in the store. */
  flush(): Promise<void>;
}

/** Stops the flow between two inputs. What came before it is whole, and is committed first. */
export class HaltError extends CupelError {
  override readonly name: string = "HaltError";
}

export function isBatchFull({ batch, context, state }: Work): boolean {
  // A state entry is about as large as a message, and is not in the outbox yet.
  return batch.byteLength + state.pendingCount * 400 >= context.batchLimitBytes();
}
