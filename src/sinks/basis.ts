import type { Control } from "../engine/control/control.js";
import { type Manifest, remakingOf } from "../engine/control/manifest.js";
import { isCurrent, settingsOf } from "../engine/editions.js";
import { deployedTopic } from "../engine/tables/events.js";
import type { Table } from "../engine/tables/resolve.js";
import { rowFilterOf } from "../engine/tables/row-filter.js";
import { CupelError, FencedError } from "../errors.js";
import type { SinkSettings } from "../flow/topology/sink-settings.js";
import type { Basis, Checkpoint } from "./checkpoint.js";

/** Throws `FencedError` if the sink is not to be written now, or not under this instance's settings. */
export function liveManifest(control: Control, { flow }: Table): Manifest {
  const manifest = control.manifestOf(flow.name);
  if (manifest?.status !== "live") {
    throw new FencedError(`${flow.name} is being created, replayed or dropped. The sink waits for that.`);
  }
  if (!isCurrent(control, settingsOf(flow))) {
    throw new FencedError(`${flow.name} has been given newer settings, so this instance leaves the sink alone.`);
  }
  return manifest;
}

export function basisOf(manifest: Manifest, table: Table, { select, where, revision = 1 }: SinkSettings): Basis {
  return {
    topic: deployedTopic(table, manifest),
    incarnation: manifest.incarnation,
    generation: manifest.generation,
    revision,
    definition: JSON.stringify([table.name, select, where, rowFilterOf(table)]),
  };
}

/**
 * Why a destination must be filled anew, if it must. Where the topic is not the one that it was filled from, the
 * destination may be the last copy of the rows, so that takes the user's word.
 */
export function reasonToRefill(
  { basis: stored, places }: Pick<Checkpoint, "basis" | "places">,
  current: Basis,
  manifests: readonly Manifest[],
): string | undefined {
  if (current.revision > stored.revision) {
    return "its revision was raised";
  }
  if (current.revision < stored.revision) {
    throw new CupelError(`The destination is at revision ${stored.revision}. Set the sink's \`revision\` to that.`);
  }
  // A replay in place publishes its difference to the same topics, as ordinary events.
  const wasReplayed =
    current.generation > stored.generation && manifests.some(({ incarnation }) => incarnation === stored.incarnation);
  if (current.incarnation !== stored.incarnation && !wasReplayed) {
    throw notTheSameTopic(current, "was made anew");
  }
  if (current.topic !== stored.topic) {
    return "its table has another topic";
  }
  const wasRemade = manifests.some((each) => (remakingOf(each, stored.topic)?.generation ?? 0) > stored.generation);
  if (wasRemade && places.some(({ offset }) => offset > 0)) {
    throw notTheSameTopic(current, "was made anew or has lost messages");
  }
  return current.definition === stored.definition ? undefined : "its table, select, where or row filter has changed";
}

export function notTheSameTopic({ topic, revision }: Basis, fate: string): CupelError {
  return new CupelError(
    `The topic ${topic} ${fate} since the sink last read it, so the destination is left as it is. ` +
      `To empty it and fill it from what the topic holds now, set \`revision: ${revision + 1}\` on the sink.`,
  );
}
