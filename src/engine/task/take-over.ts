import { randomBytes } from "node:crypto";
import { type Revision, Revisions, revisionOf } from "../../flow/records/revisions.js";
import type { Producer } from "../../log/log.js";
import { present } from "../state/fields.js";
import { CHECKPOINT_KEY, LINEAGE_KEY, REVISION_PREFIX, STATE_FORMAT } from "../state/keys.js";
import { Overlay } from "../state/overlay.js";
import type { Store } from "../state/store.js";
import { type Checkpoint, firstCheckpoint } from "./checkpoint.js";
import type { Lineage } from "./restore.js";
import { TableEnds } from "./table-ends.js";
import { Task } from "./task.js";
import type { FlowContext } from "./work.js";

export function transactionalId(group: string, flow: string, partition: number): string {
  return `${group}.${flow}.${partition}`;
}

export function newLineage(): Lineage {
  return { format: STATE_FORMAT, id: randomBytes(8).toString("hex") };
}

/** Makes the task that goes on from a restored store. `restoredLineage` is undefined for a task's very first run. */
export async function resumeTask(
  context: FlowContext,
  partition: number,
  { store, producer }: { readonly store: Store; readonly producer: Producer },
  restoredLineage: string | undefined,
): Promise<Task> {
  const { manifest, group, control, compiled } = context;
  // The restored rows may name schemas that another instance published.
  await control.refresh();
  const state = new Overlay(store);
  const lineage = newLineage();
  if (restoredLineage === undefined) {
    state.putJson(LINEAGE_KEY, lineage);
  }
  const checkpoint =
    restoredLineage === undefined ? firstCheckpoint(manifest) : present(state.getJson<Checkpoint>(CHECKPOINT_KEY));
  const tableEnds = await TableEnds.open(context, partition, checkpoint.tableEnds);
  if (checkpoint.columnsVersion < manifest.columnsVersion) {
    checkpoint.columnsVersion = manifest.columnsVersion;
    checkpoint.sweeps.push({ kind: "restate" });
  }
  const revisions = await Revisions.compile(compiled, withRevision(state, checkpoint, revisionOf(compiled.flow)));
  const changelog = { topic: manifest.topics.changelog, partition };
  return new Task(context, state, checkpoint, revisions, tableEnds, {
    producer,
    store,
    group,
    changelog,
    lineage: restoredLineage ?? lineage.id,
  });
}

/** Changed rules apply from here: the changelog records them just before the first record that they check. */
function withRevision(state: Overlay, checkpoint: Checkpoint, today: Revision): Revision[] {
  const stored = Array.from({ length: checkpoint.revisions }, (_, index) =>
    present(state.get(REVISION_PREFIX + index)),
  );
  const text = JSON.stringify(today);
  if (stored.at(-1) !== text) {
    state.put(REVISION_PREFIX + checkpoint.revisions++, text);
    stored.push(text);
  }
  return stored.map((revision) => JSON.parse(revision));
}
