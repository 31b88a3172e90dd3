import type { Discovery, Match, Trouble } from "../../flow/topology/plan.js";
import { groupBy } from "../../values/collections.js";
import type { Control } from "../control/control.js";
import type { Manifest } from "../control/manifest.js";

/** A name stays with the flow that has it. If none has, neither topic gets it. */
export function settleNames(
  discovery: Discovery,
  matches: readonly Match[],
  control: Control,
): { settled: Match[]; troubles: Trouble[] } {
  // As for the names of topics, letter case does not count.
  const likeness = (name: string): string => name.toLowerCase();
  const written = new Map(Object.keys(discovery.written).map((name) => [likeness(name), name]));
  const settled: Match[] = [];
  const troubles: Trouble[] = [];
  for (const [name, rivals] of groupBy(matches, ({ flow }) => likeness(flow))) {
    const named = rivals.find(({ flow, topic }) => discovery.overrides.get(flow)?.topic === topic);
    const created = rivals.find(({ flow, topic }) => sourceOf(control.manifestOf(flow)) === topic);
    const only = rivals.length === 1 ? rivals[0] : undefined;
    const owner = written.has(name) ? undefined : (named ?? created ?? only);
    settled.push(...(owner ? [owner] : []));
    for (const { flow, topic } of rivals.filter((match) => match !== owner)) {
      const others = rivals.flatMap((other) => (other.topic === topic ? [] : [other.topic]));
      const rival = written.has(name)
        ? `an entry of \`flows\` with another source has`
        : `${others.join(" and ")} gives too`;
      const remedy = "Add it to `except`. To load it as well, give it a flow of another name under `flows`.";
      troubles.push({
        name: topic,
        kind: "faulty",
        message: `The topic ${topic} gives the flow name ${flow}, which ${rival}. ${remedy}`,
      });
    }
  }
  return { settled, troubles };
}

/** The topic that a flow was created on, or else nothing. */
export function sourceOf(manifest: Manifest | undefined): string {
  return JSON.parse(manifest?.fingerprint["source[0].topic"] ?? '""');
}
